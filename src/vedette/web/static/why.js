// "Why didn't it tell me?" A tap on the chart, or a time typed under it, asks about that moment.

import { onlyLatest } from "./latest.js";

const TAP_PX = 8; // A pointer that moves further is zooming or scrolling.
const REACH_PX = { touch: 12, mouse: 4, pen: 4 };

const chart = document.getElementById("chart");
const plot = chart.querySelector(".plot");
const why = document.getElementById("why");
const form = why.querySelector("form");
const answer = why.querySelector(".answer");
const charted = JSON.parse(chart.dataset.series);

let question;
let pressed;

const ask = onlyLatest(
  async () => {
    answer.ariaBusy = "true";
    const reply = await fetch(`/chart/why?${question}`).catch(() => null);
    if (!reply) throw new Error("Vedette can't be reached. Try again in a moment.");
    if (!reply.ok) throw new Error((await reply.json().catch(() => null))?.message ?? "That can't be worked out now.");
    return reply.text();
  },
  (html) => show({ innerHTML: html }),
  (error) => show({ textContent: error.message }),
);

function show(content) {
  Object.assign(answer, content, { ariaBusy: null });
  answer.scrollIntoView({ block: "nearest" });
}

function askAbout(series, more = {}) {
  question = new URLSearchParams([...series.map((id) => ["series", id]), ...Object.entries({ at: form.elements.at.value, ...more })]);
  ask();
}

// The axis holds the site's wall-clock times. Read as UTC, they are not shifted by the browser's zone.
function shownRange() {
  return plot.layout.xaxis.range.map((time) => Date.parse(`${time.replace(" ", "T")}${time.length > 10 ? "Z" : ""}`));
}

function setMoment(ms) {
  form.elements.at.value = new Date(ms).toISOString().slice(0, 19);
}

function tapped({ clientX: x, clientY: y, pointerType }) {
  const rows = [...plot.querySelectorAll(".nsewdrag")].map((row) => row.getBoundingClientRect()).sort((a, b) => a.top - b.top);
  const row = rows.findIndex(({ left, right, top, bottom }) => left <= x && x <= right && top <= y && y <= bottom);
  if (row < 0) return;
  const [from, to] = shownRange();
  const msPerPx = (to - from) / rows[row].width;
  setMoment(from + (x - rows[row].left) * msPerPx);
  why.open = true;
  askAbout([charted[row]], { reach: (REACH_PX[pointerType] ?? REACH_PX.touch) * msPerPx / 1000 });
}

plot.addEventListener("pointerdown", (event) => (pressed = event.button ? null : event), true);
document.addEventListener("pointercancel", () => (pressed = null));
// While a button is down, Plotly covers the page, so the release doesn't reach the chart.
document.addEventListener("pointerup", ({ clientX, clientY }) => {
  if (pressed && Math.hypot(clientX - pressed.clientX, clientY - pressed.clientY) < TAP_PX) tapped(pressed);
  pressed = null;
});

why.addEventListener("toggle", () => form.elements.at.value || !plot.layout || setMoment(shownRange()[1]));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  askAbout(charted.slice(0, plot.querySelectorAll(".nsewdrag").length || 1));
});
// A remedy has been taken, so its button must not be offered again.
answer.addEventListener("done", ({ target }) => (target.disabled = true));
