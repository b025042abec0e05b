// The arithmetic of a timeline: its span, its ticks, and the lanes that keep bars from covering each other.

import { inZone } from "./format.js";
import { fromWall, offsetAt, wallText } from "./zone.js";

const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
const YEAR = 365.25 * DAY;
const MOST_TICKS = 7;
const CLOCK_STEPS = [1e3, 5e3, 15e3, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR];
const MONTH_STEPS = [1, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 12000, 24000];

export const ZOOMS = new Map([
  ["decade", 10 * YEAR],
  ["year", YEAR],
  ["month", 30 * DAY],
  ["day", DAY],
  ["hour", HOUR],
]);

/** Covers the instants and `now`, with room after them for what still holds. In milliseconds. */
export function axisFor(instants, now) {
  // Sources write "for ever" as the year 9999, which would squeeze all else into a sliver.
  const near = [now, ...instants.filter((instant) => instant < now + 100 * YEAR)];
  const [first, last] = [Math.min(...near), Math.max(...near)];
  const length = Math.max(last - first, 10e3);
  const [start, end] = [first - length * 0.02, first + length * 1.2];
  const share = (instant) => Math.min(1, Math.max(0, (instant - start) / (end - start)));
  return { start, end, share, ticks: ticksBetween(start, end).filter(({ at }) => share(at) < 0.98) };
}

/** They fall on round times of the zone's clocks. */
function ticksBetween(first, last) {
  const [start, end] = [first, last].map((instant) => instant + offsetAt(instant));
  const least = (end - start) / MOST_TICKS;
  const label = (options) => (wall) => ({ at: fromWall(wall), label: inZone(fromWall(wall), options) });
  if (least <= 12 * HOUR) {
    const step = CLOCK_STEPS.find((size) => size >= least);
    const weekday = step >= 6 * HOUR ? "short" : undefined;
    const second = step < MINUTE ? "2-digit" : undefined;
    return multiples(start, end, step).map(
      label({ weekday, hour: "2-digit", minute: "2-digit", second, hourCycle: "h23" }),
    );
  }
  if (least <= 14 * DAY) {
    return multiples(start, end, Math.ceil(least / DAY) * DAY).map(label({ month: "short", day: "numeric" }));
  }
  const step = MONTH_STEPS.find((months) => (months * YEAR) / 12 >= least) ?? MONTH_STEPS.at(-1);
  const monthOf = (at) => new Date(at).getUTCFullYear() * 12 + new Date(at).getUTCMonth();
  return multiples(monthOf(start) + 1, monthOf(end), step)
    .map((month) => new Date(0).setUTCFullYear(Math.floor(month / 12), month % 12))
    .map(label({ year: "numeric", month: step < 12 ? "short" : undefined }));
}

function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** The instant as the shortest date that still tells it from its neighbours on this axis. */
export function dateOn(axis, instant) {
  const text = wallText(instant);
  return axis.end - axis.start > 100 * DAY ? text.slice(0, 10) : text;
}

/** Puts each bar, which has a `from` and a `to`, in the first lane that is free. */
export function lanesOf(bars) {
  const lanes = [];
  for (const bar of bars.toSorted((a, b) => a.from - b.from || a.to - b.to)) {
    const lane = lanes.find((taken) => taken.at(-1).to <= bar.from);
    if (lane) lane.push(bar);
    else lanes.push([bar]);
  }
  return lanes;
}
