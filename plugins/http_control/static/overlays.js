// Scenes, gaps, stalls, marks and janks, painted on the charts' canvases.

import { colour } from "./shell.js";

const SCENE_COLOURS = ["line-1", "line-3", "line-4", "line-2"];
const SCENE_ROW = 18;
const MAX_SCENE_ROWS = 3;
const MARK_ROW = 12;

/** Drawing in CSS pixels, with the plotting area's corner as the origin. */
function paint(plot, draw) {
  const { ctx, bbox } = plot;
  const ratio = devicePixelRatio;
  const [width, height] = [bbox.width / ratio, bbox.height / ratio];
  const x = (time) => plot.valToPos(time, "x");
  const ink = (name, alpha = 1) => Object.assign(ctx, { fillStyle: colour(name), globalAlpha: alpha });
  const extent = (start, end) => {
    const left = Math.max(x(start), -2);
    return [left, Math.max(Math.min(x(end), width + 2) - left, x(end) < 0 ? 0 : 1)];
  };
  const band = (start, end, top = 0, tall = height) => {
    const [left, wide] = extent(start, end);
    ctx.fillRect(left, top, wide, tall);
  };
  ctx.save();
  ctx.setTransform(ratio, 0, 0, ratio, bbox.left, bbox.top);
  ctx.beginPath();
  ctx.rect(0, 0, width, height);
  ctx.clip();
  draw({ ctx, x, ink, extent, band, height });
  ctx.restore();
}

/** A timeline's events, ready to paint. A scene keeps its colour whatever range is shown. */
export class Overlays {
  #sceneColours = new Map();
  events = { scenes: [], gaps: [], stalls: [], marks: [], janks: [] };
  laneHeight = 0;

  set(events) {
    const rowEnds = [];
    const scenes = events.scenes.map((scene) => {
      const colours = this.#sceneColours;
      if (!colours.has(scene.name))
        colours.set(scene.name, SCENE_COLOURS[colours.size % SCENE_COLOURS.length]);
      const free = rowEnds.findIndex((end) => end <= scene.start + 0.001);
      const row = free >= 0 ? free : Math.min(rowEnds.length, MAX_SCENE_ROWS - 1);
      rowEnds[row] = scene.end;
      return { ...scene, row, colour: colours.get(scene.name) };
    });
    this.events = { ...events, scenes };
    this.laneHeight = Math.max(
      this.laneHeight,
      rowEnds.length * SCENE_ROW + (events.marks.length ? MARK_ROW : 0),
    );
  }

  /** The strip above the charts: scenes by name, and a flag for each mark. */
  paintLane(plot) {
    paint(plot, ({ ctx, x, ink, extent, band, height }) => {
      Object.assign(ctx, { font: "12px system-ui, sans-serif", textAlign: "left", textBaseline: "middle" });
      for (const scene of this.events.scenes) {
        const [left, wide] = extent(scene.start, scene.end);
        const top = scene.row * SCENE_ROW;
        ink(scene.colour, 0.28);
        band(scene.start, scene.end, top, SCENE_ROW - 1);
        if (wide < 16) continue;
        ctx.save();
        ctx.beginPath();
        ctx.rect(left, top, wide - 3, SCENE_ROW);
        ctx.clip();
        ink("text");
        ctx.fillText(scene.name, left + 6, top + SCENE_ROW / 2);
        ctx.restore();
      }
      ink("text", 0.8);
      for (const { time } of this.events.marks) {
        ctx.fill(new Path2D(`M${x(time) - 4} ${height - 9}h9l-4.5 8z`));
      }
    });
  }

  paintBehind(plot, { server }) {
    paint(plot, ({ ink, band }) => {
      const { scenes, gaps, stalls, marks } = this.events;
      for (const scene of scenes) {
        ink(scene.colour, 0.07);
        band(scene.start, scene.end);
      }
      ink("muted", 0.22);
      for (const gap of server ? [] : gaps) band(gap.start, gap.end);
      for (const stall of stalls) {
        ink("bad", stall.server === server ? 0.35 : 0.13);
        band(stall.time, stall.end);
      }
      ink("text", 0.25);
      for (const mark of marks) band(mark.time, mark.time);
    });
  }

  /** A Jank is a dot and a BigJank a diamond, so that they differ in more than colour. */
  paintJanks(plot) {
    paint(plot, ({ ctx, x, ink }) => {
      for (const jank of this.events.janks) {
        const [left, top] = [x(jank.time), plot.valToPos(jank.frameTimeMs, "y")];
        ink(jank.big ? "bad" : "warn");
        ctx.fill(
          new Path2D(
            jank.big ? `M${left} ${top - 5}l5 5l-5 5l-5 -5z` : `M${left} ${top - 3.5}a3.5 3.5 0 1 0 .01 0z`,
          ),
        );
      }
    });
  }

  /** What happened within `slack` seconds of `time`. */
  near(time, slack) {
    const { scenes, gaps, stalls, marks, janks } = this.events;
    const covers = (start, end = start) => start - slack <= time && time <= end + slack;
    return {
      scenes: scenes.filter((scene) => scene.start <= time && time <= scene.end),
      gaps: gaps.filter((gap) => covers(gap.start, gap.end)),
      janks: janks.filter((jank) => covers(jank.time)),
      events: [...stalls, ...marks].filter((event) => covers(event.time, event.end)),
    };
  }
}
