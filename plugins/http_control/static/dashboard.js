// The dashboard's entry point.

import { banner, keepToken } from "./api.js";
import { pageData, startShell } from "./shell.js";
import { compareView } from "./view_compare.js";
import { hostView } from "./view_host.js";
import { sessionView } from "./view_session.js";
import { sessionsView } from "./view_sessions.js";

if (pageData.token) keepToken(pageData.token);
// The token leaves the address bar, and a recording in progress opens at once.
const fragment = location.hash || (pageData.live?.length === 1 ? `#/sessions/${pageData.live[0].id}` : "");
history.replaceState(null, "", location.pathname + fragment);

startShell({
  banner,
  tabs: [
    ["Sessions", "sessions"],
    ["Host", "host"],
  ],
  views: {
    sessions: (root, signal, id) => (id ? sessionView(root, signal, id) : sessionsView(root, signal)),
    compare: compareView,
    host: hostView,
  },
});
