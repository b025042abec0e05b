// Events that were refused, and questions and reports that failed. Each can be corrected, retried or dismissed.

import { ApiError, get, inNamespace, request } from "../api.js";
import { button, field, tabs, textInput, writing } from "../controls.js";
import { openDialog, openForm } from "../dialog.js";
import { fill, h } from "../dom.js";
import { moment, number, sentence } from "../format.js";
import { report } from "../outcomes.js";
import { repeat } from "../pacing.js";
import { PAGE, pagedList } from "../paged.js";
import { badge, notice, pageHeader, since } from "../parts.js";
import { href } from "../place.js";
import { announce, listen } from "../signals.js";
import { empty } from "../states.js";
import { toast } from "../toasts.js";
import { askedAs } from "./ask.js";

const KINDS = {
  events: {
    label: "Refused events",
    about: "Malformed events, and events that reuse an id with other content, appear here.",
    fetchPage: async (last, signal) =>
      (await get("v1/refusals", { limit: PAGE, before: last?.number }, signal)).refusals,
    row: refusalRow,
  },
  questions: {
    label: "Failed questions",
    about: "A question appears here if the model stays down or its answer cannot be used.",
    fetchPage: failed("questions"),
    row: questionRow,
  },
  reports: {
    label: "Failed reports",
    about: "A report appears here if the model could not read it.",
    fetchPage: failed("reports"),
    row: reportRow,
  },
};

/** From the reply of `v1/status`. */
export const problemCounts = (status) => ({
  events: status.refused ?? 0,
  questions: status.questions.failed ?? 0,
  reports: status.failed_reports ?? 0,
});

export function problemsPage({ show }, signal) {
  const shown = Object.hasOwn(KINDS, show) ? show : "events";
  const { label, about, fetchPage, row } = KINDS[shown];
  const list = h("section.card");
  const whenEmpty = () => empty("check", `No ${label.toLowerCase()}`, about);
  const refreshList = pagedList(list, signal, { fetchPage, row, whenEmpty });
  const counts = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, h("span.count")]));

  async function refreshCounts() {
    // If this fails, so does the list, which says why.
    const status = await get("v1/status", {}, signal).catch(() => null);
    for (const [kind, count] of Object.entries(status ? problemCounts(status) : {})) fill(counts[kind], number(count));
  }

  const refresh = () => Promise.all([refreshList(), refreshCounts()]);
  refreshCounts();
  listen("counts", refresh, signal);
  repeat(refresh, 5000, signal);
  const links = Object.entries(KINDS).map(([kind, { label }]) => [
    [label, " ", counts[kind]],
    href("problems", { show: kind }),
    kind === shown,
  ]);
  return [
    pageHeader("Problems", "Nothing is dropped silently. What could not be done is kept here, with the reason."),
    tabs("Kind of problem", links),
    list,
  ];
}

function failed(kind) {
  return async (last, signal) =>
    (await get(`v1/${kind}`, { status: "failed", limit: PAGE, before: last?.id }, signal))[kind];
}

/** Acts on a problem that another editor, or a try whose reply was lost, may have dealt with already. */
async function act(method, path, options) {
  try {
    return await request(method, path, options);
  } catch (error) {
    if (error.status !== 404) throw error;
    throw new ApiError("This has been dealt with already, here or by someone else. Nothing more was done.", 404);
  } finally {
    announce("counts");
  }
}

function problemRow({ noun, gist, correct, retry, dismiss }, ...content) {
  const submit = () => dismiss().then(() => toast("good", "Dismissed."));
  const confirm = () =>
    openForm(
      { title: `Dismiss this ${noun}?`, verb: "Dismiss", kind: "danger", submit },
      h("p.statement", { dir: "auto" }, gist.slice(0, 400)),
      h("p.muted", "It leaves this list for good. No fact is changed."),
    );
  const retrying = button("Retry", retry, "small");
  return h(
    "li.item",
    h("div", content),
    h(
      ".actions",
      writing(button("Correct…", correct, "small")),
      noun === "question" ? retrying : writing(retrying),
      writing(button("Dismiss…", confirm, "small")),
    ),
  );
}

function refusalRow(refusal) {
  const { payload, reason, refused_at } = refusal;
  const send = (method, suffix, body) =>
    act(method, `v1/refusals/${refusal.number}${suffix}`, { query: inNamespace({ refused_at }), body });

  // The text is sent as typed, since parsing it here would respell its numbers.
  const correct = () =>
    openForm(
      {
        title: "Correct this event",
        verb: "Publish",
        submit: ({ event }) => send("POST", "/correct", event).then(report),
      },
      notice("warn", reason),
      field(
        "Event",
        h("textarea.code", { name: "event", rows: 8, spellcheck: "false", required: true, value: payload }),
        `Unless it has a “time”, it counts as reported on ${moment(refused_at)}, so it replaces nothing newer.`,
      ),
    );
  const retry = () => send("POST", "/retry").then(report);
  const showPayload = () => openDialog("Refused event", h("pre", payload));
  return problemRow(
    { noun: "event", gist: payload, correct, retry, dismiss: () => send("DELETE", "") },
    h("p.item-title", badge(refusal.kind), h("span", reason)),
    h("button.payload", { type: "button", title: "Show it all", onclick: showPayload }, payload.slice(0, 400)),
    h(
      "p.detail",
      refusal.source && `${refusal.source} · `,
      refusal.sent_by && `key ${refusal.sent_by} · `,
      since(refused_at),
    ),
  );
}

function questionRow(answer) {
  const send = (verb) => act("POST", `v1/questions/${encodeURIComponent(answer.id)}/${verb}`);
  const queued = ({ id }) => toast("good", ["Queued again. ", h("a", { href: href("ask", { id }) }, "See the answer")]);

  async function submit({ question }) {
    const asked = await request("POST", "v1/questions", { body: inNamespace({ ...askedAs(answer), question }) });
    queued(asked);
    await send("dismiss");
  }

  const correct = () =>
    openForm(
      { title: "Correct this question", verb: "Ask", submit },
      notice("warn", sentence(answer.reason ?? "")),
      field("Question", textInput("question", { required: true, value: answer.question })),
    );
  const retry = () => send("retry").then(queued);
  return problemRow(
    { noun: "question", gist: answer.question, correct, retry, dismiss: () => send("dismiss") },
    h("p.item-title", h("a.name", { href: href("ask", { id: answer.id }), dir: "auto" }, answer.question)),
    h("p.detail", sentence(answer.reason ?? ""), " · ", since(answer.asked_at)),
  );
}

function reportRow({ id, text, source, time, url, reason }) {
  const send = (verb) => act("POST", `v1/reports/${encodeURIComponent(id)}/${verb}`, { query: inNamespace() });
  const queued = (sent) =>
    toast("good", ["Queued again. ", h("a", { href: href("review", { report: sent.id }) }, "See its proposals")]);

  // Under this id, a second correction is a new version of the first. The time keeps its dates as they were meant.
  async function submit(fields) {
    const body = inNamespace({ ...fields, id: `correction-of-${id}`, source, time, url });
    const sent = await request("POST", "v1/reports", { body });
    await send("dismiss");
    queued(sent);
  }

  const correct = () =>
    openForm(
      { title: "Correct this report", verb: "Propose edits", submit },
      notice("warn", sentence(reason ?? "")),
      field("Text", h("textarea", { name: "text", rows: 7, required: true, dir: "auto", value: text })),
    );
  const retry = () => send("retry").then(queued);
  return problemRow(
    { noun: "report", gist: text, correct, retry, dismiss: () => send("dismiss") },
    h("blockquote", { dir: "auto" }, text.length > 400 ? `${text.slice(0, 400)}…` : text),
    h("p.detail", sentence(reason ?? ""), ` · ${source}, ${moment(time)}`),
  );
}
