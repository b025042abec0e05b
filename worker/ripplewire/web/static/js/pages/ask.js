// Asking a question, and the questions asked before.

import { get, inNamespace, request } from "../api.js";
import { oldToNew, whenAndWhy } from "../causes.js";
import { answerView, conditions, isFinished } from "../chain.js";
import { button, checkbox, choice, dateHint, dateInput, field, form, textInput, writing } from "../controls.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { repeat } from "../pacing.js";
import { badge, card, notice, pageHeader, since } from "../parts.js";
import { go, href } from "../place.js";
import { session } from "../session.js";
import { listen } from "../signals.js";
import { empty, keepingFocus, region } from "../states.js";
import { typed } from "../zone.js";
import { startWatching } from "./watches.js";

const STRATEGIES = [
  ["", "Default"],
  ["ripplecot", "RippleCoT"],
  ["mello-ripplecot", "MeLLo with RippleCoT"],
  ["mello", "MeLLo"],
  ["basecot", "BaseCoT"],
  ["ike", "IKE"],
];

/** How a stored question was asked, in the fields that ask it again. */
export const askedAs = ({ question, strategy, strict, at, known_at, ref }) => ({
  question,
  strategy,
  strict,
  at,
  known_at,
  ref,
});

export function askPage({ id, ...given }, signal) {
  const [result, recent] = [h(".stack", { "aria-live": "polite" }), h("div")];
  const asking = h("section.card.ask", askForm({ strict: session.strict, ...given }));
  let isFormSettled = false;
  asking.addEventListener("input", () => (isFormSettled = true));
  const refreshRecent = region(
    recent,
    signal,
    (cancel) => get("v1/questions", { limit: 12 }, cancel),
    ({ questions }) => recentCard(questions, id),
  );
  function onAnswer(answer) {
    // Asking again under the ref would say that what it stands for has been corrected.
    if (!isFormSettled) keepingFocus(asking, () => fill(asking, askForm({ ...askedAs(answer), ref: null })));
    isFormSettled = true;
    refreshRecent();
  }
  if (id) showAnswer(result, id, signal, onAnswer);
  return [pageHeader("Ask", "Each hop of an answer says where it came from."), asking, result, recent];
}

async function ask(asked) {
  const { id } = await request("POST", "v1/questions", {
    body: inNamespace({ ...asked, strict: Boolean(asked.strict) }),
  });
  go(href("ask", { id }));
}

function askForm(asked) {
  const hints = {
    "aria-label": "Question",
    placeholder: "Who is the mayor of the headquarters of Larkspur Cycles?",
  };
  const clock = (name, label, hint) => field(label, dateInput(name, { value: typed(asked[name]) }), hint);
  const isListed = !asked.strategy || STRATEGIES.some(([name]) => name === asked.strategy);
  const strategies = isListed ? STRATEGIES : [...STRATEGIES, [asked.strategy, asked.strategy]];
  return form(
    ask,
    h(
      ".ask-line",
      textInput("question", { ...hints, required: true, autofocus: true, value: asked.question }),
      h("button.button.primary", "Ask"),
    ),
    h(
      ".ask-options",
      checkbox("strict", "Use only the ledger, never the model’s memory", Boolean(asked.strict)),
      h(
        "details.more",
        { open: Boolean(asked.at || asked.known_at || asked.strategy || asked.ref) },
        h("summary", "Clocks, strategy and ref"),
        h(
          ".field-row",
          clock("at", "True at", dateHint()),
          clock("known_at", "As known at", "Leaves out what was recorded later"),
          field("Strategy", choice({ name: "strategy" }, strategies, asked.strategy ?? "")),
          writing(field("Ref", textInput("ref", { value: asked.ref }), "Such as an article’s id.")),
        ),
      ),
    ),
  );
}

function showAnswer(element, id, signal, onChange) {
  const path = `v1/questions/${encodeURIComponent(id)}`;
  const [shown, age] = [h(".stack"), h("div")];
  const askAgain = () => ask({ ...askedAs(answer), ref: null });
  let answer;

  function draw(reply) {
    answer = reply;
    onChange(answer);
    const retry = () => request("POST", `${path}/retry`).then(refresh);
    if (answer.status === "failed") return answerView(answer, button("Retry", retry));
    const canBeWatched = isFinished(answer) && !answer.at && !answer.known_at;
    return [
      standing(answer, askAgain),
      answerView(answer, canBeWatched && writing(button("Watch this question", () => startWatching(askedAs(answer))))),
    ];
  }

  /** An answer is a record of one moment, and must not pass for the present once the ledger has moved on. */
  async function checkAge() {
    await refresh();
    if (answer?.stands != null) return fill(age);
    if (answer?.position == null || age.firstChild) return;
    const { edits, next } = await get("v1/edits", { after: answer.position, limit: 1 }, signal);
    const again = button("Ask again", askAgain, "link");
    if (edits.length || next)
      fill(age, notice("info", "Edits have been recorded since this answer, and may have changed it. ", again));
  }

  const refresh = region(shown, signal, (cancel) => request("GET", path, { signal: cancel }), draw);
  repeat(async () => answer && !isFinished(answer) && refresh(), 300, signal);
  repeat(checkAge, 3000, signal);
  listen("edited", () => checkAge().catch(() => {}), signal);
  fill(element, age, shown);
}

function standing({ revision }, askAgain) {
  if (!revision) return null;
  const again = button("Ask again", askAgain, "link");
  return notice("warn", "This answer no longer stands. ", again, oldToNew(revision), whenAndWhy(revision, "Since "));
}

const gist = ({ answer, total }) => (total > 3 ? counted(total, "answer") : answer);

function recentCard(questions, shownId) {
  if (!questions.length) {
    return h(
      "section.card",
      empty(
        "ask",
        "No questions yet",
        "Ask about anything that your facts touch. A question may take several hops to answer.",
      ),
    );
  }
  const row = (answer) =>
    h(
      "li",
      h(
        "a.question-row",
        { href: href("ask", { id: answer.id }), "aria-current": answer.id === shownId && "true" },
        h("span", h("bdi", answer.question), h("small.detail", since(answer.asked_at), conditions(answer))),
        h("span.outcome", answer.status === "answered" ? h("bdi", gist(answer)) : badge(answer.status)),
        answer.revision
          ? badge("unknown", "No longer stands")
          : h("span.muted", answer.hops.length > 0 && counted(answer.hops.length, "hop")),
      ),
    );
  return card("Asked before", h("span.muted", "As answered at the time"), h("ul.rows.linked", questions.map(row)));
}
