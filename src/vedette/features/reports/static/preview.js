// The preview of a file. What is confirmed is always what is shown, which the page's query says.

import { api, toast } from "./api.js";

const [choices, again, confirming, imported] = ["choices", "again", "confirm", "imported"].map((id) => document.getElementById(id));

choices.addEventListener("input", () => {
  again.hidden = false;
  if (confirming) confirming.hidden = true;
});

choices.addEventListener("submit", () => toast("Reading…"));

confirming?.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (confirming.ariaBusy) return;
  const action = event.submitter.value;
  const remind = () => toast(action === "scan" ? "Scanning…" : "Importing…");
  const reminder = setInterval(remind, 3000);
  confirming.ariaBusy = "true";
  remind();
  try {
    const { page } = await api("POST", `/api/uploads/${confirming.dataset.upload}/${action}${location.search}`);
    if (page) return location.assign(page);
    [confirming.hidden, imported.hidden] = [true, false];
    imported.focus();
  } catch (error) {
    confirming.querySelector(".error").textContent = error.message;
  } finally {
    clearInterval(reminder);
    confirming.ariaBusy = null;
    toast("");
  }
});
