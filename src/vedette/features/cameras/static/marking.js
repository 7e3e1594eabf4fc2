// Marking a gauge in a photo: taps set the marks, which can then be moved, and the server says what they read.

import { api } from "./api.js";

const RULER = ["one end of a known length, such as a ruler's 0", "the other end of that length"];
const KINDS = {
  dial: { marks: ["the needle's pivot", "the needle's tip"], known: ["the tick where the scale begins", "the tick where it ends, going clockwise"] },
  level: { marks: ["the surface, in the middle of the glass"], known: ["the glass at a low value that you know", "the glass at a high value that you know"] },
  gap: { marks: ["one edge of the gap", "the edge opposite"], known: RULER, isRuler: true },
  outline: { marks: ["the middle of the shape", "a point on its edge"], known: RULER, isRuler: true },
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MOST_KNOWN = 12;
const MOST_ZOOM = 8;
const PAUSE_MS = 200;

const byId = (id) => document.getElementById(id);
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

const form = byId("marking");
const [surface, fields, entry] = [byId("surface"), form.elements, JSON.parse(form.dataset.entry)];
const [photo, pane, complaint] = [surface.querySelector("img"), surface.parentElement, form.querySelector(".error")];

/** The marks so far, as [x, y]: first those of the thing that moves, then those of the known values. */
let spots = [...(entry.marks ?? []), ...(entry.scale ?? []).map(([x, y]) => [x, y])];
let zoom = 1;
let trials = 0;
let timer;

const kind = () => KINDS[fields.kind.value];
const valueFields = () => [...byId("values").querySelectorAll("input")];
const letter = (index) => String.fromCharCode(65 + index);
const clamp = (share) => +Math.min(Math.max(share, 0), 1).toFixed(4);
const places = () => [...kind().marks, ...valueFields().map((_, index) => kind().known[index] ?? `another place on the scale, for value ${letter(index)}`)];

function spotAt({ clientX, clientY }) {
  const { left, top, width, height } = photo.getBoundingClientRect();
  return [clamp((clientX - left) / width), clamp((clientY - top) / height)];
}

/** What the server needs to read it, or null while a mark or a value is missing. */
function marking() {
  const [count, values] = [kind().marks.length, valueFields().map((field) => field.valueAsNumber)];
  if (spots.length < places().length || values.some(Number.isNaN)) return null;
  // Further values lie between the first two, in whichever order they were added.
  const scale = values.map((value, index) => [...spots[count + index], value]);
  scale.sort((one, other) => (one[2] - other[2]) * Math.sign(values[1] - values[0]));
  return { kind: fields.kind.value, photo: fields.photo.value, marks: spots.slice(0, count), scale };
}

function addValueField(value = "") {
  const input = make("input", { type: "number", step: "any", required: true, value });
  byId("values").append(make("label", { className: "field" }, make("span", {}, `Value at ${letter(valueFields().length)}`), input));
}

function pinFor(index) {
  const known = index - kind().marks.length;
  const pin = make("button", { type: "button", className: "pin", ariaLabel: `Mark: ${places()[index]}` }, make("span", {}, known < 0 ? `${index + 1}` : letter(known)));
  const place = () => Object.assign(pin.style, { left: `${100 * spots[index][0]}%`, top: `${100 * spots[index][1]}%` });
  const moveBy = (from, [right, down]) => {
    spots[index] = [clamp(from[0] + right), clamp(from[1] + down)];
    place();
    changed();
  };
  let grip;
  pin.onpointerdown = (event) => {
    pin.setPointerCapture(event.pointerId);
    grip = { from: spots[index], at: spotAt(event) };
  };
  pin.onpointermove = (event) => grip && moveBy(grip.from, spotAt(event).map((share, axis) => share - grip.at[axis]));
  pin.onlostpointercapture = () => (grip = null);
  pin.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [[right, down], pixels] = [ARROWS[event.key], event.shiftKey ? 20 : 1];
    moveBy(spots[index], [(right * pixels) / photo.naturalWidth, (down * pixels) / photo.naturalHeight]);
  };
  place();
  return pin;
}

function showMarks() {
  for (const pin of surface.querySelectorAll(".pin")) pin.remove();
  surface.append(...spots.map((_, index) => pinFor(index)));
  const next = places()[spots.length];
  surface.classList.toggle("tapping", Boolean(next));
  photo.tabIndex = next ? 0 : -1;
  byId("prompt").textContent = next ? `${spots.length + 1} of ${places().length}: tap ${next}.` : "Drag a mark to correct it, or move it with the arrow keys.";
  byId("undo").disabled = !spots.length;
  byId("more").hidden = kind().isRuler || valueFields().length >= MOST_KNOWN;
  changed();
}

function addSpot(spot) {
  if (spots.length >= places().length) return;
  spots.push(spot);
  showMarks();
}

function showResult(lines, { trace = [], guide = [] } = {}) {
  byId("result").replaceChildren(...lines);
  for (const [name, points] of Object.entries({ trace, guide })) surface.querySelector(`.${name}`).setAttribute("points", points.join(" "));
}

function changed() {
  const turn = ++trials;
  const given = marking();
  clearTimeout(timer);
  complaint.textContent = "";
  const waiting = given ? "Reading…" : spots.length < places().length ? "Set the marks in the photo, and give the known values." : "Give the known values.";
  showResult([make("p", { className: "faint" }, waiting)]);
  if (byId("lines")) byId("lines").textContent = given ? asToml(whole(given)) : "";
  if (given) timer = setTimeout(() => tryOut(given, turn), PAUSE_MS);
}

async function tryOut(given, turn) {
  const said = ({ value, reason }) => (value === null ? `no value, as ${reason}` : `${value} ${fields.unit.value}`.trim());
  try {
    const read = await api("POST", "/api/gauges/trial", given);
    const others = read.others.length ? [make("p", { className: "faint" }, `In the newest other photos: ${read.others.map(said).join("; ")}.`)] : [];
    if (turn === trials) showResult([make("p", {}, "This photo reads ", make("strong", { className: "reading" }, said(read))), ...others], read);
  } catch (error) {
    if (turn === trials) showResult([make("p", { className: "toned bad" }, error.message)]);
  }
}

function whole(given) {
  const typed = ["name", "unit", "during", "unknown_for"].map((name) => [name, fields[name].value.trim()]);
  return Object.fromEntries(Object.entries({ ...entry, ...given, ...Object.fromEntries(typed) }).filter(([, value]) => value !== ""));
}

const asToml = (gauge) => ["[[gauge]]", ...Object.entries(gauge).map(([key, value]) => `${key} = ${JSON.stringify(value)}`)].join("\n");

async function save(event) {
  event.preventDefault();
  const given = marking();
  if (form.ariaBusy || !form.dataset.address) return;
  form.ariaBusy = "true";
  try {
    if (!given) throw new Error(`First tap ${places()[spots.length]}.`);
    await api("POST", "/api/gauges/trial", given);
    const gauge = whole(given);
    if (JSON.parse(form.dataset.taken).includes(gauge.name)) throw new Error(`"${gauge.camera}" already has a "${gauge.name}". Name the gauge otherwise.`);
    await api("PUT", form.dataset.address, gauge);
    location.assign(`/cameras/gauge?${new URLSearchParams({ camera: gauge.camera, name: gauge.name })}`);
  } catch (error) {
    complaint.textContent = error.message;
  } finally {
    form.ariaBusy = null;
  }
}

/** Keeps the newest mark in the middle, or else what is there now. */
function zoomBy(factor) {
  const middle = [(pane.scrollLeft + pane.clientWidth / 2) / surface.clientWidth, (pane.scrollTop + pane.clientHeight / 2) / surface.clientHeight];
  const [x, y] = spots.at(-1) ?? middle;
  zoom *= factor;
  surface.style.setProperty("--zoom", zoom);
  pane.scrollTo(x * surface.clientWidth - pane.clientWidth / 2, y * surface.clientHeight - pane.clientHeight / 2);
  [byId("zoom-in").disabled, byId("zoom-out").disabled] = [zoom >= MOST_ZOOM, zoom <= 1];
}

function dropFurtherValues() {
  const needed = Math.max(spots.length - kind().marks.length, 2);
  for (const field of valueFields().slice(needed)) field.parentElement.remove();
}

// A stored scale is in order, while the page has its two ends first.
if (entry.scale) spots.splice(entry.marks.length + 1, 0, spots.pop());
const stored = entry.scale?.map(([, , value]) => value) ?? ["", ""];
[stored[0], stored.at(-1), ...stored.slice(1, -1)].forEach((value) => addValueField(value));

photo.onclick = (event) => addSpot(spotAt(event));
photo.onkeydown = ({ key }) => {
  if (key !== "Enter") return;
  addSpot([0.5, 0.5]);
  surface.lastElementChild.focus();
};
photo.onload = () => surface.style.setProperty("--aspect", photo.naturalWidth / photo.naturalHeight);
if (photo.complete) photo.onload();
fields.photo.onchange = () => (photo.src = `/api/photos/${fields.photo.value}/file`);
fields.kind.oninput = () => {
  spots = [];
  dropFurtherValues();
  showMarks();
};
byId("undo").onclick = () => {
  if (spots.length >= places().length || valueFields().length <= 2) spots.pop();
  dropFurtherValues();
  showMarks();
};
byId("more").onclick = () => {
  addValueField();
  showMarks();
};
byId("zoom-in").onclick = () => zoomBy(2);
byId("zoom-out").onclick = () => zoomBy(1 / 2);
form.oninput = changed;
form.onsubmit = save;
zoomBy(1);
showMarks();
