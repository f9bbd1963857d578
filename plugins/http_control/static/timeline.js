// A stack of charts with one cursor and one zoom, by mouse, buttons or keys.

import { Chart, Lane } from "./chart.js";
import { button, el, empty, show } from "./dom.js";
import { clock, eventText, ms } from "./format.js";
import { Overlays } from "./overlays.js";

const MIN_SECONDS = 0.05;
const NEAR_PIXELS = 4;
const HINT = "Drag to zoom, double-click to reset. Keys: arrows, + and −, 0 to reset";

export class Timeline {
  static #count = 0;
  key = `timeline-${Timeline.#count++}`;
  overlays = new Overlays();
  /** The zoomed `[start, end]`, or null for the whole session. */
  range = null;
  #duration = 0;
  #cursor = null;
  #janks = [];
  #charts = new Map();
  #lane;
  #onZoom;
  #readout = el("p.readout", HINT);
  #rangeLabel = el("span.range");
  #placeholder = el("div", empty("Loading…"));
  #rows = el("div.rows");

  constructor(signal, onZoom = () => {}) {
    this.#onZoom = onZoom;
    const controls = [
      button("←", () => this.#pan(-1), { "aria-label": "Earlier" }),
      button("→", () => this.#pan(1), { "aria-label": "Later" }),
      button("+", () => this.#scale(0.5), { "aria-label": "Zoom in" }),
      button("−", () => this.#scale(2), { "aria-label": "Zoom out" }),
      button("Show all", () => this.zoom(null)),
    ];
    this.#lane = new Lane(this);
    const toolbar = el("div.toolbar", el("h2", "Timeline"), this.#rangeLabel, el("div.buttons", controls));
    const attributes = { tabindex: 0, "aria-label": "Timeline", onkeydown: (event) => this.#onKey(event) };
    const head = el("div.timeline-head", toolbar, this.#readout, this.#lane.element);
    this.element = el("section.card.timeline", attributes, head, this.#placeholder, this.#rows);

    const observer = new ResizeObserver(() => requestAnimationFrame(() => signal.aborted || this.#fit()));
    observer.observe(this.#rows);
    addEventListener("themechange", () => this.#all.forEach((row) => row.plot.redraw(false, true)), {
      signal,
    });
    signal.addEventListener("abort", () => {
      observer.disconnect();
      this.#all.forEach((row) => row.destroy());
    });
  }

  get width() {
    return Math.max(this.#rows.clientWidth, 200);
  }

  get shown() {
    return this.range ?? [0, Math.max(this.#duration, 1)];
  }

  get #all() {
    return [this.#lane, ...this.#charts.values()];
  }

  /** A chart that has nothing in this range stays, empty, so that zooming moves no row. */
  draw(specs, { duration, events, whenEmpty }) {
    this.#duration = duration;
    if (events) {
      this.overlays.set(events);
      const outside = (jank) => jank.time < events.start || jank.time > events.end;
      this.#janks = [...this.#janks.filter(outside), ...events.janks].sort((a, b) => a.time - b.time);
    }
    let before = null;
    for (const spec of specs) {
      let chart = this.#charts.get(spec.key);
      if (!chart || spec.lines.some((line) => !chart.labels.includes(line.label))) {
        chart?.destroy();
        this.#charts.set(spec.key, (chart = new Chart(this, spec)));
        if (before) before.element.after(chart.element);
        else this.#rows.prepend(chart.element);
      }
      before = chart;
    }
    for (const [key, chart] of this.#charts)
      chart.setLines(specs.find((spec) => spec.key === key)?.lines ?? []);
    show(this.#placeholder, !this.#charts.size && empty(whenEmpty));
    this.element.classList.toggle("filled", this.#charts.size > 0);
    this.#fit();
    this.#showRange();
  }

  zoom(range) {
    const span = range && Math.max(range[1] - range[0], MIN_SECONDS);
    if (range && span < this.#duration) {
      const start = Math.min(Math.max(range[0], 0), this.#duration - span);
      this.range = [start, start + span];
    } else this.range = null;
    this.#showRange();
    this.#onZoom(this.range);
  }

  /** Zoom to a stretch with some time around it, and bring the charts into view. */
  reveal(start, end = start, margin = 1) {
    this.#cursor = (start + end) / 2;
    this.zoom([start - margin, end + margin]);
    this.element.focus({ preventScroll: true });
    this.element.scrollIntoView();
  }

  pointAt(time) {
    this.#cursor = time;
    for (const chart of this.#charts.values()) chart.showCursor(time);
    this.#lane.showCursor(time);
    if (time == null) return show(this.#readout, HINT, this.#janks.length ? ", N and P for janks." : ".");
    const [start, end] = this.shown;
    const near = this.overlays.near(time, ((end - start) / this.width) * NEAR_PIXELS);
    const parts = [
      ...near.janks.slice(0, 2).map((jank) => `${jank.big ? "BigJank" : "Jank"} of ${ms(jank.frameTimeMs)}`),
      ...near.events.slice(0, 3).map(eventText),
      ...near.gaps.slice(0, 2).map((gap) => `gap (${gap.reason})`),
      ...near.scenes.slice(0, 3).map((scene) => `scene “${scene.name}”`),
    ];
    show(
      this.#readout,
      el("strong", clock(time, 3)),
      parts.map((part) => ` · ${part}`),
    );
  }

  #fit() {
    this.#lane.fit(this.width, this.overlays.laneHeight);
    for (const chart of this.#charts.values()) chart.resize(this.width);
  }

  #showRange() {
    const [start, end] = this.shown;
    for (const row of this.#all) row.showRange([start, end]);
    show(this.#rangeLabel, this.range ? `${clock(start, 2)} to ${clock(end, 2)}` : "whole session");
    // uPlot applies a new scale in a microtask, and the cursor's place depends on it.
    queueMicrotask(() => this.pointAt(this.#cursor >= start && this.#cursor <= end ? this.#cursor : null));
  }

  #scale(factor) {
    const [start, end] = this.shown;
    const pivot = this.#cursor ?? (start + end) / 2;
    this.zoom([pivot - (pivot - start) * factor, pivot + (end - pivot) * factor]);
  }

  #pan(direction) {
    const [start, end] = this.shown;
    const step = ((end - start) / 4) * direction;
    this.zoom([start + step, end + step]);
  }

  #step(direction) {
    const [start, end] = this.shown;
    this.pointAt(Math.min(Math.max((this.#cursor ?? start) + ((end - start) / 100) * direction, start), end));
  }

  #toJank(direction) {
    const [start, end] = this.shown;
    const from = this.#cursor ?? (direction > 0 ? start : end);
    const jank =
      direction > 0 ? this.#janks.find((j) => j.time > from) : this.#janks.findLast((j) => j.time < from);
    if (!jank) return;
    this.#cursor = jank.time;
    if (jank.time < start || jank.time > end)
      this.zoom([jank.time - (end - start) / 2, jank.time + (end - start) / 2]);
    else this.pointAt(jank.time);
  }

  #onKey(event) {
    const move = (direction) => (event.shiftKey ? this.#pan(direction) : this.#step(direction));
    const action = {
      arrowleft: () => move(-1),
      arrowright: () => move(1),
      "+": () => this.#scale(0.5),
      "=": () => this.#scale(0.5),
      "-": () => this.#scale(2),
      0: () => this.zoom(null),
      escape: () => this.zoom(null),
      n: () => this.#toJank(1),
      p: () => this.#toJank(-1),
    }[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.#readout.ariaLive = "polite";
    action();
  }
}
