// An answer, and the chain of hops that led to it.

import { button, writing } from "./controls.js";
import { h } from "./dom.js";
import { addFact } from "./editing.js";
import { claims, evidenceLink } from "./evidence.js";
import { counted, moment, number, sentence } from "./format.js";
import { icon } from "./icons.js";
import { badge, entityLink, nothing } from "./parts.js";
import { entityHref } from "./place.js";

const MOST_ACROSS = 3;
const MOST_IN_HEADLINE = 5;
const MOST_HOPS = 50;
const HEADLINES = {
  queued: "Waiting for a worker…",
  running: "Working on it…",
  vacant: "None: the last value has ended",
  unknown: "Not known",
  ambiguous: "The name fits several entities",
  failed: "The question failed",
};

export const isFinished = (answer) => !["queued", "running"].includes(answer.status);

export function answerView(answer, ...actions) {
  const candidates = answer.candidates.map((one) =>
    h("a.button", { href: entityHref(one.subject, one.subject_id) }, one.subject, h("code", one.subject_id)),
  );
  return h(
    "section.card.answer",
    { class: answer.status, "aria-label": "Answer" },
    h(
      "header",
      h(
        "div",
        h(
          "p.asked",
          { dir: "auto" },
          answer.question,
          answer.at && ` · true at ${moment(answer.at)}`,
          answer.known_at && ` · as known at ${moment(answer.known_at)}`,
        ),
        answer.status === "answered" ? values(answer) : h("p.headline", HEADLINES[answer.status]),
        answer.reason && h("p.muted", sentence(answer.reason)),
        answer.status === "answered" && h("p.grounds", grounds(answer)),
        candidates.length > 0 && h(".actions", candidates),
      ),
      h(".actions", actions),
    ),
    (answer.hops.length > 0 || answer.missing) && chain(answer),
    answer.hops.length > MOST_HOPS && h("p.muted.more-hops", `The first ${MOST_HOPS} of ${counted(answer.hops.length, "hop")}.`),
    isFinished(answer) && workings(answer),
  );
}

function values({ answer, answers, total, query }) {
  const areSentences = ["about", "changes"].includes(query?.give.kind);
  if (answers.length <= MOST_IN_HEADLINE && !areSentences) {
    return [h("p.headline", { dir: "auto" }, answer), total > 1 && h("p.muted", counted(total, "answer"))];
  }
  return [
    h("p.headline", counted(total ?? answers.length, "answer")),
    total > answers.length && h("p.muted", `These are the first ${number(answers.length)}.`),
    h(
      "ul.answers",
      { "aria-label": "Answers", tabindex: 0 },
      answers.map((one) => h("li", { dir: "auto" }, one)),
    ),
  ];
}

function grounds({ hops, query }) {
  const fromModel = hops.filter((hop) => hop.origin === "model").length;
  if (!hops.length && query) return badge("ok", "Nothing in the ledger matches");
  if (!hops.length) return badge("unknown", "From the model, with no hops to check");
  if (fromModel) return badge("unknown", `${fromModel} of ${counted(hops.length, "hop")} from the model’s memory`);
  return badge("ok", "Every hop is in the ledger");
}

function chain({ hops, missing }) {
  const steps = [...hops.slice(0, MOST_HOPS), ...(missing ? [{ ...missing, origin: "missing" }] : [])];
  let reached;
  const items = steps.map((hop) => {
    const ends = [
      [hop.subject, hop.subject_id],
      [hop.object, hop.object_id],
    ];
    const [from, to] = hop.inverse ? ends.reverse() : ends;
    // A key with several values branches, so a hop need not start where the last one ended.
    const start = from[0]?.toLowerCase() !== reached && h(".node.start", entityLink(...from));
    reached = to[0]?.toLowerCase();
    const end = to[0] ? entityLink(...to) : nothing(hop.origin === "missing" ? "?" : "vacant");
    return h("li.hop", { class: hop.origin }, start, h(".step", link(hop), h(".node", end)));
  });
  const isShortLine = items.length <= MOST_ACROSS && items.slice(1).every((item) => !item.querySelector(".start"));
  return h("ol.chain", { class: isShortLine && "across", "aria-label": "Chain of hops" }, items);
}

function link(hop) {
  const relation = h("span.hop-relation", hop.inverse ? `is the ${hop.relation} of` : hop.relation);
  return h(".hop-link", relation, h("span.wire"), h(".hop-origin", origin(hop)));
}

function origin(hop) {
  const { subject, subject_id, relation, object } = hop;
  const record = (label) => writing(button(label, () => addFact({ subject, subject_id, relation, object }), "link"));
  if (hop.origin === "missing") return [h("span", "Not in the ledger"), record("Add this fact")];
  if (hop.origin === "model") return [h("span.mark", icon("model"), "Model’s memory"), record("Confirm or correct")];
  return [
    h(
      "span.mark",
      icon("ledger"),
      hop.event_id ? evidenceLink(hop.source, hop.event_id, `Ledger: ${hop.source}`, hop) : "Ledger",
    ),
    hop.valid_from && h("span", `from ${moment(hop.valid_from)}`),
    hop.valid_to && h("span", `until ${moment(hop.valid_to)}`),
    hop.disputed_by?.length > 0 && h("span", badge("disputed"), " ", claims(hop.disputed_by)),
  ];
}

function workings({ thought, query, position, model, usage }) {
  const facts = [
    position != null && `Read at ledger position ${number(position)}`,
    usage?.model_calls
      ? `${counted(usage.model_calls, "call")} to ${model}`
      : position != null && "no call to the model",
    usage?.seconds > 0 && `${usage.seconds.toFixed(2)} s`,
  ].filter(Boolean);
  const written = query && h("p.thought", h("code", JSON.stringify(query)));
  const reasoning = thought && h("details.more", h("summary", "Reasoning"), h("p.thought", thought), written);
  return (reasoning || facts.length > 0) && h("footer", reasoning, h("span.muted", facts.join(" · ")));
}
