// The evidence for a fact: the event as the ledger holds it.

import { get } from "./api.js";
import { button, writing } from "./controls.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { restoreEvent, retractEvent, statement } from "./editing.js";
import { number, period } from "./format.js";
import { holdsNow } from "./outcomes.js";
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

/** All of it is read afresh, except `rivals`: the claims that won over it, which only their own versions list. */
export function showEvidence(source, id, rivals) {
  const body = h(".stack");
  openDialog("Evidence", body);
  region(
    body,
    null,
    () => get("v1/evidence", { source, id }),
    (reply) => evidence(reply, rivals ?? reply.edit.disputed_by),
  );
}

export const evidenceLink = (source, id, label = source) =>
  h("button.link", { type: "button", title: "Show the evidence", onclick: () => showEvidence(source, id) }, label);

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

function evidence({ edit, version, retractions, holding }, rivals) {
  const { event, target, status } = edit;
  const fate = target ? null : version;
  const isRetracted = retractions.length > 0;
  const cite = (other) => other && evidenceLink(other.source, other.id, `${other.source}/${other.id}`);
  const hasTimeline = ["set", "add", "end"].includes(event.op);
  return [
    summary(event),
    target && summary(target),
    isRetracted && notice("warn", "This edit is retracted: it counts as never made."),
    rivals.length > 0 && notice("contested", "Disputed: ", claims(rivals)),
    edit.no_effect && notice("warn", `It has no effect: ${edit.reason}.`),
    event.text && quotation(event.text),
    definitions({
      Edit: [OPS[event.op], " ", status !== "applied" && badge(status)],
      [event.op === "end" ? "Ended" : "Stated as true"]: event.valid_from && period(event.valid_from, event.valid_to),
      Target: cite(event.target),
      "Closed by": cite(fate?.superseded_by),
      "Retracted by":
        isRetracted && retractions.map((one) => h("p", cite(one), one.text && [": ", h("bdi", one.text)])),
      "Outranked by": cite(fate?.outranked_by),
      Today: holding && holdsNow(edit, holding),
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
      writing(reversal(event, isRetracted, target)),
      hasTimeline &&
        h(
          "a.button",
          { href: entityHref(event.subject, event.subject_id, { relation: event.relation }) },
          "Open the timeline",
        ),
    ),
  ];
}

function reversal(event, isRetracted, target) {
  if (isRetracted) return button("Restore…", () => restoreEvent(event.source, event.id, summary(event)));
  if (!target) return button("Retract…", () => retractEvent(event.source, event.id, summary(event)), "risky");
  const { source, id } = event.target;
  return button("Take it back…", () => restoreEvent(source, id, summary(target)));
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
