// One row of the timeline: a uPlot chart with its title and a legend that shows the values at the cursor.

import { el } from "./dom.js";
import { ABSENT, clock, number, shownUnit } from "./format.js";
import { colour } from "./shell.js";
import uPlot from "./uplot/uPlot.esm.js";

const AXIS_WIDTH = 48;
const TIME_AXIS_HEIGHT = 22;
const TIME_STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30].concat(
  [1, 2, 5, 10, 15, 30, 60, 120, 360, 720, 1440, 7200].map((minutes) => minutes * 60),
);
const SNAP_PIXELS = 3;

const axis = (options) => ({
  stroke: () => colour("muted"),
  font: "11px system-ui, sans-serif",
  grid: { stroke: () => colour("grid"), width: 1 },
  ticks: { show: false },
  ...options,
});

/** What all rows share. `stack` has the range shown, and hears of the cursor and of selections. */
function sharedOptions(stack, timeAxis) {
  return {
    width: stack.width,
    legend: { show: false },
    scales: { x: { time: false, range: () => stack.shown } },
    axes: [axis({ incrs: TIME_STEPS, space: 76, ...timeAxis })],
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: true, y: false, setScale: false, dist: 4 },
      sync: { key: stack.key },
      bind: { dblclick: () => () => stack.zoom(null) },
    },
  };
}

function stackHooks(stack) {
  return {
    ready: [
      (plot) => {
        const follow = ({ offsetX }) => stack.pointAt(plot.posToVal(offsetX, "x"));
        Object.assign(plot.over, {
          onpointermove: follow,
          onpointerdown: follow,
          onmouseleave: () => stack.pointAt(null),
        });
      },
    ],
    setSelect: [
      (plot) => {
        const { left, width } = plot.select;
        plot.setSelect({ width: 0, height: 0 }, false);
        if (width > 0 && plot.cursor.event)
          stack.zoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
      },
    ],
  };
}

class Row {
  resize(width, height = this.plot.height) {
    if (width !== this.plot.width || height !== this.plot.height) this.plot.setSize({ width, height });
  }

  showRange([min, max]) {
    this.plot.setScale("x", { min, max });
  }

  showCursor(time) {
    this.plot.setCursor({ left: time == null ? -10 : this.plot.valToPos(time, "x"), top: 1 }, false);
  }

  destroy() {
    this.plot.destroy();
    this.element.remove();
  }
}

/** The time axis, with the scenes and marks under it. */
export class Lane extends Row {
  element = el("div.lane");

  constructor(stack) {
    super();
    const values = (plot, times, index, space, step) =>
      times.map((time) => clock(time, Math.max(0, Math.ceil(-Math.log10(step)))));
    const options = sharedOptions(stack, {
      side: 0,
      size: TIME_AXIS_HEIGHT,
      gap: 2,
      values,
      grid: { show: false },
    });
    const hooks = { ...stackHooks(stack), draw: [(plot) => stack.overlays.paintLane(plot)] };
    const own = { height: TIME_AXIS_HEIGHT + 2, padding: [0, 16, 0, AXIS_WIDTH], series: [{}, {}], hooks };
    options.axes.push({ show: false });
    this.plot = new uPlot({ ...options, ...own }, [[], []], this.element);
  }

  fit(width, laneHeight) {
    this.resize(width, TIME_AXIS_HEIGHT + 2 + laneHeight);
  }
}

export class Chart extends Row {
  #lines;
  #values;

  constructor(stack, spec) {
    super();
    this.labels = spec.lines.map((line) => line.label);
    [this.divisor, this.unit] = shownUnit(spec.unit);
    this.#values = spec.lines.map(() => el("span.value", ABSENT));
    const legend = spec.lines.map((line, index) => {
      const onclick = ({ currentTarget: key }) => {
        const show = key.ariaPressed !== "true";
        key.ariaPressed = show;
        this.plot.setSeries(index + 1, { show });
      };
      const swatch = el(`span.swatch.${line.colour}`);
      return el(
        "button.key",
        { type: "button", "aria-pressed": "true", onclick },
        swatch,
        line.label,
        this.#values[index],
      );
    });
    const title = el("h3", spec.title, " ", el("span.unit", this.unit));
    this.element = el("figure.chart", el("figcaption", title, legend));

    const options = sharedOptions(stack, { size: 0, values: () => [] });
    options.axes.push(
      axis({ size: AXIS_WIDTH, space: 24, gap: 4, values: (plot, values) => values.map(number) }),
    );
    options.scales.y = {
      range: (plot, min, max) =>
        spec.unit === "°C" && max != null ? [min - 1, max + 1] : [0, (max || 1) * 1.12],
    };
    const series = spec.lines.map((line) => {
      const stroke = () => colour(line.colour);
      const points = { size: 4, fill: stroke, space: 24, ...(line.dots && { show: true }) };
      // Lines wider than a pixel take a canvas far longer to draw when they are dense.
      return {
        stroke,
        width: line.time.length > 500 ? 1 : 1.5,
        points,
        ...(line.dots && { paths: () => null }),
      };
    });
    const hooks = {
      ...stackHooks(stack),
      drawAxes: [(plot) => stack.overlays.paintBehind(plot, spec)],
      draw: [(plot) => spec.janks && stack.overlays.paintJanks(plot)],
    };
    const own = { height: spec.height, padding: [6, 16, 6, 0], series: [{}, ...series], hooks };
    this.plot = new uPlot({ ...options, ...own }, [[], ...series.map(() => [])], this.element);
  }

  setLines(lines) {
    this.#lines = this.labels.map(
      (label) => lines.find((line) => line.label === label) ?? { time: [], value: [] },
    );
    const scaled = (value) => (value == null ? null : value / this.divisor);
    this.plot.setData(uPlot.join(this.#lines.map((line) => [line.time, line.value.map(scaled)])));
  }

  showCursor(time) {
    super.showCursor(time);
    const { min, max } = this.plot.scales.x;
    const slack = ((max - min) / this.plot.width) * SNAP_PIXELS;
    this.#lines.forEach((line, index) => {
      const value = time == null ? null : valueAt(line, time, slack);
      this.#values[index].textContent = value == null ? ABSENT : number(value / this.divisor);
    });
  }
}

/** The highest value under the cursor, since a spike is narrower than a pixel; else the nearest one. */
function valueAt({ time: times, value: values, dots }, time, slack) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time - slack) low = middle + 1;
    else high = middle;
  }
  let highest = null;
  for (let index = low; times[index] <= time + slack; index++) {
    if (values[index] != null && (highest == null || values[index] > highest)) highest = values[index];
  }
  if (highest != null || dots || values[low - 1] == null || values[low] == null) return highest;
  return values[time - times[low - 1] < times[low] - time ? low - 1 : low];
}
