// Adding, ending and retracting facts.

import { ApiError, inNamespace, request } from "./api.js";
import { DATE_EXAMPLE, checkbox, dateInput, field, textInput } from "./controls.js";
import { closeDialogs, openForm } from "./dialog.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { announce } from "./signals.js";
import { findIn, findNames, suggesting } from "./suggest.js";
import { toast } from "./toasts.js";

const SOURCE = "console";

export const statement = ({ subject, subject_id, relation, object, object_id }) =>
  h("p.statement", h("bdi", subject ?? subject_id), h("bdi.relation", relation), h("bdi", object ?? object_id));

export const embargoField = () =>
  field("Embargo until", dateInput("embargo_until", { placeholder: "No embargo" }), "Such as 2030-05-01T09:00Z");

export function addFact(known = {}) {
  const ids = {};
  const input = (name, more) => textInput(name, { value: known[name], ...more });

  /** Picking a namesake from the list fills in its id, and typing another name clears that again. */
  function entityField(name, label, placeholder) {
    const id = (ids[name] = input(`${name}_id`));
    let isPicked = Boolean(id.value);
    function oninput() {
      if (isPicked) id.value = "";
      isPicked = false;
    }
    function onPick(picked) {
      id.value = picked.id ?? "";
      isPicked = true;
    }
    return field(label, suggesting(input(name, { required: true, placeholder, oninput }), findNames, onPick));
  }

  openForm(
    {
      title: "Add a fact",
      verb: "Add fact",
      submit: publisher(({ beside, ...fields }) => ({ op: beside ? "add" : "set", ...fields })),
    },
    entityField("subject", "Subject", "Larkspur Cycles"),
    field(
      "Relation",
      suggesting(input("relation", { required: true, placeholder: "headquarters" }), findIn("relations")),
    ),
    entityField("object", "Value", "Port Merrow"),
    checkbox("beside", "Keep the other values, instead of replacing them"),
    h(
      ".field-row",
      field("True from", dateInput("valid_from"), DATE_EXAMPLE),
      field("True until", dateInput("valid_to", { placeholder: "Further notice" })),
    ),
    embargoField(),
    h(
      "details.more",
      h("summary", "Source, evidence and ids"),
      field("Source", suggesting(input("source", { placeholder: SOURCE }), findIn("sources"))),
      field("Sentence that it came from", input("text")),
      field("Page that it came from", input("url", { placeholder: "https://" })),
      h(".field-row", field("Subject id", ids.subject), field("Value id", ids.object)),
    ),
  );
}

export function endFact(fact) {
  const { subject, subject_id, relation, object, object_id } = fact;
  const submit = publisher((fields) => ({ op: "end", subject, subject_id, relation, object, object_id, ...fields }));
  openForm(
    { title: "End this fact", verb: "End fact", submit },
    statement(fact),
    h("p.muted", "It was true, and stops being true. Questions about earlier times still find it."),
    field("No longer true from", dateInput("valid_from"), DATE_EXAMPLE),
  );
}

/** `summary` shows the user what the event of this source and id says. */
export function retractEvent(source, id, summary) {
  const submit = publisher((fields) => ({ op: "retract", target: { source, id }, ...fields }));
  openForm(
    { title: "Retract this edit", verb: "Retract", kind: "danger", submit },
    summary,
    h(
      "p.muted",
      "It was never true, so whatever it replaced holds again. It stays in the history, and the retraction can itself be retracted.",
    ),
    field("Reason (optional)", textInput("text")),
  );
}

/** Sending the same form again after a lost reply reuses the id, so the event is recorded once. */
export function publisher(eventOf) {
  let last = {};
  return async (fields) => {
    const content = JSON.stringify(fields);
    if (last.content !== content) last = { content, id: newEventId() };
    await publish(inNamespace({ source: SOURCE, id: last.id, ...eventOf(fields) }));
    closeDialogs();
  };
}

function newEventId() {
  const random = crypto.getRandomValues(new Uint32Array(1))[0];
  return (Date.now() * 1000).toString(16) + random.toString(16).padStart(8, "0");
}

async function publish(event) {
  const { receipts } = await request("POST", "v1/events", { query: { wait: true }, body: event });
  report(receipts[0]);
}

/** Tells the user what became of an event. Throws if it was refused. */
export function report(receipt) {
  announce("counts");
  if (["rejected", "conflict"].includes(receipt.status)) throw new ApiError(receipt.reason, 400, receipt);
  const cause = receipt.superseded_by;
  if (receipt.status === "accepted")
    toast("warn", "Accepted and safely queued, but not recorded yet. See Health for the backlog.");
  else if (receipt.status === "embargoed") toast("good", "Held until its time. The Desk page lists it.");
  else if (receipt.no_effect) toast("warn", `Recorded, but it has no effect: ${receipt.reason}.`);
  else if (cause) toast("warn", `Recorded, but it does not hold now: ${describeCause(cause)}.`);
  else toast("good", "Recorded.");
  announce("edited");
}

function describeCause(cause) {
  if (cause.op === "retract") return `${cause.source} has retracted it`;
  const from = `from ${moment(cause.valid_from)}`;
  return cause.op === "end" ? `it was ended ${from}` : `“${cause.object ?? cause.object_id}” replaced it ${from}`;
}
