// Charts are drawn as they come near the screen, and all of them show the same span of time.

const charts = [...document.querySelectorAll(".chart")];
const near = new Set();
const begun = new Set();
const drawn = new Map(); // chart -> { whole: its full span, shown: the value of `span` that it shows }
let span = null; // null for the whole

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function draw(chart) {
  const { data, layout } = await unpack(chart.dataset.figure);
  const whole = layout.xaxis.range?.slice();
  // On a touch screen, a drag has to scroll the page.
  layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
  await Plotly.newPlot(chart, data, layout, {
    displayModeBar: false,
    responsive: true,
    showTips: false,
    doubleClick: false,
  });
  drawn.set(chart, { whole, shown: null });
  chart.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) zoom(chart.layout.xaxis.range.slice());
  });
  chart.on("plotly_doubleclick", () => zoom(null));
  follow(chart);
}

function follow(chart) {
  const state = drawn.get(chart);
  if (!state?.whole || state.shown === span) return;
  state.shown = span;
  const heights = span && heightsWithin(chart, span);
  Plotly.relayout(chart, {
    "xaxis.range": (span ?? state.whole).slice(),
    ...(heights ? { "yaxis.range": heights } : { "yaxis.autorange": true }),
  });
}

// Plotly fits the vertical axis to all the data, so one wild reading elsewhere would flatten a close-up.
function heightsWithin(chart, ends) {
  const [from, to] = ends.map((end) => (typeof end === "string" ? end.replace(" ", "T") : end));
  let [low, high] = [Infinity, -Infinity];
  for (const { x, y } of chart.data) {
    x.forEach((at, index) => {
      if (at !== null && at >= from && at <= to) [low, high] = [Math.min(low, y[index]), Math.max(high, y[index])];
    });
  }
  const margin = (high - low) * 0.08;
  return margin > 0 ? [low - margin, high + margin] : null;
}

function zoom(to) {
  span = to;
  for (const button of document.querySelectorAll("figcaption button")) button.hidden = !span;
  near.forEach(follow);
}

function show(chart) {
  if (begun.has(chart)) return follow(chart);
  begun.add(chart);
  draw(chart);
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      near[isIntersecting ? "add" : "delete"](target);
      if (isIntersecting) show(target);
    }
  },
  { rootMargin: "1200px" },
);
for (const chart of charts) watcher.observe(chart);

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-span]")) zoom(JSON.parse(target.dataset.span));
  if (target.matches("figcaption button")) zoom(null);
});
