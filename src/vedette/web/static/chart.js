// The page's chart. Every zoom asks the server again, so there is detail from a minute to years.

import { api } from "./api.js";
import { onlyLatest } from "./latest.js";

const SHORTEST_S = 60;
const LONG_S = 2 * 86_400;
const FAST_MS = 3000;
const SLOW_MS = 60_000;
const TICKS = [
  { dtickrange: [null, 59_999], value: "%H:%M:%S" },
  { dtickrange: [60_000, 86_399_999], value: "%H:%M\n%-d %b" },
  { dtickrange: [86_400_000, 2e9], value: "%-d %b" },
  { dtickrange: [2e9, null], value: "%b\n%Y" },
];
const PERIOD_KEYS = ["span", "start", "end"];

const chart = document.getElementById("chart");
const plot = chart.querySelector(".plot");
const series = JSON.parse(chart.dataset.series);
const usual = JSON.parse(chart.dataset.period);

let period = periodInAddress() ?? usual;
let figure; // the server's latest reply
let bands = [];
let bandsFor; // the period for which they were last asked
let forecast;
const dueAt = { figure: 0, bands: 0, forecast: 0 };

function periodInAddress() {
  const given = [...new URLSearchParams(location.search)].filter(([key]) => PERIOD_KEYS.includes(key));
  return given.length ? Object.fromEntries(given) : null;
}

function query() {
  return new URLSearchParams([...series.map((id) => ["series", id]), ...Object.entries(period)]);
}

function show(wanted) {
  period = wanted;
  const address = new URL(location);
  for (const key of PERIOD_KEYS) address.searchParams.delete(key);
  for (const [key, value] of Object.entries(period === usual ? {} : period)) address.searchParams.set(key, value);
  history.replaceState(null, "", address);
  [bands, bandsFor, forecast, dueAt.forecast] = [[], null, null, 0];
  load();
}

function remark(text) {
  chart.querySelector(".remark").textContent = text;
}

// What costs the server more is asked for less often.
async function paced(part, path, leastMs) {
  const started = performance.now();
  dueAt[part] = Infinity;
  try {
    return await api("GET", path);
  } finally {
    dueAt[part] = started + Math.max(leastMs, 20 * (performance.now() - started));
  }
}

const load = onlyLatest(
  () => paced("figure", `/chart?${query()}`, figure?.end - figure?.start > LONG_S ? SLOW_MS : FAST_MS),
  async (reply) => {
    // A series that has only just begun would be a speck at the edge of a day.
    const isNew = !figure && period === usual && period.span && !period.end && reply.now - reply.first < 3600;
    figure = reply;
    if (isNew) return show({ span: reply.now - reply.first < 600 ? "10m" : "1h" });
    await draw();
    if (bandsFor !== period || performance.now() > dueAt.bands) loadBands();
    if ("forecast" in chart.dataset && series.length === 1 && !period.end && performance.now() > dueAt.forecast) loadForecast();
  },
  (error) => remark(error.message),
);

// The band takes a replay of weeks of readings, so it follows when it is ready.
const loadBands = onlyLatest(
  async () => [(bandsFor = period), await paced("bands", `/chart/band?${query()}`, SLOW_MS)],
  ([asked, reply]) => {
    if (asked !== period) return;
    bands = reply;
    return draw();
  },
  (error) => remark(error.message),
);

const loadForecast = onlyLatest(
  async () => [period, await paced("forecast", `/chart/forecast?${query()}`, SLOW_MS)],
  ([asked, reply]) => {
    if (asked !== period) return;
    forecast = reply;
    return draw();
  },
  (error) => remark(error.message),
);

async function draw() {
  const { data, layout } = structuredClone({ data: [...figure.data, ...(forecast?.data ?? [])], layout: figure.layout });
  const [from, to] = [figure.range[0], forecast?.end > figure.range[1] ? forecast.end : figure.range[1]];
  data.filter(({ name }) => name === "expected").forEach((trace, row) => Object.assign(trace, bands[row]));
  for (const key of Object.keys(layout).filter((key) => key.startsWith("xaxis"))) {
    Object.assign(layout[key], { range: [from, to], tickformatstops: TICKS });
  }
  if (series.length === 1) layout.height = plot.clientHeight;
  // On a touch screen, a drag has to scroll the page.
  layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
  layout.margin.l = 40;

  const isFirst = !plot.data;
  await Plotly.react(plot, data, layout, { displayModeBar: false, responsive: true, showTips: false, doubleClick: false });
  if (isFirst) listen();
  describe(data, layout);
}

function describe(data, layout) {
  const has = (wanted) => data.some(({ name, x }) => name === wanted && x.length);
  plot.ariaLabel = `${figure.period}. ${figure.words}`;
  plot.classList.toggle("blank", figure.first === null);
  chart.querySelector(".period").textContent = figure.period;
  chart.querySelector(".band").hidden = !has("expected");
  Object.assign(chart.querySelector(".ahead"), { hidden: !forecast, title: `Mostly by "${forecast?.method}"` });
  chart.querySelector(".limit").hidden = !layout.shapes.some(({ name }) => name === "limit");
  chart.querySelector(".alert").hidden = !layout.shapes.some(({ name }) => name === "held");
  remark(figure.first === null ? "No readings in this period." : bands.includes(null) ? "Too many readings to show the usual range." : "");
  document.getElementById("export").search = query();
  for (const button of chart.querySelectorAll("[data-span]")) {
    button.ariaPressed = String(!period.end && button.dataset.span === period.span);
  }
  for (const field of document.querySelectorAll("dialog:not([open]) [data-follows]")) {
    field.value = figure.range[field.dataset.follows].slice(0, 19);
  }
}

function listen() {
  plot.on("plotly_doubleclick", () => show(usual));
  plot.on("plotly_relayout", (change) => {
    if (!Object.keys(change).some((key) => key.includes(".range["))) return;
    const [start, end] = plot.layout.xaxis.range;
    show({ start, end });
  });
}

function move(how) {
  const length = figure.end - figure.start;
  const wanted = Math.max(SHORTEST_S, length * ({ in: 1 / 3, out: 3 }[how] ?? 1));
  const shift = length * ({ earlier: -0.5, later: 0.5 }[how] ?? 0);
  const end = (figure.start + figure.end + wanted) / 2 + shift;
  // At the present, the chart stays there and goes on following it.
  if (end >= figure.now || (!period.end && !shift)) return show({ span: `${Math.round(wanted)}s` });
  show({ start: Math.round(end - wanted), end: Math.round(end) });
}

chart.addEventListener("click", ({ target }) => {
  const { span, move: how } = target.closest("button")?.dataset ?? {};
  if (span) show({ span });
  if (how && figure) move(how);
});

// A chart that ends at the present follows it, but holds still while someone points at it.
document.addEventListener("refreshed", () => {
  const isHeld = plot.matches(":active") || plot.querySelector(".hovertext");
  if (!period.end && performance.now() > dueAt.figure && !isHeld) load();
});
document.addEventListener("done", () => show(period));

load();
