// Asking a question, and the questions asked before.

import { get, inNamespace, request } from "../api.js";
import { oldToNew, whenAndWhy } from "../causes.js";
import { answerView, isFinished } from "../chain.js";
import { DATE_EXAMPLE, button, checkbox, choice, dateInput, field, form, textInput, writing } from "../controls.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { repeat } from "../pacing.js";
import { badge, card, notice, pageHeader } from "../parts.js";
import { go, href } from "../place.js";
import { listen } from "../signals.js";
import { empty, region } from "../states.js";
import { startWatching } from "./watches.js";

const STRATEGIES = [
  ["", "Chain (default)"],
  ["ripplecot", "RippleCoT"],
  ["mello-ripplecot", "MeLLo with RippleCoT"],
  ["mello", "MeLLo"],
  ["basecot", "BaseCoT"],
  ["ike", "IKE"],
];

export function askPage({ id, ...asked }, signal) {
  const [result, recent] = [h(".stack", { "aria-live": "polite" }), h("div")];
  const questionForm = askForm(asked);
  const refreshRecent = region(
    recent,
    signal,
    (cancel) => get("v1/questions", { limit: 12 }, cancel),
    ({ questions }) => recentCard(questions, id),
  );
  function onAnswer(answer) {
    questionForm.elements.question.value ||= answer.question;
    refreshRecent();
  }
  if (id) showAnswer(result, id, asked, signal, onAnswer);
  return [
    pageHeader("Ask", "Each hop of an answer says where it came from."),
    h("section.card.ask", questionForm),
    result,
    recent,
  ];
}

async function ask(asked) {
  const { id } = await request("POST", "v1/questions", {
    body: inNamespace({ ...asked, strict: asked.strict ? true : undefined }),
  });
  go(href("ask", { id, ...asked }));
}

function askForm(asked) {
  const hints = {
    "aria-label": "Question",
    placeholder: "Who is the mayor of the headquarters of Larkspur Cycles?",
  };
  const clock = (name, label, hint) => field(label, dateInput(name, { value: asked[name] }), hint);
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
          clock("at", "True at", DATE_EXAMPLE),
          clock("known_at", "As known at"),
          field("Strategy", choice({ name: "strategy" }, STRATEGIES, asked.strategy)),
          writing(field("Ref", textInput("ref", { value: asked.ref }), "Such as an article’s id.")),
        ),
      ),
    ),
  );
}

function showAnswer(element, id, asked, signal, onChange) {
  const path = `v1/questions/${encodeURIComponent(id)}`;
  const [shown, age] = [h(".stack"), h("div")];
  let answer;

  function draw(reply) {
    answer = reply;
    // The address of a question opened from the list has only its id.
    for (const name of ["strategy", "strict", "at", "known_at"]) if (answer[name]) asked[name] = answer[name];
    onChange(answer);
    // Asking again under the ref would say that what it stands for has been corrected.
    const again = { question: answer.question, ...asked, ref: undefined };
    const retry = () => request("POST", `${path}/retry`).then(refresh);
    if (answer.status === "failed") return answerView(answer, button("Retry", retry));
    const canBeWatched = isFinished(answer) && !asked.at && !asked.known_at;
    return [
      standing(answer, () => ask(again)),
      answerView(
        { ...asked, ...answer },
        canBeWatched && writing(button("Watch this question", () => startWatching({ ...again, ref: answer.ref }))),
      ),
    ];
  }

  /** An answer is a record of one moment, and must not pass for the present once the ledger has moved on. */
  async function checkAge() {
    await refresh();
    if (answer?.stands != null) return fill(age);
    if (answer?.position == null || age.firstChild) return;
    const { edits, next } = await get("v1/edits", { after: answer.position, limit: 1 }, signal);
    const again = button("Ask again", () => ask({ question: answer.question, ...asked, ref: undefined }), "link");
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
        h("span", { dir: "auto" }, answer.question),
        h("span.outcome", answer.status === "answered" ? h("bdi", answer.answer) : badge(answer.status)),
        answer.revision
          ? badge("unknown", "No longer stands")
          : h("span.muted", answer.hops.length > 0 && counted(answer.hops.length, "hop")),
      ),
    );
  return card("Asked before", h("span.muted", "As answered at the time"), h("ul.rows.linked", questions.map(row)));
}
