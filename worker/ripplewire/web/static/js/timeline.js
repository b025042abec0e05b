// An entity's versions, drawn as bars: one row for each relation.

import { h } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { counted, period } from "./format.js";
import { icon } from "./icons.js";
import { lanesOf } from "./time-axis.js";

const MOST_LANES = 8;
const NEVER_HELD = new Set(["retracted", "outranked"]);
const LEGEND = {
  current: "Holds",
  past: "No longer holds",
  scheduled: "Not yet",
  disputed: "Disputed",
  retracted: "Retracted",
};

export const percent = (share) => `${(share * 100).toFixed(3)}%`;

export const legend = () =>
  h(
    "ul.legend",
    Object.entries(LEGEND).map(([kind, label]) => h("li", h("i.swatch", { class: kind }), label)),
  );

/** `hrefWith` gives this page's address with other parameters. */
export function timelineRows(versions, axis, hrefWith) {
  const stated = versions.filter((version) => version.op !== "end");
  const rivals = new Map(stated.flatMap((winner) => winner.disputed_by.map((claim) => [identity(claim), winner])));
  const byRelation = Map.groupBy(stated, (version) => version.relation.toLowerCase());
  return [...byRelation.keys()].sort().map((key) => {
    const bars = byRelation.get(key).map((version) => barOf(version, rivals.get(identity(version)), stated));
    // What held comes first, so that a rival or a retracted version never takes its lane.
    const isAside = (bar) => ["disputed", "retracted"].includes(bar.kind);
    const inView = bars.filter(({ from, to }) => to > axis.start && from < axis.end);
    const lanes = [...lanesOf(inView.filter((bar) => !isAside(bar))), ...lanesOf(inView.filter(isAside))];
    const hidden = lanes.slice(MOST_LANES).flat().length;
    const { relation } = bars[0].version;
    return h(
      ".timeline-row",
      h("a.timeline-label", { href: hrefWith({ relation }), title: "Show only this relation" }, relation),
      h(
        ".lanes",
        lanes.slice(0, MOST_LANES).map((lane) =>
          h(
            ".lane",
            lane.map((bar) => drawn(bar, axis)),
          ),
        ),
        hidden > 0 && h("small.muted", `and ${counted(hidden, "more value")}, listed below`),
      ),
    );
  });
}

const identity = ({ source, event_id }) => JSON.stringify([source, event_id]);

/** A rival never held, and a retracted version has no end, so each is drawn for as long as it would have held. */
function barOf(version, winner, all) {
  const from = Date.parse(version.valid_from);
  const endOf = ({ valid_to }) => (valid_to ? Date.parse(valid_to) : Infinity);
  if (winner) return { version, kind: "disputed", from, to: endOf(winner), fate: { disputed_by: [winner] } };
  if (NEVER_HELD.has(version.status)) {
    const replacing = all.filter(
      (other) => other.relation === version.relation && other.op === "set" && !NEVER_HELD.has(other.status),
    );
    const later = replacing.map((other) => Date.parse(other.valid_from)).filter((start) => start > from);
    const kind = version.status === "retracted" ? "retracted" : "disputed";
    return { version, kind, from, to: Math.min(endOf(version), ...later) };
  }
  return { version, kind: version.status in LEGEND ? version.status : "past", from, to: endOf(version) };
}

function drawn({ version, kind, from, to, fate }, axis) {
  const isDisputed = version.disputed_by.length > 0;
  const when =
    kind === "disputed"
      ? `claimed ${period(version.valid_from)}`
      : `${period(version.valid_from, version.valid_to)}, ${version.status}`;
  const label = `${version.object}, ${when}${isDisputed ? ", disputed" : ""}, by ${version.source}`;
  const style = { left: percent(axis.share(from)), width: percent(axis.share(to) - axis.share(from)) };
  const onclick = () => showEvidence(version.source, version.event_id, { ...version, ...fate });
  const bar = h("button.bar", { type: "button", class: kind, style, title: label, "aria-label": label, onclick });
  bar.append(h("span", isDisputed && icon("alert"), h("bdi", version.object)));
  bar.classList.toggle("open", to === Infinity);
  bar.classList.toggle("contested", isDisputed);
  return bar;
}
