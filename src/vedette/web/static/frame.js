// What works on every page, by attributes alone.

import { perform, values } from "./api.js";
import { follow } from "./live.js";

const SECOND_TAP_MS = 500;

// An action rearranges the page, so the second half of a double tap would land on whatever has moved there.
async function shield(button, action) {
  const { left, top, width, height } = button.getBoundingClientRect();
  const cover = Object.assign(document.createElement("div"), { className: "shield" });
  cover.style.cssText = `left: ${left + scrollX}px; top: ${top + scrollY}px; width: ${width}px; height: ${height}px`;
  document.body.append(cover);
  await action;
  setTimeout(() => cover.remove(), SECOND_TAP_MS);
}

function switchTheme() {
  const root = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? usual) === "dark" ? "light" : "dark";
  // Going back to the system's theme means following the system again.
  document.cookie = `theme=${root.dataset.theme}; path=/; samesite=lax; max-age=${root.dataset.theme === usual ? 0 : 3e7}`;
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-api]")) return;
  event.preventDefault();
  perform(event.target, values(event.target));
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(target);
  const button = target.closest("button");
  const { api, body, opens, loads } = button?.dataset ?? {};
  if (api) shield(button, perform(button, body && JSON.parse(body)));
  if (opens) document.getElementById(opens).showModal();
  if (loads) load(button.closest("div"), loads);
  if (button?.id === "theme") switchTheme();
  // A spreadsheet reads numbers the way that its computer writes them.
  const table = target.closest("a[data-spreadsheet]");
  if (table && (0.5).toLocaleString().includes(",") && !table.search.endsWith("decimal=,")) table.search += "&decimal=,";
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = false;
});

// A part with `data-load` is fetched when it appears, and with `data-reloads` again after each change.
const requests = new WeakMap();

async function load(part, address = part.dataset.load) {
  const request = fetch(address).then((reply) => (reply.ok ? reply.text() : null)).catch(() => null);
  requests.set(part, request);
  part.ariaBusy = "true";
  const html = await request;
  if (requests.get(part) !== request) return;
  Object.assign(part, html === null ? { textContent: "This part can't be loaded." } : { innerHTML: html }, { ariaBusy: null });
}

function loadNew() {
  for (const part of document.querySelectorAll("[data-load]")) if (!requests.has(part)) load(part);
}

loadNew();
document.addEventListener("refreshed", loadNew);
document.addEventListener("done", () => document.querySelectorAll("[data-reloads]").forEach((part) => load(part)));

if (document.querySelector("[data-live]")) follow();
