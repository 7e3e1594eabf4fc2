// The series page's dialogs: choosing a series to compare with, and the preview of a sensitivity.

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

compare.addEventListener("input", suggest);
document.addEventListener("input", ({ target }) => target.matches("[data-preview]") && preview());
document.addEventListener("click", ({ target }) => {
  ({ compare: suggest, tune: preview })[target.closest("[data-opens]")?.dataset.opens]?.();
});
