// The rules in force, and forms that make them.

import { ApiError, get } from "../api.js";
import { button, choice, field, textInput, writing } from "../controls.js";
import { openForm } from "../dialog.js";
import { h } from "../dom.js";
import { publisher, retractEvent } from "../editing.js";
import { evidenceLink } from "../evidence.js";
import { repeat } from "../pacing.js";
import { card, pageHeader, since, table } from "../parts.js";
import { ruleSays, ruleSubject, ruleText } from "../rule-wording.js";
import { listen } from "../signals.js";
import { empty, region } from "../states.js";
import { findIn, suggesting } from "../suggest.js";

const VALUES = [
  ["", "As each edit says"],
  ["one", "One: a new value always replaces the old"],
  ["many", "Many: a new value never replaces another"],
];
const submitRule = () => publisher((fields) => ({ op: "rule", ...fields }));

export function rulesPage(_, signal) {
  const body = h(".stack");
  const refresh = region(body, signal, (cancel) => get("v1/rules", {}, cancel).then(({ rules }) => rules), draw);
  listen("edited", refresh, signal);
  repeat(refresh, 5000, signal);
  const actions = [button("Rule for a relation", ruleRelation), button("Rank a source", rankSource)].map(writing);
  return [pageHeader("Rules", "How edits apply. A rule covers all times, and can be retracted.", actions), body];
}

function draw(rules) {
  if (!rules.length) {
    const about = "Each edit does as it says, on its own subject, and all sources are equal.";
    return h("section.card", empty("book", "No rules yet", about));
  }
  const [relations, sources] = [rules.filter((rule) => rule.relation), rules.filter((rule) => rule.for_source)];
  const ranks = "A source cannot replace or end what a higher-ranked one holds. Those not listed have rank 0.";
  return [
    relations.length > 0 && card("Relations", null, listed(["Relation", "Rule"], relations, ruleSays)),
    sources.length > 0 &&
      card(
        "Sources",
        null,
        listed(["Source", "Rank"], sources, (rule) => String(rule.rank)),
        h("p.card-note", ranks),
      ),
  ];
}

function listed(headings, rules, says) {
  const retract = (rule) => () => retractEvent(rule.source, rule.event_id, h("p.statement", ruleText(rule)));
  const rows = rules.map((rule) => [
    h("strong", h("bdi", ruleSubject(rule))),
    says(rule),
    evidenceLink(rule.source, rule.event_id),
    since(rule.time),
    writing(button("Retract", retract(rule), "small", { "aria-label": `Retract: ${ruleText(rule)}` })),
  ]);
  return table([...headings, "Made by", "Made", h("span.spoken", "Actions")], rows);
}

function ruleRelation() {
  const relation = (name, more) => suggesting(textInput(name, more), findIn("relations"));
  const publish = submitRule();
  function submit(fields) {
    if (fields.values || fields.inverse) return publish(fields);
    throw new ApiError("choose its values, or give an inverse", 400, { field: "values" });
  }
  openForm(
    { title: "Rule for a relation", verb: "Make rule", submit },
    field("Relation", relation("relation", { required: true, placeholder: "board member" })),
    field("Values", choice({ name: "values" }, VALUES)),
    field(
      "Inverse (optional)",
      relation("inverse", { placeholder: "sits on the board of" }),
      "Its name the other way round. For one such as spouse, repeat the relation.",
    ),
  );
}

function rankSource() {
  const rank = textInput("rank", { required: true, type: "number", step: 1, min: -1e6, max: 1e6, placeholder: "10" });
  openForm(
    { title: "Rank a source", verb: "Make rule", submit: submitRule() },
    field("Source", suggesting(textInput("for_source", { required: true, placeholder: "wire" }), findIn("sources"))),
    field("Rank", rank, "Edits made here have the source “console”. Rank that too, if they are to win."),
  );
}
