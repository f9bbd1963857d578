// One session, live or stored, with what can be done to it.

import { attempt, download, get, poll, post } from "./api.js";
import { button, el, empty } from "./dom.js";
import { isLive } from "./figures.js";
import { Recording } from "./recording.js";

const EXPORTS = [
  ["CSV", "csv", "csv"],
  ["JSON", "json", "json"],
  ["Perfetto trace", "trace", "trace.json"],
];

// Readings come about a second apart, and a line needs one beyond each edge to reach it.
const MARGIN_SECONDS = 2;

/** The query for a range of a session's timeline, with about two points for each pixel. */
export const chartQuery = (range) => ({
  start: range && range[0] - MARGIN_SECONDS,
  end: range && range[1] + MARGIN_SECONDS,
  points: Math.min(2 * innerWidth, 4000),
});

export function sessionView(root, signal, id) {
  const path = () => `sessions/${id}`;
  const [problems, failures, loading] = [el("div"), el("div"), empty("Loading…")];
  const act = (action) => attempt(failures, action).then(refresh);

  const label = el("input", {
    "aria-label": "Mark's label",
    placeholder: "What is happening?",
    maxlength: 1000,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    act(async () => {
      await post(`${path()}/marks`, { label: label.value.trim() || "mark" });
      label.value = "";
    });
  };
  const busy =
    (action) =>
    async ({ currentTarget }) => {
      currentTarget.disabled = true;
      await act(action);
      currentTarget.disabled = false;
    };
  const stop = button(
    "Stop",
    busy(() => post(`${path()}/stop`)),
    { class: "danger" },
  );
  const whileLive = el("form.buttons", { onsubmit }, label, el("button", "Mark"), stop);
  const exports = EXPORTS.map(([text, format, suffix]) =>
    button(
      text,
      busy(() => download(`${path()}/export`, { format }, `${id}.${suffix}`)),
    ),
  );
  const afterwards = el(
    "div.buttons",
    { role: "group", "aria-label": "Export" },
    el("span.faint", "Export"),
    exports,
  );
  root.append(problems, failures, loading);

  let recording;
  const refresh = poll(signal, problems, async () => {
    const range = recording?.timeline.range;
    const answers = Promise.all([get(path()), get(`${path()}/timeline`, chartQuery(range))]);
    const [session, timeline] = await answers.finally(() => loading.remove());
    if (signal.aborted) return;
    id = session.id;
    recording ??= new Recording(root, signal, {
      actions: el("div", whileLive, afterwards),
      onZoom: () => refresh(),
    });
    [whileLive.hidden, afterwards.hidden] = [!isLive(session), isLive(session)];
    recording.showSession(session);
    // A zoom meanwhile has asked for another step, and this one's data would only flicker.
    if ((range ?? null) !== recording.timeline.range) return;
    recording.showTimeline(timeline);
    recording.showStatistics(
      await get(`${path()}/statistics`, { start: range?.[0], end: range?.[1] }),
      Boolean(range),
    );
    // The timeline may have been read just before the session's last samples were stored.
    return isLive(session) || timeline.duration < session.duration;
  });
}
