// A session's figures and facts, as tiles and lists.

import { badge, el, empty, facts, note, table, tiles } from "./dom.js";
import { ABSENT, amount, clock, date, deviceName, ms, number, sessionName } from "./format.js";

const STATE_TONES = {
  running: "good",
  starting: "warn",
  reconnecting: "warn",
  stopping: "warn",
  failed: "bad",
  interrupted: "bad",
};
const FIGURES = {
  fps: ["FPS", ""],
  onePercentLow: ["1% low", "fps"],
  jank: ["Jank", ""],
  bigJank: ["BigJank", ""],
  stutter: ["Stutter", "%"],
  frameTimeMeanMs: ["Frame time, mean", "ms"],
  frameTimeP95Ms: ["Frame time, P95", "ms"],
  frameTimeP99Ms: ["Frame time, P99", "ms"],
  frameTimeMaxMs: ["Frame time, max", "ms"],
  jitterMs: ["Jitter", "ms"],
  refreshRate: ["Refresh rate", "Hz"],
  frames: ["Frames", ""],
};
const HEADLINE = ["fps", "onePercentLow", "jank", "bigJank", "stutter", "frameTimeP99Ms"];
const SERVER_FIGURES = {
  ticks: ["Ticks", ""],
  tickMeanMs: ["Tick, mean", "ms"],
  tickMaxMs: ["Tick, max", "ms"],
  latenessMaxMs: ["Lateness, max", "ms"],
  stalls: ["Stalls", ""],
  stallMs: ["Time in stalls", "ms"],
  gcMs: ["Time in GC", "ms"],
};

export const isLive = (session) => !["stopped", "failed", "interrupted"].includes(session.state);
export const stateBadge = ({ state }) => badge(state, STATE_TONES[state]);
export const simulatedBadge = ({ simulated }) => simulated && badge("Simulated", "simulated");

/** Table columns for some figures of each row's `summary`. */
export const figureColumns = (...names) =>
  names.map((name) => [FIGURES[name][0], (row) => amount(row.summary[name], FIGURES[name][1]), "number"]);

export function heading(session, link) {
  const { device } = session;
  const about = [
    deviceName(device),
    device.model,
    device.osVersion && `iOS ${device.osVersion}`,
    session.app,
    session.scenario && `scenario ${session.scenario}`,
    date(session.startedAt),
    clock(session.duration),
  ];
  const name = link ? el("a", { href: link }, sessionName(session)) : sessionName(session);
  return [
    el("div.title", el(link ? "h2" : "h1", name), simulatedBadge(session), stateBadge(session)),
    note(about.filter(Boolean).join(" · ")),
  ];
}

export const headline = (summary) =>
  tiles(HEADLINE.map((name) => [FIGURES[name][0], amount(summary[name], FIGURES[name][1])]));

const listed = (known, values) =>
  facts(
    Object.entries(known).map(([name, [label, unit]]) => [
      label,
      name in values ? amount(values[name], unit) : null,
    ]),
  );

/** `labels` maps each metric to its name for people. */
export function statistics({ summary, server }, labels) {
  const metrics = Object.entries(summary.metrics ?? {}).map(([name, { mean, min, max, unit }]) => [
    labels.get(name) ?? name,
    el("span", { title: `from ${amount(min, unit)} to ${amount(max, unit)}` }, amount(mean, unit)),
  ]);
  return [
    el("h3", "Frames"),
    "fps" in summary ? listed(FIGURES, summary) : empty("No frames in this range."),
    Object.entries(server).map(([name, figures]) => [
      el("h3", name === "host" ? "Server" : `Server ${name}`),
      listed(SERVER_FIGURES, figures),
    ]),
    metrics.length > 0 && [el("h3", "Device, means"), facts(metrics)],
  ];
}

export function sources(session) {
  const tones = { running: "good", failed: "bad" };
  const columns = [
    ["Source", ([name]) => name],
    [
      "State",
      ([, { state }]) => badge(state === "running" && !isLive(session) ? "worked" : state, tones[state]),
    ],
    ["Cause", ([, { cause }]) => cause ?? ABSENT],
  ];
  const { errorMs } = session.clock ?? {};
  return [
    facts([
      ["Session id", session.id],
      ["Frames come from", session.frameSource],
      ["Device time is mapped to within", errorMs == null ? null : ms(errorMs)],
      ["Data", session.diagnostics.dataCompleteness],
    ]),
    table(columns, Object.entries(session.sources ?? {}), "No source has started."),
  ];
}

/** Nested values become dotted names, which keep the spelling that the JSON has. */
export function diagnostics(session) {
  const flat = (value, name) =>
    value?.constructor === Object
      ? Object.entries(value).flatMap(([key, inner]) => flat(inner, name ? `${name}.${key}` : key))
      : [[name, typeof value === "number" ? number(value) : String(value ?? ABSENT)]];
  return el("div.scrolls", { tabindex: 0 }, facts(flat(session.diagnostics, "")));
}
