// The series page's dialogs: choosing a series to compare with, and what a sensitivity or a strike would do.

import { api, toast } from "./api.js";
import { onlyLatest } from "./latest.js";

const compare = document.getElementById("compare");
const charted = JSON.parse(document.getElementById("chart").dataset.series);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const suggest = onlyLatest(
  () => api("GET", `/series?${new URLSearchParams({ q: compare.querySelector("input").value })}`),
  (found) => {
    const choices = found
      .filter(({ id }) => !charted.includes(id))
      .map(({ id, name }) => element("li", {}, element("a", { href: `${location.search || "?"}&with=${id}` }, name)));
    compare.querySelector("ul").replaceChildren(...(choices.length ? choices : [element("li", {}, "No other series matches.")]));
  },
  (error) => toast(error.message, "bad"),
);

const preview = onlyLatest(
  () => {
    const slider = document.querySelector("[data-preview]");
    showPreview({ summary: "Working it out…", latest: [] });
    return api("GET", `${slider.dataset.preview}?sensitivity=${slider.value}`);
  },
  showPreview,
  (error) => showPreview({ summary: error.message, latest: [] }),
);

function showPreview({ summary, latest }) {
  const percent = Math.round(100 * document.querySelector("[data-preview]").value);
  const list = element("ul", { className: "faint" }, ...latest.map((line) => element("li", {}, line)));
  document.getElementById("preview").replaceChildren(element("strong", {}, `${percent}%: ${summary}`), list);
}

const hits = document.querySelector("[data-tally]");
const tally = onlyLatest(
  async () => {
    const { start, end } = hits.closest("form").elements;
    hits.textContent = "Counting…";
    if (!start.value || !end.value) return { summary: "" };
    return api("GET", `${hits.dataset.tally}?${new URLSearchParams({ start: start.value, end: end.value })}`);
  },
  ({ summary }) => (hits.textContent = summary),
  (error) => (hits.textContent = error.message),
);

compare.addEventListener("input", suggest);
hits?.closest("form").addEventListener("input", ({ target }) => target.matches("[data-follows]") && tally());
document.addEventListener("input", ({ target }) => target.matches("[data-preview]") && preview());
document.addEventListener("click", ({ target }) => {
  ({ compare: suggest, tune: preview, strike: tally })[target.closest("[data-opens]")?.dataset.opens]?.();
});
