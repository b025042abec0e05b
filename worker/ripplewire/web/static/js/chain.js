// An answer, and the chain of hops that led to it.

import { button, writing } from "./controls.js";
import { h } from "./dom.js";
import { addFact } from "./editing.js";
import { claims, evidenceLink } from "./evidence.js";
import { counted, moment, number, sentence } from "./format.js";
import { factRecalled, factsLacking } from "./gaps.js";
import { icon } from "./icons.js";
import { candidateButtons } from "./namesakes.js";
import { badge, entityLink, nothing, table, when } from "./parts.js";

const MOST_ACROSS = 3;
const MOST_IN_HEADLINE = 5;
const MOST_DRAWN = 6;
const MOST_HOPS = 50;
const KINDS = {
  count: "Count",
  began: "Began",
  ended: "Ended",
  duration: "Duration",
  sources: "Sources",
};
const HEADLINES = {
  queued: "Waiting for a worker…",
  running: "Working on it…",
  vacant: "None: the last value had ended",
  unknown: "Not known",
  ambiguous: "The name fits several entities",
  failed: "The question failed",
};

export const isFinished = (answer) => !["queued", "running"].includes(answer.status);

/** What the question was asked under, to follow its text. */
export const conditions = ({ strict, at, known_at }) => [
  strict && " · ledger only",
  at && ` · true at ${moment(at)}`,
  known_at && ` · as known at ${moment(known_at)}`,
];

export function answerView(answer, ...actions) {
  return h(
    "section.card.answer",
    { class: answer.revision ? "outdated" : answer.status, "aria-label": "Answer" },
    h(
      "header",
      h(
        "div",
        h(
          "p.asked",
          h("bdi", answer.question),
          answer.asked_at && [" · asked ", when(answer.asked_at)],
          conditions(answer),
        ),
        answer.status === "answered" ? values(answer) : h("p.headline", HEADLINES[answer.status]),
        answer.reason && h("p.muted", sentence(answer.reason)),
        answer.status === "answered" && h("p.grounds", grounds(answer)),
        answer.candidates.length > 0 && candidateButtons(answer.candidates),
        answer.read_as && h("p.detail.read-as", "Read as: ", h("bdi", answer.read_as)),
        answer.notes.map((note) => h("p.detail", { dir: "auto" }, note)),
      ),
      h(".actions", actions),
    ),
    answer.hops.length > MOST_DRAWN
      ? [answer.missing && chain([], answer), hopTable(answer)]
      : (answer.hops.length > 0 || answer.missing) && chain(answer.hops, answer),
    answer.hops.length > MOST_HOPS &&
      h("p.muted.more-hops", `The first ${MOST_HOPS} of ${counted(answer.hops.length, "hop")}.`),
    isFinished(answer) && workings(answer),
  );
}

function values({ answer, answers, total, query }) {
  const kind = query?.give.kind;
  const worded = (answers.length ? answers : [answer]).map((one) => inWords(one, kind));
  const areSentences = ["about", "changes"].includes(kind);
  if (answers.length <= MOST_IN_HEADLINE && !areSentences) {
    // A name can have a comma of its own.
    const headline = h(
      "p.headline",
      { dir: "auto" },
      worded.join(worded.some((one) => one.includes(",")) ? "; " : ", "),
    );
    const caption = [KINDS[kind], total > 1 && counted(total, "answer")].filter(Boolean).join(" · ");
    return [headline, caption && h("p.muted", caption)];
  }
  return [
    h("p.headline", counted(total ?? answers.length, "answer")),
    total > answers.length && h("p.muted", `These are the first ${number(answers.length)}.`),
    h(
      "ul.answers",
      { class: areSentences && "sentences", "aria-label": "Answers", tabindex: 0 },
      worded.map((one) => h("li", { dir: "auto" }, one)),
    ),
  ];
}

function inWords(text, kind) {
  if (kind === "began" || kind === "ended") return moment(text);
  if (kind === "count") return number(Number(text));
  return kind === "verdict" ? sentence(text) : text;
}

function grounds({ hops, query, missing, revision }) {
  const fromModel = hops.filter((hop) => hop.origin === "model").length;
  const doubts = [
    revision && "No longer stands",
    missing && "May be incomplete: a branch lacks a hop",
    fromModel > 0 && `${fromModel} of ${counted(hops.length, "hop")} from the model’s memory`,
    !hops.length && !query && "From the model, with no hops to check",
    hops.some((hop) => hop.disputed_by?.length) && "A hop is disputed",
  ].filter(Boolean);
  if (doubts.length) return doubts.map((doubt) => [badge("unknown", doubt), " "]);
  return badge("ok", hops.length ? "Every hop is in the ledger" : "Nothing in the ledger matches");
}

/** Many hops, as behind a list or a count, are easier to scan as rows. */
function hopTable(answer) {
  const rows = answer.hops
    .slice(0, MOST_HOPS)
    .map((hop) => [
      entityLink(hop.subject, hop.subject_id),
      h("span.relation", hop.relation),
      hop.object ? entityLink(hop.object, hop.object_id) : nothing("vacant"),
      h(".hop.hop-origin", { class: hop.origin }, origin(hop, answer)),
    ]);
  return h(".hop-table", table(["Subject", "Relation", "Value", "Came from"], rows));
}

function chain(hops, answer) {
  const steps = [...hops, ...missingHops(answer)];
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
    return h("li.hop", { class: hop.origin }, start, h(".step", link(hop, answer), h(".node", end)));
  });
  const isShortLine = items.length <= MOST_ACROSS && items.slice(1).every((item) => !item.querySelector(".start"));
  return h("ol.chain", { class: isShortLine && "across", "aria-label": "Chain of hops" }, items);
}

/** With no query to tell which way round the hop goes, no fact is offered for it. */
function missingHops(answer) {
  if (!answer.missing) return [];
  const hops = factsLacking(answer).map((fact) => ({ ...fact, inverse: !fact.subject, origin: "missing", fact }));
  return hops.length ? hops : [{ ...answer.missing, origin: "missing" }];
}

function link(hop, answer) {
  const relation = h("span.hop-relation", hop.inverse ? `is the ${hop.relation} of` : hop.relation);
  return h(".hop-link", relation, h("span.wire"), h(".hop-origin", origin(hop, answer)));
}

function origin(hop, answer) {
  const record = (label, fact) => fact && writing(button(label, () => addFact(fact), "link"));
  if (hop.origin === "missing") return [h("span", "Not in the ledger"), record("Add this fact", hop.fact)];
  if (hop.origin === "model")
    return [h("span.mark", icon("model"), "Model’s memory"), record("Confirm or correct", factRecalled(answer, hop))];
  return [
    h(
      "span.mark",
      icon("ledger"),
      hop.event_id ? evidenceLink(hop.source, hop.event_id, `Ledger: ${hop.source}`) : "Ledger",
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
