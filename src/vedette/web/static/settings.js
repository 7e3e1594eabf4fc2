// The settings pages and the first run: entries' forms, back-tests, new tokens and copying.

import { api, perform, toast, values } from "./api.js";

const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

// Text that isn't JSON goes as it is, and the server says what is wrong with it.
function loosely(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

// By the kinds of web/pages/forms.py.
const PARSERS = {
  text: (text) => text.trim(),
  secret: String,
  number: Number,
  loose: loosely,
  choice: loosely,
  json: loosely,
  lines,
  numbers: (text) => text.split(",").map(loosely),
  pairs: (text) => Object.fromEntries(lines(text).map((line) => [...line.split(/\s*=\s*(.*)/), ""].slice(0, 2))),
};

function valueOf(control) {
  const { kind, value: given } = control.dataset;
  if (kind.startsWith("group")) {
    const members = [...control.querySelectorAll(":scope > .member")].map(entryOf);
    return kind === "groups" && members.length ? members : members[0];
  }
  const untouched = kind === "flag" ? control.checked === control.defaultChecked : control.value === control.defaultValue;
  if (untouched) return given && JSON.parse(given);
  if (kind === "flag") return control.checked;
  return control.value.trim() === "" ? undefined : PARSERS[kind](control.value);
}

function entryOf(holder) {
  const own = [...holder.querySelectorAll("[data-name]")].filter((one) => one.closest(".member, form") === holder);
  return Object.fromEntries(own.map((control) => [control.dataset.name, valueOf(control)]));
}

const element = (name, textContent, className = "") => Object.assign(document.createElement(name), { textContent, className });

async function backtest(rule) {
  const dialog = document.getElementById("backtest");
  const [verdict, list] = [dialog.querySelector("[role=status]"), dialog.querySelector("ol")];
  const { zone: timeZone } = dialog.querySelector("[data-zone]").dataset;
  const when = (time) => new Date(1000 * time).toLocaleString("en-GB", { timeZone, dateStyle: "medium", timeStyle: "short" });
  verdict.textContent = "Going through the history…";
  list.replaceChildren();
  dialog.showModal();
  try {
    const { alerts, readings, start, end, latest, problems } = await api("POST", "/api/rules/backtest", rule);
    const times = ["never have fired", "have fired once"][alerts] ?? `have fired ${alerts.toLocaleString("en")} times`;
    const said = readings ? `It would ${times} from ${when(start)} to ${when(end)}.` : "There are no readings to try it on.";
    verdict.textContent = [said, ...problems].join(" ");
    for (const { time, summary } of latest) {
      list.appendChild(element("li", "")).append(element("p", when(time), "faint"), element("p", summary));
    }
  } catch (error) {
    verdict.textContent = error.message;
  }
}

// Over plain HTTP, browsers have no `navigator.clipboard`.
function copy(source) {
  getSelection().selectAllChildren(source);
  toast(document.execCommand("copy") ? "Copied." : "It is selected, for you to copy.");
}

function reveal(id) {
  Object.assign(document.getElementById(id), { hidden: false }).focus();
}

function takeOver(id, submit) {
  document.getElementById(id)?.addEventListener("submit", (event) => {
    event.preventDefault();
    event.stopPropagation();
    submit(event.target);
  });
}

// A new limit is typed in the unit that its series are shown in, and the rule then names that unit.
let unitsFilled;

async function fillUnit(holder) {
  const control = (name) => [...holder.querySelectorAll(`[data-name=${name}]`)].find((one) => one.closest(".member, form") === holder);
  const unit = control("unit");
  const isSaved = ["above", "below", "inside", "rises", "falls"].some((name) => control(name)?.dataset.value);
  if (!control("above") || isSaved || unit.value !== (unit.dataset.filled ?? "")) return;
  const { device = entryOf(unit.form).device, group, metric, quantity, tags } = entryOf(holder);
  const reply = await api("POST", "/api/rules/unit", { device, group, metric, quantity, tags }).catch(() => null);
  if (reply && unit.value === (unit.dataset.filled ?? "")) unit.value = unit.dataset.filled = reply.unit;
}

document.getElementById("entry")?.addEventListener("change", ({ currentTarget: form }) => {
  unitsFilled = Promise.all([form, ...form.querySelectorAll(".member")].map(fillUnit));
});

// A limit that is meant for a temperature must not hold for the humidity too, only because a field was left empty.
async function mixedMetrics({ device, group, metric, quantity, tags, unit }) {
  if (metric || quantity) return "";
  const reply = await api("POST", "/api/rules/unit", { device, group, tags, unit }).catch(() => null);
  return reply?.metrics.length > 1 ? `Which metric is it for? There are: ${reply.metrics.join(", ")}. For all of them, type *.` : "";
}

takeOver("entry", async (form) => {
  await unitsFilled;
  const entry = entryOf(form);
  const doubt = "newRule" in form.dataset && (await mixedMetrics(entry));
  if (doubt) form.querySelector(".error").textContent = doubt;
  else perform(form, entry);
});

takeOver("user", (form) => {
  const { name, ...user } = values(form);
  const taken = document.getElementById(`user-${encodeURIComponent(name.trim().toLowerCase())}`);
  if (taken && !confirm(`${name} is a user already. Replace their role and password?`)) return;
  form.dataset.api = `PUT /api/users/${encodeURIComponent(name)}`;
  perform(form, user);
});

// The page's own text, with the words that each new token fills in.
const blank = document.getElementById("secret")?.textContent || "TOKEN";

// The token is put into the page here, so that it is never in an address or a later reply.
document.getElementById("token")?.addEventListener("done", ({ target: form, detail: { token, device } }) => {
  const secret = document.getElementById("secret");
  const given = { TOKEN: token, DEVICE: device };
  secret.textContent = blank.replace(/\b(TOKEN|DEVICE)\b/g, (word) => given[word] ?? word);
  if (location.pathname === "/add") {
    const query = new URLSearchParams(location.search);
    if (device) query.set("device", device);
    history.replaceState(null, "", `?${query}`);
    form.hidden = true;
  }
  reveal("made");
});

// The browser knows where its user is, which is mostly where the site is.
const GUESSES = {
  timezone: () => Intl.DateTimeFormat().resolvedOptions().timeZone,
  units: () => (navigator.language === "en-US" && /^(America|US)\/|Honolulu/.test(GUESSES.timezone()) ? "US" : "metric"),
};
for (const field of document.querySelectorAll("[data-guess]:enabled")) field.value = GUESSES[field.name]() ?? field.value;

// A folded control can't show what is wrong with it.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const data = button?.dataset ?? {};
  if ("copies" in data) copy(document.getElementById(data.copies));
  if ("backtest" in data) backtest(data.backtest ? JSON.parse(data.backtest) : entryOf(button.form));
  if ("adds" in data) {
    const template = button.previousElementSibling;
    template.before(template.content.cloneNode(true));
    template.previousElementSibling.querySelector("input, select")?.focus();
  }
  if ("removes" in data) {
    const group = button.closest("fieldset");
    button.closest(".member").remove();
    group.lastElementChild.focus();
  }
});
