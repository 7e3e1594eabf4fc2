// Keeps a page current by fetching it again and patching the parts marked `data-live` or `data-part`.

const PATIENCE_MS = 8000;
const LEAST_PAUSE_MS = 400;

let asked = 0;
let shown = 0;

/** Each marked part needs an id. Afterwards the document gets the event `refreshed`. */
export async function refresh() {
  const turn = ++asked;
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (reply.status === 401) return location.reload();
  if (!reply.ok) throw new Error(`The page can't be brought up to date: the server answered ${reply.status}.`);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (turn < shown) return;
  shown = turn;
  document.title = fresh.title;
  for (const part of document.querySelectorAll("[data-live], [data-part]")) {
    const twin = fresh.getElementById(part.id);
    if (twin) patch(part, twin);
  }
  document.dispatchEvent(new Event("refreshed"));
}

// In place, so that the focus, a selection, typed text, a form's error and a screen reader's position all survive.
function patch(node, twin) {
  if (node.nodeName !== twin.nodeName || node.id !== twin.id) return node.replaceWith(twin);
  if (node.isEqualNode(twin) || node.matches?.("[data-keep], form .error")) return;
  if (!(node instanceof Element)) return void (node.data = twin.data);
  for (const name of new Set([...node.getAttributeNames(), ...twin.getAttributeNames()])) {
    if (name === "open" || name === "aria-busy") continue;
    if (!twin.hasAttribute(name)) node.removeAttribute(name);
    else if (node.getAttribute(name) !== twin.getAttribute(name)) node.setAttribute(name, twin.getAttribute(name));
  }
  const [children, twins] = [[...node.childNodes], [...twin.childNodes]];
  twins.forEach((other, index) => (children[index] ? patch(children[index], other) : node.append(other)));
  for (const spare of children.slice(twins.length)) spare.remove();
}

/** Refreshes whenever the server has news, and marks the page as out of date when that stops working. */
export function follow() {
  let source, timer, busy, wanted;

  function showLost(lost) {
    document.getElementById("lost").hidden = !lost;
    document.body.classList.toggle("out-of-date", lost);
  }

  // A browser gives up on a stream after an error page from a proxy, and never notices a dead network.
  function expectNews() {
    clearTimeout(timer);
    timer = setTimeout(() => {
      showLost(true);
      connect();
      update();
    }, PATIENCE_MS);
  }

  async function update() {
    wanted = true;
    if (busy) return;
    busy = true;
    while (wanted && !document.hidden) {
      wanted = false;
      const started = performance.now();
      try {
        await refresh();
        showLost(false);
        if (!document.hidden) expectNews();
      } catch {
        showLost(true);
      }
      // A slow server is asked less often.
      await new Promise((resume) => setTimeout(resume, Math.max(LEAST_PAUSE_MS, performance.now() - started)));
    }
    busy = false;
  }

  // Hidden tabs let go, since a browser has only six connections to a server.
  function connect() {
    source?.close();
    clearTimeout(timer);
    if (document.hidden) return;
    source = Object.assign(new EventSource("/live"), { onmessage: update, onerror: update });
    expectNews();
  }

  document.addEventListener("visibilitychange", () => {
    connect();
    update();
  });
  connect();
}
