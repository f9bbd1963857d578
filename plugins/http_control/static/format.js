// Numbers, times and events as text.

export const ABSENT = "–";
const BYTE_UNITS = { B: [2 ** 20, "MiB"], "B/s": [2 ** 10, "KiB/s"] };
const CLOSED_UP = { "": "", "%": "%", "1/s": "/s", "1/min": "/min" };
const FORMATS = [0, 1, 2, 3].map(
  (digits) => new Intl.NumberFormat("en", { maximumFractionDigits: digits, signDisplay: "negative" }),
);

/** The divisor and the unit in which to show a value. */
export const shownUnit = (unit) => BYTE_UNITS[unit] ?? [1, unit];

export function number(value) {
  const size = Math.abs(value);
  return FORMATS[size >= 1000 ? 0 : size >= 10 ? 1 : size >= 0.1 ? 2 : 3].format(value);
}

export function amount(value, unit = "") {
  if (value == null) return ABSENT;
  const [divisor, name] = shownUnit(unit);
  return number(value / divisor) + (CLOSED_UP[name] ?? `\u00a0${name}`);
}

export const signed = (value, unit) => (value > 0 ? "+" : "") + amount(value, unit);
export const ms = (value) => amount(value, "ms");

/** Seconds as m:ss or h:mm:ss. */
export function clock(seconds, digits = 0) {
  const rounded = Number(Math.max(0, seconds).toFixed(digits));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

const DATES = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
export const date = (unixSeconds) => DATES.format(unixSeconds * 1000);

export const sessionName = (session) => session.name ?? session.id;
export const deviceName = (device) => device.name ?? device.id ?? "iPhone";

/** The callback and the script line of a stall, as far as they are known. */
export function place({ callback, entity, file, line }) {
  const source = file && file.split(/[\\/]/).slice(-2).join("/") + (line ? `:${line}` : "");
  return [callback, entity && `on ${entity}`, source && `at ${source}`].filter(Boolean).join(" ");
}

export function eventText(event) {
  const server = event.server === "host" ? "" : ` on ${event.server}`;
  if (event.kind === "mark") return `mark${server} “${event.label}”`;
  return [`${ms(event.durationMs)} stall${server}`, place(event)].filter(Boolean).join(", ");
}
