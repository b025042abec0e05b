// Edits over time, as columns stacked by source.

import { h } from "./dom.js";
import { counted, inZone, moment, number } from "./format.js";
import { instantOf } from "./zone.js";
import { href } from "./place.js";

const LABELS = 6;
const COMPACT = new Intl.NumberFormat(undefined, { notation: "compact" });

export function editsChart({ starts, period_hours, series }) {
  const totals = starts.map((_, index) => sum(series.map(({ events }) => events[index])));
  const top = roundedUp(Math.max(...totals));
  const labelled =
    period_hours < 6 ? { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } : { month: "short", day: "numeric" };
  const every = Math.ceil(starts.length / LABELS);
  const nameOf = (source) => source ?? "other sources";
  const colour = (source, order) => ({ "--series": `var(--series-${source === null ? "rest" : order})` });

  function column(start, index) {
    const parts = series
      .filter(({ events }) => events[index])
      .map(({ source, events }) => `${nameOf(source)}: ${number(events[index])}`);
    return h(
      ".column",
      { title: [moment(start), ...parts].join("\n") },
      series.map(
        ({ source, events }, order) =>
          events[index] > 0 &&
          h("i", { style: { ...colour(source, order), height: `${(events[index] / top) * 100}%` } }),
      ),
      index % every === Math.floor(every / 2) && h("span", inZone(instantOf(start), labelled)),
    );
  }

  const summary = `${counted(sum(totals), "edit")}, at most ${number(Math.max(...totals))} in ${counted(period_hours, "hour")}`;
  const entry = ({ source, events }, order) =>
    h(
      "li",
      h("i.swatch", { style: colour(source, order) }),
      source === null ? nameOf(source) : h("a.name", { href: href("edits", { source }) }, source),
      h("span.muted", number(sum(events))),
    );
  return h(
    ".chart",
    h(
      ".plot",
      { role: "img", "aria-label": summary },
      h(
        ".scale",
        [top, top / 2, 0].map((value) => h("span", COMPACT.format(value))),
      ),
      h(".columns", starts.map(column)),
    ),
    h("ul.legend", series.map(entry)),
  );
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** A round number whose half is whole. */
function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1.2, 1.6, 2, 3, 4, 6, 8, 10].map((times) => times * unit).find((top) => top >= value && top % 2 === 0);
}
