// The first view: start a recording, see the devices, and browse what is stored.

import { attempt, get, poll, post } from "./api.js";
import { badge, button, card, el, empty, field, note, notice, show, table } from "./dom.js";
import { figureColumns, simulatedBadge, stateBadge } from "./figures.js";
import { clock, date, deviceName, sessionName } from "./format.js";
import { Pager } from "./pager.js";
import { setTitle } from "./shell.js";

const PAGE = 20;

export function sessionsView(root, signal) {
  setTitle("Sessions");
  root.append(el("h1", "Sessions"), el("div.columns", recorder(signal)), storedSessions(signal));
}

function recorder(signal) {
  const [problems, failures, devices] = [el("div"), el("div"), el("div")];
  const scenario = el("select", { name: "scenario" });
  const onchange = () => (scenario.disabled = device.value !== "sim");
  const device = el(
    "select",
    { name: "device", onchange },
    el("option", { value: "sim" }, "Simulated iPhone"),
  );
  const start = el("button.primary", "Start recording");
  const onsubmit = async (event) => {
    event.preventDefault();
    const given = [...new FormData(form)]
      .map(([name, value]) => [name, value.trim()])
      .filter(([, value]) => value);
    const body = Object.fromEntries(
      given.map(([name, value]) => [name, name === "duration" ? Number(value) : value]),
    );
    start.disabled = true;
    await attempt(failures, async () => (location.hash = `#/sessions/${(await post("sessions", body)).id}`));
    start.disabled = false;
  };
  const form = el(
    "form.fields",
    { onsubmit },
    field("Device", device),
    field("Scenario", scenario),
    field("Name", el("input", { name: "name", placeholder: "optional", maxlength: 1000 })),
    field("App's bundle id", el("input", { name: "app", placeholder: "optional", spellcheck: "false" })),
    field(
      "Stop after, seconds",
      el("input", { name: "duration", type: "number", min: 0.1, step: "any", placeholder: "optional" }),
    ),
    start,
  );

  // Listing devices starts a process, so it is done on request rather than every second.
  const refresh = poll(signal, problems, async () => {
    show(devices, empty("Looking for devices…"));
    const found = await get("devices").finally(() => show(devices));
    show(devices, el("ul.devices", found.devices.map(deviceRow)));
    const option = (each) =>
      el("option", { value: each.id }, deviceName(each) + (each.ready ? "" : " (not ready)"));
    show(device, found.devices.filter((each) => each.id).map(option));
    show(
      scenario,
      found.scenarios.map((name) => el("option", { value: name, selected: name === "default" }, name)),
    );
    onchange();
    return false;
  });
  const toolbar = el("div.toolbar", el("h2", "Devices"), el("div.buttons", button("Refresh", refresh)));
  return [card("New recording", form, failures), el("section.card", toolbar, problems, devices)];
}

function deviceRow(device) {
  const about = [
    device.model,
    device.osVersion && `iOS ${device.osVersion}`,
    !device.simulated && device.id,
  ].filter(Boolean);
  const readiness = device.ready ? badge("ready", "good") : badge("not ready", "warn");
  return el(
    "li",
    el("div.title", el("strong", deviceName(device)), simulatedBadge(device), readiness),
    about.length > 0 && note(about.join(" · ")),
    device.needs.map((need) => note(need)),
  );
}

function storedSessions(signal) {
  const [problems, list] = [el("div"), el("div", empty("Loading…"))];
  const pager = new Pager();
  let chosen = [];
  let page;

  // Ids sort by time, so the earlier session is A.
  const compare = button("Compare", () => (location.hash = `#/compare/${chosen.toSorted().join("/")}`), {
    disabled: true,
  });
  const checkbox = (session) => {
    const onchange = ({ target }) => {
      chosen = target.checked ? [...chosen.slice(-1), session.id] : chosen.filter((id) => id !== session.id);
      render();
    };
    return el("input", {
      type: "checkbox",
      "aria-label": `Compare ${sessionName(session)}`,
      checked: chosen.includes(session.id),
      onchange,
    });
  };
  const columns = [
    [el("span.hidden", "Compare"), checkbox],
    [
      "Session",
      (session) =>
        el(
          "div.title",
          el("a", { href: `#/sessions/${session.id}` }, sessionName(session)),
          simulatedBadge(session),
        ),
    ],
    ["State", stateBadge],
    ["Device", (session) => deviceName(session.device), "nowrap wide"],
    ["Started", (session) => date(session.startedAt), "nowrap wide"],
    ["Length", (session) => clock(session.duration), "number"],
    ...figureColumns("fps", "jank", "bigJank", "stutter"),
  ];
  function render() {
    compare.disabled = chosen.length !== 2;
    show(
      list,
      table(
        columns,
        page.sessions,
        "Nothing is recorded yet. Start a recording above; the simulated iPhone needs no phone.",
      ),
      page.unreadable.map((problem) => notice("warn", problem)),
      pager.controls(page.next, refresh),
    );
  }
  const refresh = poll(signal, problems, async () => {
    page = await get("sessions", { limit: PAGE, cursor: pager.cursor });
    render();
  });
  const toolbar = el(
    "div.toolbar",
    el("h2", "Recorded"),
    el("div.buttons", el("span.faint", "Tick two sessions"), compare),
  );
  return el("section.card.whole", toolbar, problems, list);
}
