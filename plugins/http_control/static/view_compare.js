// Two stored sessions.

import { get, poll } from "./api.js";
import { Comparison } from "./comparison.js";
import { el, empty } from "./dom.js";
import { chartQuery } from "./view_session.js";

export function compareView(root, signal, a, b) {
  const [problems, loading] = [el("div"), empty("Loading…")];
  root.append(problems, loading);

  let view;
  const refresh = poll(signal, problems, async () => {
    if (!view) {
      const comparison = await get("compare", { a, b }).finally(() => loading.remove());
      if (signal.aborted) return;
      const links = [a, b].map((id) => `#/sessions/${id}`);
      view = new Comparison(root, signal, { comparison, links, onZoom: () => refresh() });
    }
    const { range } = view.timeline;
    const timelines = await Promise.all(
      [a, b].map((id) => get(`sessions/${id}/timeline`, chartQuery(range))),
    );
    if (!signal.aborted && range === view.timeline.range) view.showTimelines(...timelines);
    return false;
  });
}
