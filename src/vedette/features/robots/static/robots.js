// Driving by hand. Each order lasts a quarter of a second, so the robot stops whenever this script does.

import { api, toast } from "./api.js";
import { refresh } from "./live.js";

const REPEAT_MS = 80;
const REFRESH_MS = 500;
const CLOSABLE = ":popover-open, dialog[open], details.menu[open]";
const KEYS = { ArrowUp: "up", ArrowDown: "down", ArrowLeft: "left", ArrowRight: "right" };

const order = (body) => api("POST", document.getElementById("robot").dataset.orders, body);
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const complain = (error) => toast(error.message, "bad");
const buttons = [...document.querySelectorAll("[data-hold]")];
/** By the key or pointer that holds it, each direction. */
const held = new Map();
let driving = false;

// One order at a time, so that none can overtake the last, which is to stand still.
async function drive() {
  if (driving) return;
  driving = true;
  try {
    for (let moving = true; moving || held.size; ) {
      const holds = (way) => Number([...held.values()].includes(way));
      moving = held.size > 0;
      const motion = { action: "drive", speed: holds("up") - holds("down"), turn: holds("right") - holds("left") };
      await Promise.all([order(motion), moving && pause(REPEAT_MS)]);
    }
  } catch (error) {
    letGo();
    complain(error);
  }
  driving = false;
}

function hold(holder, way) {
  if (way) held.set(holder, way);
  else held.delete(holder);
  for (const button of buttons) button.classList.toggle("held", [...held.values()].includes(button.dataset.hold));
  if (way) drive();
}

function letGo() {
  for (const holder of [...held.keys()]) hold(holder, null);
}

function stop() {
  letGo();
  order({ action: "stop" }).catch(complain);
}

function takeControls() {
  document.getElementById("stop").addEventListener("click", stop);
  for (const button of buttons) {
    button.addEventListener("pointerdown", (event) => event.button === 0 && hold(event.pointerId, button.dataset.hold));
    for (const end of ["pointerup", "pointercancel", "pointerleave"]) button.addEventListener(end, (event) => hold(event.pointerId, null));
    button.addEventListener("contextmenu", (event) => event.preventDefault());
  }
  // This comes before whatever Esc closes, to see whether that is all that it was meant for.
  addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && !document.querySelector(CLOSABLE) && stop(), true);
  addEventListener("keydown", (event) => {
    const way = KEYS[event.key] ?? ([" ", "Enter"].includes(event.key) && event.target.dataset.hold);
    if (!way || event.target.matches("input") || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (!event.repeat) hold(event.code, way);
  });
  // macOS keeps quiet about keys that are released while Command is down.
  addEventListener("keyup", (event) => (event.key === "Meta" ? letGo() : hold(event.code, null)));
  addEventListener("blur", letGo);
  document.addEventListener("visibilitychange", letGo);
}

function takeTurret() {
  const sliders = [...document.querySelectorAll("#turret input")];
  let touched = 0;
  let wanted, sending;
  document.getElementById("turret")?.addEventListener("input", async () => {
    touched = performance.now();
    wanted = Object.fromEntries(sliders.map((slider) => [slider.name, slider.valueAsNumber]));
    if (sending) return;
    for (sending = true; wanted; await pause(REPEAT_MS)) {
      const aim = wanted;
      wanted = null;
      await order({ action: "aim", ...aim }).catch(complain);
    }
    sending = false;
  });
  document.addEventListener("refreshed", () => {
    if (performance.now() - touched > 2000) for (const slider of sliders) slider.value = slider.defaultValue;
  });
}

if (buttons.length) {
  takeControls();
  takeTurret();
}
for (;;) {
  await pause(REFRESH_MS);
  if (!document.hidden) await refresh().catch(() => {}); // The frame says when the server is lost.
}
