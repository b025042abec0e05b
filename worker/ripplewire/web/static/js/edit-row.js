// One edit in the feed, as old value to new value.

import { h } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { moment, number } from "./format.js";
import { badge, entityLink, nothing, since, transition } from "./parts.js";
import { href } from "./place.js";
import { ruleSays, ruleSubject } from "./rule-wording.js";

const VALUES_SHOWN = 3;
const MARKED = new Set(["scheduled", "superseded", "ended", "expired", "retracted", "unresolved", "outranked"]);

export function editRow(edit) {
  const { event } = edit;
  const open = () => showEvidence(event.source, event.id);
  return h(
    "li.edit",
    { class: edit.status, onclick: (click) => click.target.closest("a, button") || String(getSelection()) || open() },
    h("span.op", { class: event.op }, event.op),
    h(".edit-key", key(edit)),
    h(".edit-change", change(edit), h(".edit-notes", notes(edit))),
    h(
      ".edit-origin",
      h("button.link", { type: "button", title: "Show the evidence", onclick: open }, event.source),
      since(event.recorded_at),
    ),
  );
}

function key({ event, target, subject, relation }) {
  if (subject) return [entityLink(subject.name, subject.id), h("span.relation", relation)];
  if (event.op === "erased" || target?.op === "erased") return nothing("Erased");
  const rule = [event, target].find((one) => one?.op === "rule");
  if (rule) return h("a.name", { href: href("rules"), dir: "auto" }, ruleSubject(rule));
  const alias = event.op === "alias" ? event : target;
  if (!alias)
    return [h("span.name", `${event.target.source}/${event.target.id}`), h("span.relation", "is not recorded")];
  const name = alias.relation
    ? h("span.name", alias.relation)
    : entityLink(alias.subject ?? alias.subject_id, alias.subject_id);
  return [name, h("span.relation", "same as")];
}

function change(edit) {
  const { event, target } = edit;
  if (event.op === "alias") return transition(null, event.object ?? event.object_id);
  if (target?.op === "alias") return transition(target.object ?? target.object_id, nothing("alias retracted"));
  if (event.op === "rule") return transition(null, ruleSays(event));
  if (target?.op === "rule") return transition(ruleSays(target), nothing("rule retracted"));
  if (event.op === "erased" || target?.op === "erased") return null;
  if (!edit.subject) return nothing("Takes effect if that event arrives");
  if (edit.no_effect) return nothing(`would ${event.op} ${event.object ?? event.object_id ?? "every value"}`);
  const [before, after] = [values(edit.old, edit.partial), values(edit.new, edit.partial)];
  if (JSON.stringify(edit.old) === JSON.stringify(edit.new)) return [transition(null, after), nothing(" no change")];
  return transition(before, after ?? nothing(event.op === "end" ? "ended" : "nothing"));
}

function values(list, isPartial) {
  const hidden = list.length - VALUES_SHOWN;
  const shown = list
    .slice(0, VALUES_SHOWN)
    .map((value, index) => [index > 0 && ", ", entityLink(value.name, value.id)]);
  return list.length ? [shown, hidden > 0 && ` and ${isPartial ? "many" : number(hidden)} more`] : null;
}

function notes({ event, target, status, disputed_by, no_effect, reason }) {
  const about = target ?? event;
  const isDated = about.valid_from && about.valid_from !== about.time;
  return [
    (isDated || about.valid_to) &&
      h("span", isDated && `from ${moment(about.valid_from)} `, about.valid_to && `until ${moment(about.valid_to)}`),
    disputed_by.length > 0 && badge("disputed"),
    MARKED.has(status) && badge(status),
    no_effect === "nothing_to_end" && h("span", { title: reason }, badge("idle", "No effect")),
  ];
}
