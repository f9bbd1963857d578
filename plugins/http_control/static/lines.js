// Which lines go on which chart. A chart is {key, title, unit, lines: [{label, time, value, colour}]}.

const GROUPS = {
  fps: "Frame rate",
  cpu: "CPU",
  gpu: "GPU",
  memory: "Memory",
  network: "Network",
  temperature: "Temperature",
  power: "Power",
  energy: "Energy",
  threads: "Threads",
};
const SHORT_LABELS = { fps: "From frame times", displayFps: "One-second counter" };
const PALETTE = ["line-1", "line-2", "line-3", "line-4"];

function frameChart({ frames }) {
  const line = {
    name: "frames",
    label: "Frame",
    time: frames.time,
    value: frames.frameTimeMs,
    colour: "line-1",
  };
  return { key: "frames", title: "Frame time", unit: "ms", height: 150, janks: true, lines: [line] };
}

function serverCharts({ servers, gc }) {
  return Object.entries(servers).map(([server, { ticks, pumps }]) => {
    const pauses = gc.filter((pause) => pause.server === server);
    const lines = [
      { label: "Duration", time: ticks.time, value: ticks.durationMs, colour: "line-3" },
      { name: "lateness", label: "Lateness", time: ticks.time, value: ticks.latenessMs, colour: "line-2" },
      { label: "Pump", time: pumps.time, value: pumps.durationMs, colour: "line-4" },
      {
        label: "GC",
        time: pauses.map((p) => p.time),
        value: pauses.map((p) => p.durationMs),
        colour: "muted",
        dots: true,
      },
    ];
    const title = server === "host" ? "Server ticks" : `Server ticks, ${server}`;
    return { key: `server ${server}`, title, unit: "ms", height: 110, server, lines };
  });
}

function metricCharts({ series }) {
  const charts = new Map(Object.keys(GROUPS).map((group) => [group, null]));
  for (const [name, { label, unit, group, time, value }] of Object.entries(series)) {
    const key = group in GROUPS ? group : `metric ${name}`;
    if (!charts.get(key))
      charts.set(key, { key, title: GROUPS[group] ?? label, unit, height: 84, lines: [] });
    const { lines } = charts.get(key);
    // A second's FPS is stamped with its start, and is drawn at its middle.
    const times = name === "fps" ? time.map((start) => start + 0.5) : time;
    lines.push({
      name,
      label: SHORT_LABELS[name] ?? label,
      time: times,
      value,
      colour: PALETTE[lines.length % PALETTE.length],
    });
  }
  return [...charts.values()].filter(Boolean);
}

/** The servers come right under the frames, since those two answer who stuttered. */
export function sessionCharts(timeline) {
  return [frameChart(timeline), ...serverCharts(timeline), ...metricCharts(timeline)]
    .map((chart) => ({
      ...chart,
      lines: chart.lines.filter((line) => line.value.some((value) => value != null)),
    }))
    .filter((chart) => chart.lines.length);
}

// Where a chart has one of these lines, a comparison leaves out its others.
const MAIN_LINES = [
  "frames",
  "lateness",
  "fps",
  "appCpuNormalized",
  "systemCpuNormalized",
  "gpuDevice",
  "appNetworkIn",
  "appNetworkOut",
];

/** One chart for each main line, with that line of session A and of session B. */
export function comparisonCharts(a, b) {
  const charts = new Map();
  for (const [label, timeline, colour] of [
    ["A", a, "line-1"],
    ["B", b, "line-2"],
  ]) {
    for (const { key, title, unit, height, server, lines } of sessionCharts(timeline)) {
      const main = lines.filter((line) => MAIN_LINES.includes(line.name));
      for (const line of main.length ? main : lines) {
        const id = `${key} ${line.label}`;
        const heading = server
          ? `${title}: ${line.label.toLowerCase()}`
          : key === line.name
            ? title
            : line.label;
        if (!charts.has(id)) charts.set(id, { key: id, title: heading, unit, height, lines: [] });
        charts.get(id).lines.push({ ...line, label, colour });
      }
    }
  }
  return [...charts.values()];
}
