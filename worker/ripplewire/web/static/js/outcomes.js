// After a write: what really happened, and what holds now.

import { ApiError, get } from "./api.js";
import { h } from "./dom.js";
import { moment, number } from "./format.js";
import { currentPlace, entityHref } from "./place.js";
import { ruleText } from "./rule-wording.js";
import { announce } from "./signals.js";
import { toast } from "./toasts.js";
import { instantOf } from "./zone.js";

const quoted = (event) => `“${event.object ?? event.object_id}”`;
const good = (text) => ({ tone: "good", text });
const warn = (text) => ({ tone: "warn", text });

/** Tells the user what became of an event. Throws if it was refused. */
export async function report(receipt, done = "Recorded") {
  announce("counts");
  if (["rejected", "conflict"].includes(receipt.status)) throw new ApiError(receipt.reason, 400, receipt);
  announce("edited");
  if (receipt.status === "accepted")
    return toast("warn", "Accepted and safely queued, but not recorded yet. See Health for the backlog.");
  if (receipt.status === "embargoed") return toast("good", "Held until its time. The Desk page lists it.");
  return tellOutcome(receipt, receipt.status === "duplicate" ? "Already recorded" : done);
}

/** For an event that is in the ledger. `done` is the first word of the message. */
export async function tellOutcome({ source, id }, done) {
  const evidence = await get("v1/evidence", { source, id }).catch(() => null);
  if (!evidence) return toast("warn", `${done}, but its effect could not be read back.`);
  const { tone, text } = verdict(evidence);
  const { edit, holding } = evidence;
  const otherTime = holding && viewOfAnotherTime(edit);
  const said = [`${done}${text}. `, holding && `${holdsNow(edit, holding)} `, otherTime];
  return toast(otherTime ? "warn" : tone, said);
}

export function holdsNow({ subject, relation }, { facts, total, is_vacant }) {
  const key = `${subject.name} › ${relation}`;
  if (!total) return `${key} ${is_vacant ? "is vacant" : "has no value"} now.`;
  const values = facts.map((fact) => `${quoted(fact)} (${fact.source})`).join(", ");
  return `${key} is now ${values}${total > facts.length ? ` and ${number(total - facts.length)} more` : ""}.`;
}

function verdict(evidence) {
  const { edit, retractions } = evidence;
  const { event } = edit;
  if (edit.no_effect) return warn(`, but it has no effect: ${edit.reason}`);
  if (retractions.length) return warn(`, but ${retractions[0].source} has retracted it`);
  if (event.op === "retract") return ofRetraction(evidence);
  if (event.op === "erased") return warn(", but it has since been erased");
  if (event.op === "rule") return good(`: ${ruleText(event)}`);
  if (event.op === "alias")
    return good(`: “${event.subject ?? event.subject_id ?? event.relation}” and ${quoted(event)} are now one`);
  if (edit.status === "scheduled") return warn(`, but it takes effect only from ${moment(event.valid_from)}`);
  return event.op === "end" ? ofEnd(evidence) : ofValue(evidence);
}

function ofValue({ edit, version, holding }) {
  const cause = version?.superseded_by;
  if (holding?.same_value) {
    const { source, valid_from } = holding.same_value;
    if (edit.status !== "current") return good(`; ${source} also gives it, from ${moment(valid_from)}`);
    const [rival] = edit.disputed_by;
    return rival ? warn(`, but ${rival.source} disputes it`) : good("");
  }
  if (!cause) return warn(`, but it does not hold now: its term ended ${moment(version.valid_to)}`);
  const what = cause.op === "end" ? "it was ended" : `${quoted(cause)} replaced it`;
  return warn(`, but it does not hold now: ${what} from ${moment(cause.valid_from)}`);
}

function ofEnd({ edit: { event }, holding }) {
  const held = event.object || event.object_id ? holding.same_value : holding.facts[0];
  return held ? warn(`, but ${stillHolds(held)}`) : good("");
}

function ofRetraction({ edit: { event, target }, target_is_retracted, version, holding }) {
  const isDirect = event.target.id === target.id && event.target.source === target.source;
  if (!target_is_retracted) return good(": the edit applies again");
  if (!isDirect) return warn(": the edit is retracted, as a retraction of it is in force");
  if (!version) return good(`: that ${target.op} no longer applies`);
  return target.op !== "end" && holding?.same_value ? warn(`, but ${stillHolds(holding.same_value)}`) : good("");
}

const stillHolds = (fact) => `${quoted(fact)} still holds, as ${fact.source} gives it from ${moment(fact.valid_from)}`;

function viewOfAnotherTime({ event, subject }) {
  const { page, parameters } = currentPlace();
  const { at, known_at } = parameters;
  if (page !== "entity" || !(at || known_at)) return null;
  const view =
    instantOf(known_at) < instantOf(event.recorded_at)
      ? `This page leaves it out, as it shows what was known at ${moment(known_at)}. `
      : `This page shows what was true at ${moment(at ?? known_at)}. `;
  return [view, h("a", { href: entityHref(subject.name, subject.id) }, "See the present")];
}
