// The cards of an entity's page.

import { instantShown } from "./clocks.js";
import { button, tabs } from "./controls.js";
import { h } from "./dom.js";
import { endFact, retractEvent, statement } from "./editing.js";
import { claims, evidenceLink } from "./evidence.js";
import { counted, moment, period, sentence } from "./format.js";
import { badge, card, entityLink, nothing, notice, table, when } from "./parts.js";
import { ZOOMS } from "./time-axis.js";
import { legend, percent, timelineRows } from "./timeline.js";

const VALUES_SHOWN = 25;

export function timelineCard(rows, axis, clocks, { zoom, hrefWith, remark }) {
  const left = (instant) => ({ left: percent(axis.share(instant)) });
  const shown = clocks.at || clocks.known_at;
  const marks = h(
    ".timeline-marks",
    { "aria-hidden": "true" },
    axis.ticks.map(({ at, label }) => h(".tick", { style: left(at) }, h("span", label))),
    h(".cursor", { style: left(instantShown(clocks)) }, h("span", shown ? moment(shown) : "Now")),
  );
  const zooms = [undefined, ...ZOOMS.keys()].map((one) => [
    sentence(one ?? "all"),
    hrefWith({ zoom: one }),
    one === zoom,
  ]);
  const aside = h(".timeline-tools", legend(), tabs("Span of the timeline", zooms));
  return card(
    "Timeline",
    aside,
    h(".timeline", marks, timelineRows(rows, axis, hrefWith)),
    remark && h("p.card-note", remark),
  );
}

export function factsCard({ facts, vacant }, clocks) {
  const isPresent = !clocks.at && !clocks.known_at;
  const row = (relation, ...content) => h("li.fact", h("span.relation", relation), content);
  const held = [...Map.groupBy(facts, (fact) => fact.relation)].map(([relation, values]) => [
    values.slice(0, VALUES_SHOWN).map((fact) => row(relation, factValue(fact, clocks), isPresent && factActions(fact))),
    values.length > VALUES_SHOWN &&
      row(relation, nothing(`and ${counted(values.length - VALUES_SHOWN, "more value")}`)),
  ]);
  const ended = vacant.map((relation) =>
    row(relation, h("div", badge("vacant"), h("span.muted", " Every value has ended"))),
  );
  const title = isPresent ? "Holds now" : `Held at ${moment(clocks.at || clocks.known_at)}`;
  return card(
    title,
    null,
    held.length + ended.length ? h("ul.rows", held, ended) : h("p.card-note", "Nothing is known for this time."),
  );
}

const factValue = (fact, clocks) =>
  h(
    "div",
    entityLink(fact.object, fact.object_id, clocks),
    h(
      "p.detail",
      period(fact.valid_from, fact.valid_to),
      " · ",
      evidenceLink(fact.source, fact.event_id),
      fact.inverse_of && [" · inverse of ", h("bdi", fact.inverse_of)],
    ),
    fact.disputed_by.length > 0 && h("p.detail", badge("disputed"), " ", claims(fact.disputed_by)),
  );

function factActions(fact) {
  const action = (verb, run) =>
    button(verb, run, "small", { "aria-label": `${verb} ${fact.relation}: ${fact.object}` });
  return h(
    ".actions.writes",
    action("End", () => endFact(fact)),
    action("Retract", () => retractEvent(fact.source, fact.event_id, statement(fact))),
  );
}

export function mentionsCard({ facts, versions, partial }, clocks) {
  const time = clocks.at || clocks.known_at;
  const rows = facts.map((fact) =>
    h("li.mention", entityLink(fact.subject, fact.subject_id, clocks), h("span.relation", fact.relation)),
  );
  const remark = partial && h("p.card-note", "There are too many to list. “Its edits” has the rest.");
  const none = !rows.length && !partial && h("p.card-note", time ? "Nothing at this time." : "Nothing at present.");
  const title = time ? `Value of, at ${moment(time)}` : "Is the value of";
  return (versions.length > 0 || rows.length > 0) && card(title, null, h("ul.rows", rows), none, remark);
}

export function historyCard(versions, more) {
  const rows = versions.map((version) => [
    h("span.relation", version.relation),
    h(
      "span.value",
      { class: version.status },
      version.op === "end" && nothing("end of "),
      version.object ?? nothing("every value"),
    ),
    ["retracted", "outranked"].includes(version.status) || version.op === "end"
      ? period(version.valid_from)
      : period(version.valid_from, version.valid_to),
    [version.status !== "applied" && badge(version.status), " ", version.disputed_by.length > 0 && badge("disputed")],
    evidenceLink(version.source, version.event_id),
    when(version.recorded_at),
  ]);
  return card(
    "Every version",
    null,
    table(["Relation", "Value", "True", "Status", "Source", "Recorded"], rows),
    more && h(".list-footer", more),
  );
}

export function unresolvedNotice(events) {
  const item = (event) =>
    h(
      "li",
      `${event.relation}: ${event.object ?? event.object_id ?? "ended"}, from `,
      evidenceLink(event.source, event.id),
    );
  const about =
    "These edits give only a name that fits several ids, so they apply to none. Publish them again with a subject id.";
  return events.length > 0 && notice("warn", about, h("ul", events.map(item)));
}
