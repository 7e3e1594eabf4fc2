// A search form that applies as one types, and keeps its state in the address.

import { toast } from "./api.js";
import { refresh } from "./live.js";

const PAUSE_MS = 150;
const form = document.querySelector("[data-filters]");
let timer;

function apply() {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  refresh().catch((error) => toast(error.message, "bad"));
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(apply, PAUSE_MS);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  apply();
});
