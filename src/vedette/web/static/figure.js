// Draws each `[data-figure]` from the address that it names, and again when there is news.

import { api } from "./api.js";

const PAUSE_MS = 2000;

function themed(layout, frame) {
  const axis = { gridcolor: "rgba(128, 128, 128, 0.2)", zeroline: false, automargin: true, fixedrange: true };
  const axes = ["xaxis", "yaxis", ...Object.keys(layout ?? {}).filter((name) => /^[xy]axis\d/.test(name))];
  const { color, fontFamily } = getComputedStyle(frame);
  return {
    height: 320,
    margin: { l: 40, r: 8, t: 8, b: 40 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color, family: fontFamily },
    dragmode: false,
    ...layout,
    ...Object.fromEntries(axes.map((name) => [name, { ...axis, ...layout?.[name] }])),
  };
}

for (const frame of document.querySelectorAll("[data-figure]")) {
  const [title, plot, caption] = ["h2", ".drawing", "figcaption"].map((part) => frame.querySelector(part));
  let dueAt = 0;

  async function draw() {
    if (performance.now() < dueAt) return;
    dueAt = Infinity;
    try {
      const reply = await api("GET", frame.dataset.figure);
      [title.textContent, caption.textContent] = [reply.title, reply.caption];
      const options = { displayModeBar: false, responsive: true, showTips: false };
      await Plotly.react(plot, reply.figure.data, themed(reply.figure.layout, frame), options);
    } catch (error) {
      caption.textContent = error.message;
    } finally {
      dueAt = performance.now() + PAUSE_MS;
    }
  }

  document.addEventListener("refreshed", draw);
  draw();
}
