// Adding, ending, retracting and restoring facts.

import { ApiError, get, inNamespace, request } from "./api.js";
import { checkbox, dateHint, dateInput, field, textInput } from "./controls.js";
import { closeDialogs, openForm } from "./dialog.js";
import { fill, h } from "./dom.js";
import { moment } from "./format.js";
import { findNamesakes, namesakeChoice } from "./namesakes.js";
import { report } from "./outcomes.js";
import { findIn, findNames, suggesting } from "./suggest.js";
import { instantOf, timeZone, typed } from "./zone.js";

const SOURCE = "console";

export const statement = ({ subject, subject_id, relation, object, object_id }) =>
  h("p.statement", h("bdi", subject ?? subject_id), h("bdi.relation", relation), h("bdi", object ?? object_id));

export const embargoField = () =>
  field(
    "Embargo until",
    dateInput("embargo_until", { placeholder: "No embargo" }),
    `Such as 2030-05-01 09:00, in ${timeZone}`,
  );

/** `known` fills in fields. With `isDated`, the fact is for a question about another time, and needs a start. */
export function addFact({ isDated, ...known } = {}) {
  const [ids, choices] = [{}, {}];
  const input = (name, more) => textInput(name, { value: known[name], ...more });

  /** Picking a namesake from the list fills in its id, and typing another name clears that again. */
  function entityField(name, label, placeholder) {
    const id = (ids[name] = input(`${name}_id`));
    const which = (choices[name] = h("div"));
    let isPicked = Boolean(id.value);
    function oninput() {
      if (isPicked || which.firstChild) id.value = "";
      fill(which);
      isPicked = false;
    }
    function onPick(picked) {
      id.value = picked.id ?? "";
      isPicked = true;
    }
    return [field(label, suggesting(input(name, { required: true, placeholder, oninput }), findNames, onPick)), which];
  }

  /** An edit under a subject's shared name would apply to none of them. A value may be meant as mere text. */
  async function askWhich(name, text) {
    if (ids[name].value.trim() || choices[name].querySelector(":checked")) return false;
    const namesakes = await findNamesakes(text);
    const otherwise = name === "object" && "None of them: keep the bare name";
    fill(choices[name], namesakes.length > 0 && namesakeChoice(name, namesakes, ids[name], otherwise));
    return namesakes.length > 0;
  }

  const publish = publisher(({ beside, ...fields }) => ({ op: beside ? "add" : "set", ...fields }));
  async function submit({ which_subject, which_object, ...fields }) {
    const asked = await Promise.all(["subject", "object"].map((name) => askWhich(name, fields[name])));
    if (!asked.includes(true)) return publish(fields);
    throw new ApiError("Several entities have that name. Choose the one that you mean.");
  }

  openForm(
    { title: "Add a fact", verb: "Add fact", submit },
    entityField("subject", "Subject", "Larkspur Cycles"),
    field(
      "Relation",
      suggesting(input("relation", { required: true, placeholder: "headquarters" }), findIn("relations")),
    ),
    entityField("object", "Value", "Port Merrow"),
    checkbox("beside", "Keep the other values, instead of replacing them"),
    h(
      ".field-row",
      field(
        "True from",
        dateInput("valid_from", {
          value: typed(known.valid_from),
          required: isDated,
          placeholder: isDated ? "" : "Now",
        }),
        dateHint(),
      ),
      field("True until", dateInput("valid_to", { placeholder: "Further notice" })),
    ),
    isDated && h("p.muted", "The question is about another time. Give the dates on which the fact began and ended."),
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
  const publish = publisher((fields) => ({ op: "end", subject, subject_id, relation, object, object_id, ...fields }));
  function submit(fields) {
    if (!(instantOf(fields.valid_from) < instantOf(fact.valid_from))) return publish(fields);
    const reason = `that is before it began, on ${moment(fact.valid_from)}. If it was never true, retract it instead.`;
    throw new ApiError(`valid_from: ${reason}`, 400, { field: "valid_from" });
  }
  openForm(
    { title: "End this fact", verb: "End fact", submit },
    statement(fact),
    h("p.muted", "It was true, and stops being true. Questions about earlier times still find it."),
    field("No longer true from", dateInput("valid_from"), dateHint()),
  );
}

/** `summary` shows the user what the event of this source and id says. */
export function retractEvent(source, id, summary) {
  const publish = publisher((fields) => ({ op: "retract", target: { source, id }, ...fields }), "Retracted");
  async function submit(fields) {
    const [earlier] = await retractionsOf(source, id);
    if (earlier) throw new ApiError(`It is retracted already, by ${earlier.source} on ${moment(earlier.recorded_at)}.`);
    return publish(fields);
  }
  openForm(
    { title: "Retract this edit", verb: "Retract", kind: "danger", submit },
    summary,
    h(
      "p.muted",
      "It was never true, so whatever it replaced holds again. It stays in the history, and can be restored.",
    ),
    field("Reason (optional)", textInput("text")),
  );
}

/** Takes back every retraction of the event, since any one of them would keep it out. */
export function restoreEvent(source, id, summary) {
  async function submit(fields) {
    const retractions = await retractionsOf(source, id);
    if (!retractions.length) throw new ApiError("It is not retracted any more.");
    let receipt;
    for (const one of retractions) {
      receipt = await send({ op: "retract", target: { source: one.source, id: one.id }, id: newEventId(), ...fields });
    }
    await report(receipt, "Restored");
    closeDialogs();
  }
  openForm(
    { title: "Restore this edit", verb: "Restore", submit },
    summary,
    h("p.muted", "Each of its retractions is taken back, so it applies again as it was written."),
    field("Reason (optional)", textInput("text")),
  );
}

const retractionsOf = async (source, id) => (await get("v1/evidence", { source, id })).retractions;

/** Sending the same form again after a lost reply reuses the id, so the event is recorded once. */
export function publisher(eventOf, done) {
  let last = {};
  return async (fields) => {
    const content = JSON.stringify(fields);
    if (last.content !== content) last = { content, id: newEventId() };
    await report(await send({ id: last.id, ...eventOf(fields) }), done);
    closeDialogs();
  };
}

const send = (event) => request("POST", "v1/edits", { body: inNamespace({ source: SOURCE, ...event }) });

function newEventId() {
  const random = crypto.getRandomValues(new Uint32Array(1))[0];
  return (Date.now() * 1000).toString(16) + random.toString(16).padStart(8, "0");
}
