// Calls to the JSON API, and the forms and buttons that make them.

import { refresh } from "./live.js";

const TOAST_MS = 5000;
let toastTimer;

/** The reply's JSON, or null if it has none. Throws an Error whose message is fit to show. */
export async function api(method, path, body) {
  let reply;
  try {
    reply = await fetch(path, { method, body: body === undefined ? body : JSON.stringify(body) });
  } catch {
    throw new Error("Vedette can't be reached. Try again in a moment.");
  }
  if (reply.status === 401) throw new Error("You are signed out. Load the page again to sign in.");
  const content = await reply.json().catch(() => null);
  if (!reply.ok) throw new Error(content?.message ?? `The server answered ${reply.status}.`);
  return content;
}

export function toast(text, tone = "") {
  const element = document.getElementById("toast");
  Object.assign(element, { textContent: text, className: `toast ${tone}` });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), tone ? 2 * TOAST_MS : TOAST_MS);
}

/**
 * A form's fields, laid over its `data-body`. An empty field is left out, or with `data-clears` is null.
 * `data-json` marks one as JSON, and `data-spreads` one whose JSON holds several fields.
 */
export function values(form) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const field of form.elements) {
    if (!field.name || field.disabled || (field.type === "radio" && !field.checked)) continue;
    if (field.type === "checkbox") body[field.name] = field.checked;
    else if (field.value === "" && "clears" in form.dataset) body[field.name] = null;
    else if (field.value === "") delete body[field.name];
    else if ("spreads" in field.dataset) Object.assign(body, JSON.parse(field.value));
    else if (["number", "range"].includes(field.type)) body[field.name] = field.valueAsNumber;
    else body[field.name] = "json" in field.dataset ? JSON.parse(field.value) : field.value;
  }
  return body;
}

/** Makes the call in an element's `data-api`, and then sends it the event `done`, with the reply as `detail`. */
export async function perform(element, body) {
  const { api: call, confirm: question, done, then } = element.dataset;
  if (element.ariaBusy || (question && !confirm(question))) return;
  const [, method, path] = call.match(/(\S+) (.*)/s);
  const complaint = element.querySelector(".error");
  element.ariaBusy = "true";
  try {
    const detail = await api(method, path, body);
    if (complaint) complaint.textContent = "";
    if (element.closest("dialog")) for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
    element.closest("details.menu")?.removeAttribute("open");
    if ("reset" in element.dataset) element.reset();
    element.dispatchEvent(new CustomEvent("done", { detail, bubbles: true }));
    if (then) return location.assign(then);
    await refresh();
    if (done) toast(done);
  } catch (error) {
    if (complaint) complaint.textContent = error.message;
    else toast(error.message, "bad");
  } finally {
    element.ariaBusy = null;
  }
}
