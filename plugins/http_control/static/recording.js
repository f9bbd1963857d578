// One session on a page, in the dashboard and in the report alike.

import { badge, button, card, el, empty, note, notice, show, table } from "./dom.js";
import { diagnostics, figureColumns, heading, headline, isLive, sources, statistics } from "./figures.js";
import { ABSENT, clock, eventText, ms, number, place, sessionName } from "./format.js";
import { sessionCharts } from "./lines.js";
import { setTitle } from "./shell.js";
import { Timeline } from "./timeline.js";

const MAX_ROWS = 100;

export class Recording {
  #session;
  #events;
  #labels = new Map();
  #sceneSpans = new Map();
  #head = el("div");
  #summary = el("div.stack");
  #statistics = el("aside.card.statistics", { "aria-label": "Statistics" }, empty("Loading…"));
  #details = el("div.columns");

  constructor(root, signal, { actions, onZoom }) {
    this.timeline = new Timeline(signal, (range) => {
      this.#showDetails();
      onZoom?.(range);
    });
    const beside = el("div.beside", this.timeline.element, this.#statistics);
    root.append(el("div.page-head", this.#head, actions), this.#summary, beside, this.#details);
  }

  showSession(session) {
    this.#session = session;
    setTitle(sessionName(session) + (session.simulated ? " (simulated)" : ""));
    show(this.#head, heading(session));
    show(
      this.#summary,
      session.error && notice("bad", session.error),
      session.state === "interrupted" &&
        notice("warn", "The host ended before this session was stopped. This is what it had stored."),
      session.state === "reconnecting" &&
        notice("warn", "The device is not answering. The session goes on if it comes back."),
      session.summary.jankAvailable === false &&
        notice("warn", "The device sent no frame times, so janks cannot be counted."),
      headline(session.summary),
    );
  }

  showTimeline(timeline) {
    this.#events = timeline;
    for (const [name, { label }] of Object.entries(timeline.series)) this.#labels.set(name, label);
    for (const scene of timeline.scenes) {
      if (!(this.#sceneSpans.get(scene.name)?.start < scene.start)) this.#sceneSpans.set(scene.name, scene);
    }
    const whenEmpty = isLive(this.#session)
      ? "Waiting for the device's first samples…"
      : "This session recorded nothing.";
    this.timeline.draw(sessionCharts(timeline), { duration: timeline.duration, events: timeline, whenEmpty });
    this.#showDetails();
  }

  showStatistics(figures, zoomed) {
    const range = zoomed ? `${clock(figures.start, 2)} to ${clock(figures.end, 2)}` : "whole session";
    show(
      this.#statistics,
      el("div.toolbar", el("h2", "Statistics"), el("span.range", range)),
      statistics(figures, this.#labels),
    );
  }

  #showDetails() {
    if (!this.#events) return;
    const at = (time, end) =>
      button(clock(time, 2), () => this.timeline.reveal(time, end), { class: "link" });
    const janks = [
      ["Time", (jank) => at(jank.time)],
      ["Kind", (jank) => (jank.big ? badge("◆ BigJank", "bad") : badge("● Jank", "warn"))],
      ["Frame", (jank) => ms(jank.frameTimeMs), "number"],
      [
        "On the server then",
        (jank) =>
          jank.coincides.length
            ? jank.coincides.map((event) => el("div", eventText(event)))
            : el("span.faint", "no stall or mark"),
      ],
    ];
    const stalls = [
      ["Time", (stall) => at(stall.time, stall.end)],
      ["Length", (stall) => ms(stall.durationMs), "number"],
      ["Server", (stall) => stall.component ?? stall.server],
      ["Where", (stall) => el("span", { title: stall.file }, place(stall) || ABSENT)],
    ];
    const marks = [
      ["Time", (mark) => at(mark.time)],
      ["Label", (mark) => mark.label],
      ["Server", (mark) => mark.server],
    ];
    const scenes = [
      ["Scene", ({ name }) => this.#sceneLink(name)],
      ["Runs", (scene) => number(scene.count), "number"],
      ...figureColumns("fps", "jank", "bigJank", "stutter"),
    ];
    show(
      this.#details,
      card(
        "Janks",
        this.#list("janks", janks, "frameTimeMs"),
        note(
          "A stall or mark that overlaps a jank or just precedes it is a coincidence, and need not be its cause.",
        ),
      ),
      card("Server stalls", this.#list("stalls", stalls, "durationMs")),
      card("Scenes", table(scenes, this.#session.scenes, "No script has named a scene.")),
      card("Marks", this.#list("marks", marks, "time")),
      card("Sources", sources(this.#session)),
      card("Pipeline diagnostics", diagnostics(this.#session)),
    );
  }

  #sceneLink(name) {
    const span = this.#sceneSpans.get(name);
    return span ? button(name, () => this.timeline.reveal(span.start, span.end, 0), { class: "link" }) : name;
  }

  /** The events in the range shown. Of too many, those highest in `rank` are kept. */
  #list(kind, columns, rank) {
    const [start, end] = this.timeline.range ?? [-Infinity, Infinity];
    const all = this.#events[kind].filter((event) => event.time <= end && (event.end ?? event.time) >= start);
    const kept = all
      .toSorted((a, b) => b[rank] - a[rank])
      .slice(0, MAX_ROWS)
      .sort((a, b) => a.time - b.time);
    const more = all.length > kept.length || this.#events.omitted[kind];
    return [
      table(columns, kept, `No ${kind}${this.timeline.range ? " in this range" : ""}.`),
      more
        ? note(`These are the ${kept.length} ${rank === "time" ? "latest" : "longest"}. Zoom in for more.`)
        : null,
    ];
  }
}
