// How an answer changed, and the event behind it.

import { h } from "./dom.js";
import { evidenceLink } from "./evidence.js";
import { nothing, transition, when } from "./parts.js";

/** For a watch's change, or a stale answer. With no new status, only asking again can give the new answer. */
export function oldToNew(change) {
  const side = (text, status) => (text == null ? nothing(status ?? "ask again") : h("bdi", text));
  return h("p.watch-answer", transition(side(change.old, change.old_status), side(change.new, change.new_status)));
}

export const whenAndWhy = (revision, lead) =>
  h("p.detail", revision.stale_from && [lead, when(revision.stale_from), " · "], cause(revision, "by a date of "));

export function cause({ trigger, cause: event }, dated = "a date was reached: ") {
  if (!event) return trigger === "date" ? "time alone changes it" : "answered again";
  const object = event.object ?? event.object_id;
  const key = [event.subject ?? event.subject_id, event.relation].filter(Boolean).join(" · ");
  const described = { retract: "a retraction", rule: "a rule", alias: `${key} = ${object}`, end: `${key} ended` };
  const what = described[event.op] ?? `${key} → ${object}`;
  return [trigger === "date" ? dated : "caused by ", evidenceLink(event.source, event.id, what)];
}
