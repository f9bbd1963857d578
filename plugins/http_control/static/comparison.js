// Two sessions side by side, in the dashboard and in the report alike.

import { badge, card, el, notice, table } from "./dom.js";
import { heading } from "./figures.js";
import { ABSENT, amount, signed } from "./format.js";
import { comparisonCharts } from "./lines.js";
import { setTitle } from "./shell.js";
import { Timeline } from "./timeline.js";

const TONES = { better: "good", worse: "bad" };
const SCENE_FIGURES = [
  "fps",
  "onePercentLow",
  "jankPerMinute",
  "bigJankPerMinute",
  "stutter",
  "frameTimeP99Ms",
];
const COLUMNS = [
  ["Figure", (row) => row.label],
  ["A", (row) => amount(row.a, row.unit), "number"],
  ["B", (row) => amount(row.b, row.unit), "number"],
  [
    "Change",
    (row) =>
      "changePercent" in row
        ? signed(row.changePercent, "%")
        : "change" in row
          ? signed(row.change, row.unit)
          : ABSENT,
    "number",
  ],
  ["B is", (row) => (row.verdict ? badge(row.verdict, TONES[row.verdict]) : ABSENT)],
];

function sceneCard({ name, rows }) {
  const shared = rows.filter((row) => SCENE_FIGURES.includes(row.metric) && "change" in row);
  return card(`Scene “${name}”`, table(COLUMNS, shared, "It does not have frames in both sessions."));
}

export class Comparison {
  /** `links` are where the two sessions can be seen alone. */
  constructor(root, signal, { comparison, links, onZoom }) {
    const { a, b, rows, scenes, warnings } = comparison;
    setTitle(a.simulated || b.simulated ? "Comparison (simulated)" : "Comparison");
    this.timeline = new Timeline(signal, onZoom);
    const side = (letter, session, index) =>
      el(
        "section.card.side",
        el(`span.letter.line-${index + 1}`, letter),
        el("div", heading(session, links[index])),
      );
    const whole = card("Whole sessions", table(COLUMNS, rows, "Neither session measured anything."));
    root.append(
      el("h1", "Comparison"),
      el("div.columns", side("A", a, 0), side("B", b, 1)),
      ...warnings.map((warning) => notice("warn", warning)),
      el("div.halves", el("div.stack.whole", whole, scenes.map(sceneCard)), this.timeline.element),
    );
  }

  showTimelines(a, b) {
    const duration = Math.max(a.duration, b.duration);
    this.timeline.draw(comparisonCharts(a, b), { duration, whenEmpty: "Neither session recorded anything." });
  }
}
