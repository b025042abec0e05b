// An entity's versions, drawn as bars: a row for each of its relations, and for each key whose value it has been.

import { h } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { counted, period } from "./format.js";
import { icon } from "./icons.js";
import { entityHref } from "./place.js";
import { lanesOf } from "./time-axis.js";
import { instantOf } from "./zone.js";

const MOST_LANES = 8;
const MOST_ROWS_AS_VALUE = 12;
const NEVER_HELD = new Set(["retracted", "outranked"]);
const LEGEND = {
  current: "Holds",
  past: "No longer holds",
  scheduled: "Not yet",
  disputed: "Disputed",
  retracted: "Retracted",
  vacant: "Vacant",
};

export const percent = (share) => `${(share * 100).toFixed(3)}%`;

export const legend = () =>
  h(
    "ul.legend",
    Object.entries(LEGEND).map(([kind, label]) => h("li", h("i.swatch", { class: kind }), label)),
  );

/** Relations that aliases join, as listed in `sameRelations`, share a row. */
export function rowsOf(own, asValue, sameRelations, isWhole) {
  function relationOf(version) {
    const name = version.relation.normalize("NFKC").toLowerCase().split(/\s+/).join(" ").trim();
    return sameRelations.find((group) => group.includes(name))?.[0] ?? name;
  }
  function grouped(versions, keyOf) {
    const groups = Map.groupBy(
      versions.filter((version) => version.op !== "end"),
      keyOf,
    );
    return [...groups.keys()].sort().map((key) => groups.get(key));
  }
  function names(versions) {
    const spellings = new Map(versions.map(({ relation }) => [relation.toLowerCase(), relation]));
    return [...spellings.values()].join(" / ");
  }
  const keyOf = (version) => JSON.stringify([relationOf(version), version.subject.toLowerCase(), version.subject_id]);
  return [
    ...grouped(own, relationOf).map((versions) => ({ versions, label: names(versions), isWhole })),
    ...grouped(asValue, keyOf).map((versions) => ({ versions, label: `${names(versions)} of`, isValue: true })),
  ];
}

/** `hrefWith` gives this page's address with other parameters. */
export function timelineRows(rows, axis, hrefWith) {
  const leftOut = rows.filter((row) => row.isValue).slice(MOST_ROWS_AS_VALUE).length;
  return [
    rows.slice(0, rows.length - leftOut).map((row) => timelineRow(row, axis, hrefWith)),
    leftOut > 0 && h("small.muted.left-out", `and ${counted(leftOut, "more row")} in which it is the value`),
  ];
}

function timelineRow({ versions, label, isValue, isWhole }, axis, hrefWith) {
  const rivals = new Map(versions.flatMap((winner) => winner.disputed_by.map((claim) => [identity(claim), winner])));
  const bars = versions.map((version) => barOf(version, rivals.get(identity(version)), versions));
  // What held comes first, so that a rival or a retracted version never takes its lane.
  const isAside = (bar) => ["disputed", "retracted"].includes(bar.kind);
  const held = bars.filter((bar) => !isAside(bar));
  const inView = (some) => some.filter(({ from, to }) => to > axis.start && from < axis.end);
  const lanes = [
    ...lanesOf(inView(isValue ? held : [...held, ...vacancies(held, isWhole)])),
    ...lanesOf(inView(bars.filter(isAside))),
  ];
  const hidden = lanes.slice(MOST_LANES).flat().length;
  const { subject, subject_id, relation } = versions[0];
  const link = isValue
    ? { href: entityHref(subject, subject_id, { relation }), title: `${label} ${subject}` }
    : { href: hrefWith({ relation }), title: `Show only ${label}` };
  const draw = (bar) => (bar.kind === "vacant" ? drawnVacancy(bar, axis) : drawn(bar, axis, isValue));
  return h(
    ".timeline-row",
    h("a.timeline-label", link, label),
    h(
      ".lanes",
      lanes.slice(0, MOST_LANES).map((lane) => h(".lane", lane.map(draw))),
      hidden > 0 && h("small.muted", `and ${counted(hidden, "more value")}, listed below`),
    ),
  );
}

/** The times that no bar covers. Unless the history `isWhole`, older versions may cover those before the first `set`. */
function vacancies(bars, isWhole) {
  const gaps = [];
  let [last, isCertain] = [null, isWhole];
  for (const bar of [...bars.toSorted((a, b) => a.from - b.from), { from: Infinity, version: {} }]) {
    if (isCertain && last?.to < bar.from) {
      const when = period(last.version.valid_to, bar.version.valid_from);
      gaps.push({ kind: "vacant", from: last.to, to: bar.from, when });
    }
    if (!last || bar.to > last.to) last = bar;
    isCertain ||= bar.version.op === "set";
  }
  return gaps;
}

const placed = ({ from, to }, axis) => ({
  left: percent(axis.share(from)),
  width: percent(axis.share(to) - axis.share(from)),
});

function drawnVacancy(bar, axis) {
  const label = `Vacant, ${bar.when}`;
  const attributes = { role: "img", style: placed(bar, axis), title: label, "aria-label": label };
  return h(".bar.vacant", attributes, h("span", h("bdi", "Vacant")));
}

const identity = ({ source, event_id }) => JSON.stringify([source, event_id]);

/** A rival never held, and a retracted version has no end, so each is drawn for as long as it would have held. */
function barOf(version, winner, all) {
  const from = instantOf(version.valid_from);
  const endOf = ({ valid_to }) => (valid_to ? instantOf(valid_to) : Infinity);
  if (winner) return { version, kind: "disputed", from, to: endOf(winner), rival: winner };
  if (NEVER_HELD.has(version.status)) {
    const replacing = all.filter((other) => other.op === "set" && !NEVER_HELD.has(other.status));
    const later = replacing.map((other) => instantOf(other.valid_from)).filter((start) => start > from);
    const kind = version.status === "retracted" ? "retracted" : "disputed";
    return { version, kind, from, to: Math.min(endOf(version), ...later) };
  }
  return { version, kind: version.status in LEGEND ? version.status : "past", from, to: endOf(version) };
}

function drawn({ version, kind, from, to, rival }, axis, isValue) {
  const name = isValue ? version.subject : version.object;
  const isDisputed = version.disputed_by.length > 0;
  const when =
    kind === "disputed"
      ? `claimed ${period(version.valid_from)}`
      : `${period(version.valid_from, version.valid_to)}, ${version.status}`;
  const label = `${name}, ${when}${isDisputed ? ", disputed" : ""}, by ${version.source}`;
  const style = placed({ from, to }, axis);
  const onclick = () => showEvidence(version.source, version.event_id, rival && [rival]);
  const bar = h("button.bar", { type: "button", class: kind, style, title: label, "aria-label": label, onclick });
  bar.append(h("span", isDisputed && icon("alert"), h("bdi", name)));
  bar.classList.toggle("open", to === Infinity);
  bar.classList.toggle("contested", isDisputed);
  return bar;
}
