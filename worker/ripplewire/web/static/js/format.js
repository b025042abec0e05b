// Numbers and dates as people read them. Instants are shown in the browser's time zone; dates as they were written.

const formatter = (options) => new Intl.DateTimeFormat(undefined, options);
const DATE = { year: "numeric", month: "short", day: "numeric" };
const BY_LENGTH = {
  4: { format: (date) => String(date.getUTCFullYear()) },
  7: formatter({ year: "numeric", month: "short", timeZone: "UTC" }),
  10: formatter({ ...DATE, timeZone: "UTC" }),
};
const INSTANT = formatter({ ...DATE, hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

export const number = (value) => (value == null ? "–" : value.toLocaleString());
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function moment(text) {
  const date = new Date(text);
  return Number.isNaN(date.getTime()) ? text : (BY_LENGTH[text.length] ?? INSTANT).format(date);
}

export function period(from, to) {
  if (from === to) return `never; claimed from ${moment(from)}`;
  return to ? `${moment(from)} – ${moment(to)}` : `from ${moment(from)}`;
}

export function duration(seconds) {
  const [size, unit] = UNITS.find(([size]) => seconds >= size) ?? UNITS.at(-1);
  return `${Math.floor(seconds / size)} ${unit}`;
}

export function ago(text) {
  const seconds = (Date.now() - Date.parse(text)) / 1000;
  if (seconds < 60) return "just now";
  return seconds < 30 * 86400 ? `${duration(seconds)} ago` : formatter(DATE).format(new Date(text));
}
