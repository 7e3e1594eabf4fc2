// A file that is dropped on any page, or chosen on /scan, is sent, and its preview is opened.

import { toast } from "./api.js";

const form = document.getElementById("scan-upload");

async function send(file) {
  toast(`Reading ${file.name}…`);
  try {
    const reply = await fetch(`/api/uploads?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
    const { page, message } = await reply.json();
    if (reply.ok) return location.assign(page);
    complain(message);
  } catch {
    complain(`${file.name} could not be sent. It may be too large, or Vedette out of reach.`);
  }
}

function complain(message) {
  if (!form) return toast(message, "bad");
  toast("");
  form.querySelector(".error").textContent = message;
}

const wanted = (event) => event.dataTransfer.types.includes("Files") && !event.target.closest?.("dialog");

document.addEventListener("dragover", (event) => {
  if (!wanted(event)) return;
  event.preventDefault();
  toast("Drop the file to preview it.");
});

document.addEventListener("drop", (event) => {
  if (!wanted(event)) return;
  event.preventDefault();
  const { files } = event.dataTransfer;
  if (files.length !== 1) return toast("Drop one file at a time.", "bad");
  send(files[0]);
});

form?.addEventListener("submit", (event) => {
  event.preventDefault();
  send(form.elements.file.files[0]);
});
