// The report: the dashboard's views, on data that is in the page.

import { Comparison } from "./comparison.js";
import { Recording } from "./recording.js";
import { pageData, startShell } from "./shell.js";

const { recordings, comparison } = pageData;

const recordingView =
  ({ session, timeline, statistics }) =>
  (root, signal) => {
    const recording = new Recording(root, signal, {});
    recording.showSession(session);
    recording.showTimeline(timeline);
    recording.showStatistics(statistics, false);
  };

function comparisonView(root, signal) {
  new Comparison(root, signal, { comparison, links: ["#/a", "#/b"] }).showTimelines(
    ...recordings.map((each) => each.timeline),
  );
}

const [a, b] = recordings.map(recordingView);
if (comparison) {
  const tabs = [
    ["Comparison", "comparison"],
    ["Session A", "a"],
    ["Session B", "b"],
  ];
  startShell({ tabs, views: { comparison: comparisonView, a, b } });
} else startShell({ tabs: [["Report", "a"]], views: { a } });
