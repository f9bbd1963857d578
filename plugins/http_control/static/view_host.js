// The host: its tick, components, tasks, stalls, plugins and entities.

import { get, poll } from "./api.js";
import { badge, card, el, empty, note, show, table, tiles } from "./dom.js";
import { ABSENT, amount, clock, date, ms, number, place } from "./format.js";
import { Pager } from "./pager.js";
import { setTitle } from "./shell.js";

const PAGE = 25;
const counts = (byName) =>
  Object.entries(byName)
    .map(([name, count]) => `${name} ${number(count)}`)
    .join(", ");
const faults = (heading, key) => [
  heading,
  (plugin) => (plugin[key] ? badge(number(plugin[key]), "bad") : "0"),
  "number",
];

const COMPONENTS = [
  ["Component", ({ name }) => name],
  ["Entities", ({ entities }) => number(entities), "number"],
  ["Tasks", ({ tasks }) => number(tasks.count), "number"],
  ["Pump, P99", ({ pump }) => ms(pump?.timeMs.p99), "number"],
  ["Pumps ended by", ({ pump }) => (pump ? counts(pump.stopReasons) || ABSENT : "asyncio is off")],
];
const TASKS = [
  ["Started by", ({ origin }) => origin],
  ["Component", ({ name }) => name],
  ["Tasks", ({ count }) => number(count), "number"],
];
const STALLS = [
  ["Latest", ({ time }) => date(time), "nowrap"],
  ["Length", ({ durationMs }) => ms(durationMs), "number"],
  ["Times", ({ count }) => number(count), "number"],
  ["Component", ({ component }) => component ?? ABSENT],
  [
    "Where",
    (stall) =>
      stall.kind === "gc" ? "garbage collection" : el("span", { title: stall.file }, place(stall) || ABSENT),
  ],
];
const PLUGINS = [
  [
    "Plugin",
    ({ name, suspended }) => el("div.title", name, suspended && badge("suspended", "bad")),
    "nowrap",
  ],
  ["From", ({ origin }) => origin, "nowrap"],
  ["Hooks", ({ hooks }) => hooks.join(", "), "wide"],
  faults("Errors", "errors"),
  faults("Timeouts", "timeouts"),
  faults("Stalls", "stalls"),
  faults("Dropped", "dropped"),
];
const ENTITIES = [
  ["Id", ({ id }) => id],
  ["Class", ({ className }) => className],
  ["Component", ({ component }) => component],
];

export function hostView(root, signal) {
  setTitle("Host");
  const [problems, overview] = [el("div"), el("div.stack", empty("Loading…"))];
  const entities = entityList(signal);
  root.append(problems, overview, entities.element);

  poll(signal, problems, async () => {
    const [status, { plugins }] = await Promise.all([get("status"), get("plugins")]);
    const { tick, gc } = status;
    const components = Object.entries(status.components).map(([name, figures]) => ({ name, ...figures }));
    const tasks = components.flatMap(({ name, tasks }) =>
      Object.entries(tasks.byOrigin).map(([origin, count]) => ({ name, origin, count })),
    );
    entities.offer(Object.keys(status.components));
    show(
      overview,
      el(
        "div",
        el(
          "div.title",
          el("h1", "Host"),
          badge(status.state, status.state === "running" ? "good" : "warn"),
          !status.ready && badge("not ready for login", "warn"),
        ),
        note(
          `Project ${status.project} · up ${clock(status.uptime)} · ${number(tick.count)} ticks at ${tick.hertz} Hz · the figures are of recent ticks`,
        ),
      ),
      tiles([
        ["Tick, P50", ms(tick.durationMs.p50)],
        ["Tick, P99", ms(tick.durationMs.p99)],
        ["Lateness, P99", ms(tick.latenessMs.p99)],
        ["Lateness, max", ms(tick.latenessMs.max)],
        ["GC pause, max", ms(gc.pauseMs.max)],
        ["Memory", amount(status.rssBytes, "B")],
      ]),
      el(
        "div.columns",
        card("Components", table(COMPONENTS, components)),
        card(
          "Tasks",
          table(
            TASKS,
            tasks.sort((a, b) => b.count - a.count),
            "No task is running.",
          ),
        ),
      ),
      card(
        "Stalls",
        table(
          STALLS,
          status.stalls.toSorted((a, b) => b.time - a.time),
          "Nothing has held the tick past its stall budget.",
        ),
      ),
      card("Plugins", table(PLUGINS, plugins)),
    );
  });
}

function entityList(signal) {
  const [problems, list, total] = [el("div"), el("div"), el("span.range")];
  const pager = new Pager();
  const oninput = () => {
    pager.reset();
    refresh();
  };
  const component = el("select", { "aria-label": "Component", oninput });
  const className = el("input", {
    "aria-label": "Class",
    placeholder: "Exact class name",
    type: "search",
    oninput,
  });
  const refresh = poll(signal, problems, async () => {
    const filter = { component: component.value || null, className: className.value.trim() || null };
    const page = await get("entities", { ...filter, limit: PAGE, cursor: pager.cursor });
    show(total, number(page.total));
    const whenEmpty = filter.component || filter.className ? "No entity matches." : "No entity exists.";
    show(list, table(ENTITIES, page.entities, whenEmpty), pager.controls(page.next, refresh));
  });
  const toolbar = el("div.toolbar", el("h2", "Entities"), total, el("div.buttons", component, className));
  return {
    element: el("section.card", toolbar, problems, list),
    offer: (names) =>
      show(
        component,
        el("option", { value: "" }, "All components"),
        names.map((name) => el("option", name)),
      ),
  };
}
