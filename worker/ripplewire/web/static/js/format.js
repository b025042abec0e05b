// Numbers and dates as people read them. Instants are shown in the console's zone, by name; dates as they were written.

import { instantOf, timeZone } from "./zone.js";

const DATE = { year: "numeric", month: "short", day: "numeric" };
const INSTANT = { ...DATE, hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" };
const BY_LENGTH = { 4: { year: "numeric" }, 7: { year: "numeric", month: "short" }, 10: DATE };
const formatters = new Map();
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

export const number = (value) => (value == null ? "–" : value.toLocaleString());
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
/** A message that opens with a field's name keeps its spelling. */
export const sentence = (text) => (/^[\w.]+: /.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1));

/** `options` are those of `Intl.DateTimeFormat`, which is slow to make. */
export function inZone(instant, options) {
  const key = JSON.stringify(options);
  if (!formatters.has(key)) formatters.set(key, new Intl.DateTimeFormat(undefined, { ...options, timeZone }));
  return formatters.get(key).format(instant);
}

export function moment(text) {
  const instant = instantOf(text);
  return Number.isNaN(instant) ? text : inZone(instant, BY_LENGTH[text.length] ?? INSTANT);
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
  return seconds < 30 * 86400 ? `${duration(seconds)} ago` : inZone(Date.parse(text), DATE);
}
