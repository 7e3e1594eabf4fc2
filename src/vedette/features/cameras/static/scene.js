// A scene's page: drawing its region, and adding photos to learn from.

import { toast } from "./api.js";
import { refresh } from "./live.js";

const SMALLEST = 0.02;

function drawOn(surface) {
  const [box, field] = [surface.querySelector("rect"), document.querySelector("[name=region]")];
  let corner;

  function at({ clientX, clientY }) {
    const { left, top, width, height } = surface.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share) => +Math.min(Math.max(share, 0), 1).toFixed(3));
  }

  function show() {
    if (!field.validity.valid) return;
    const [x, y, right, bottom] = JSON.parse(field.value);
    const sides = { x, y, width: right - x, height: bottom - y };
    for (const [name, value] of Object.entries(sides)) box.setAttribute(name, Math.max(value, 0));
  }

  surface.onpointerdown = (event) => {
    if (event.pointerType !== "mouse" && !document.getElementById("by-touch").checked) return; // It is a swipe.
    surface.setPointerCapture(event.pointerId);
    corner = at(event);
  };
  surface.onpointermove = (event) => {
    if (!corner) return;
    const [[left, right], [top, bottom]] = at(event).map((here, axis) => [here, corner[axis]].sort((a, b) => a - b));
    if (Math.min(right - left, bottom - top) < SMALLEST) return;
    field.value = `[${[left, top, right, bottom].join(", ")}]`;
    show();
  };
  surface.onlostpointercapture = () => (corner = null);
  field.oninput = show;
}

async function addExamples(event) {
  event.preventDefault();
  const form = event.target;
  const [complaint, { photos, label }] = [form.querySelector(".error"), form.elements];
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const refused = [];
  const address = `${form.dataset.examples}&${new URLSearchParams({ label: label.value })}`;
  for (const file of photos.files) {
    const reply = await fetch(address, { method: "POST", body: file }).catch(() => null);
    if (!reply?.ok) refused.push(`${file.name}: ${(await reply?.json().catch(() => null))?.message ?? "It could not be sent."}`);
  }
  form.ariaBusy = null;
  complaint.textContent = refused.length ? `${refused.join(" ")} Any others were added.` : "";
  photos.value = "";
  await refresh();
  if (refused.length) return;
  form.closest("dialog").close();
  toast("Added.");
}

document.querySelectorAll("#drawing").forEach(drawOn);
document.querySelector("[data-examples]")?.addEventListener("submit", addExamples);

// Until it is reloaded, the page asks for the same photos, so that none moves under a finger.
const address = new URL(location);
if (performance.getEntriesByType("navigation")[0]?.type === "reload") {
  address.searchParams.delete("until");
  location.replace(address);
} else {
  address.searchParams.set("until", document.getElementById("labelling").dataset.until);
  history.replaceState(null, "", address);
}
