// Requests to the host, and the banner that says when it cannot be reached.

import { el, notice, show } from "./dom.js";

const ANSWER_WITHIN_MS = 40_000;
const MIN_REST_MS = 1000;
const DISCONNECTED =
  "Disconnected: the host does not answer. What is shown may be out of date. Trying again…";
const SIGNED_OUT = "Signed out: the host has restarted, or the token is wrong. Open the URL that it printed.";

export const banner = el("div.banner");

export class ApiError extends Error {
  /** `status` is 0 when there was no answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
    this.inBanner = status === 0 || status === 401;
  }
}

/** Unlike a cookie, local storage belongs to this port alone. */
export const keepToken = (token) => localStorage.setItem("token", token);

async function request(path, { method = "GET", query = {}, body, as = "json" }) {
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  let response, content;
  try {
    response = await fetch(`api/${path}?${parameters}`, {
      method,
      headers: { Authorization: `Bearer ${localStorage.getItem("token")}` },
      body: body && JSON.stringify(body),
      signal: as === "json" ? AbortSignal.timeout(ANSWER_WITHIN_MS) : null,
    });
    content = await response[response.ok ? as : "json"]();
  } catch {
    show(banner, notice("bad", DISCONNECTED));
    throw new ApiError("The host does not answer.", 0);
  }
  show(banner, response.status === 401 && notice("bad", SIGNED_OUT));
  if (!response.ok) throw new ApiError(content.error, response.status);
  return content;
}

export const get = (path, query) => request(path, { query });
export const post = (path, body) => request(path, { method: "POST", body });

export async function download(path, query, name) {
  const href = URL.createObjectURL(await request(path, { query, as: "blob" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Do what the user asked for, and show in `problems` why it failed. */
export async function attempt(problems, action) {
  try {
    await action();
    show(problems);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    show(problems, notice("bad", error.message));
  }
}

/**
 * Call `step` again and again, until the signal aborts. Returns a function that asks for a step at once.
 *
 * Each step waits for the one before and rests in proportion to its cost, so a slow or hidden tab asks for
 * less. After a step that returns false, or a refusal that will not change, it only runs on request.
 */
export function poll(signal, problems, step) {
  let wake;
  let asked = false;
  const again = () => {
    asked = true;
    wake?.();
  };
  signal.addEventListener("abort", again);
  document.addEventListener("visibilitychange", () => document.hidden || again(), { signal });
  (async () => {
    while (!signal.aborted) {
      const began = performance.now();
      let goOn;
      asked = false;
      try {
        goOn = (await step()) !== false;
        show(problems);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        goOn = error.status === 0 || error.status >= 500;
        show(problems, !error.inBanner && notice("bad", error.message));
      }
      if (asked) continue;
      const rest = Math.min(Math.max(MIN_REST_MS, 4 * (performance.now() - began)), 10_000);
      let timer;
      await new Promise((resolve) => {
        wake = resolve;
        if (goOn && !document.hidden) timer = setTimeout(resolve, rest);
      });
      clearTimeout(timer);
    }
  })();
  return again;
}
