// The evidence for a fact: the event as the ledger holds it.

import { get } from "./api.js";
import { button, writing } from "./controls.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { retractEvent, statement } from "./editing.js";
import { number, period } from "./format.js";
import { badge, definitions, externalLink, notice, quotation, when } from "./parts.js";
import { entityHref, href } from "./place.js";
import { ruleText } from "./rule-wording.js";
import { region } from "./states.js";

const OPS = {
  set: "Sets the value",
  add: "Adds a value",
  end: "Ends",
  retract: "Retracts an edit",
  alias: "Joins two names",
  rule: "Makes a rule",
  erased: "Was erased",
};

/** `fate` is what the caller knows of it since: the fields of a version, or of an edit in the feed. */
export function showEvidence(source, id, fate = {}) {
  const body = h(".stack");
  openDialog("Evidence", body);
  region(
    body,
    null,
    () => get("v1/event", { source, id }),
    (event) => evidence(event, fate),
  );
}

export const evidenceLink = (source, id, label = source, fate = {}) =>
  h(
    "button.link",
    { type: "button", title: "Show the evidence", onclick: () => showEvidence(source, id, fate) },
    label,
  );

export const claims = (disputedBy) =>
  disputedBy.map((claim, index) => [
    index > 0 && "; ",
    evidenceLink(claim.source, claim.event_id),
    " says ",
    claim.ends ? "that it has ended" : h("strong", claim.object),
  ]);

function summary(event) {
  if (event.op === "retract") return h("p.statement", `Retraction of ${event.target.source}/${event.target.id}`);
  if (event.op === "rule") return h("p.statement", ruleText(event));
  if (event.op === "erased") return h("p.statement", "Its content was erased");
  if (event.op !== "alias") return statement({ ...event, object: event.object ?? event.object_id ?? "every value" });
  return statement({ ...event, subject: event.subject ?? event.relation, relation: "is the same as" });
}

function evidence(event, fate) {
  const cite = (other) => other && evidenceLink(other.source, other.id, `${other.source}/${other.id}`);
  const hasTimeline = ["set", "add", "end"].includes(event.op);
  return [
    summary(event),
    fate.disputed_by?.length > 0 && notice("contested", "Disputed: ", claims(fate.disputed_by)),
    fate.no_effect && notice("warn", `It has no effect: ${fate.reason}.`),
    event.text && quotation(event.text),
    definitions({
      Edit: [OPS[event.op], " ", fate.status && fate.status !== "applied" && badge(fate.status)],
      [event.op === "end" ? "Ended" : "Stated as true"]: event.valid_from && period(event.valid_from, event.valid_to),
      Target: cite(event.target),
      "Closed by": cite(fate.superseded_by),
      "Retracted by": cite(fate.retracted_by),
      "Outranked by": cite(fate.outranked_by),
      Source: event.source,
      Page: event.url && externalLink(event.url),
      Reported: when(event.time),
      Recorded: [when(event.recorded_at), h("span.muted", ` at position ${number(event.position)}`)],
      "Sent with key": event.sent_by,
      "Event id": h("code", event.id),
      "Subject id": event.subject_id && h("code", event.subject_id),
      "Value id": event.object_id && h("code", event.object_id),
      Meta: event.meta != null && h("pre", JSON.stringify(event.meta, null, 2)),
    }),
    impact(event),
    h(
      "footer",
      fate.status !== "retracted" &&
        writing(button("Retract…", () => retractEvent(event.source, event.id, summary(event)), "risky")),
      hasTimeline &&
        h(
          "a.button",
          { href: entityHref(event.subject, event.subject_id, { relation: event.relation }) },
          "Open the timeline",
        ),
    ),
  ];
}

/** The answers that the event made stale, looked up only when the user asks. */
function impact({ source, id }) {
  const list = h("div");
  const item = (address, question, outcome) =>
    h("li", h("a.name", { href: address }, question), h("p.detail", outcome));
  function draw({ answers, changes, next }) {
    const items = [
      ...changes.map((change) =>
        item(
          href("watches", { id: change.watch_id }),
          change.question,
          `Watch: ${change.old ?? change.old_status} → ${change.new ?? change.new_status}`,
        ),
      ),
      ...answers.map((answer) =>
        item(href("ask", { id: answer.id }), answer.question, `Was answered: ${answer.answer ?? answer.status}`),
      ),
    ];
    const rest = next && h("p.muted", "There may be more; ", h("code", "ripplewire impact"), " lists them all.");
    return items.length || next ? [h("ul.impact", items), rest] : h("p.muted", "It made no stored answer stale.");
  }
  const ontoggle = () => list.firstChild || region(list, null, () => get("v1/impact", { source, id, limit: 20 }), draw);
  return h("details.more", { ontoggle }, h("summary", "Answers that it made stale"), list);
}
