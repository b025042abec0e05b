// Events that were refused and questions that failed, each with a way to try again.

import { ApiError, get, inNamespace, request } from "../api.js";
import { button, field, tabs } from "../controls.js";
import { openDialog, openForm } from "../dialog.js";
import { h } from "../dom.js";
import { report } from "../editing.js";
import { sentence } from "../format.js";
import { repeat } from "../pacing.js";
import { PAGE, pagedList } from "../paged.js";
import { badge, notice, pageHeader, since } from "../parts.js";
import { href } from "../place.js";
import { announce, listen } from "../signals.js";
import { empty } from "../states.js";
import { toast } from "../toasts.js";

export function problemsPage({ show }, signal) {
  const list = h("section.card");
  const ofQuestions = show === "questions";
  const refresh = pagedList(list, signal, ofQuestions ? FAILED_QUESTIONS : REFUSED_EVENTS);
  listen("counts", refresh, signal);
  repeat(refresh, 5000, signal);
  const links = [
    ["Refused events", href("problems"), !ofQuestions],
    ["Failed questions", href("problems", { show: "questions" }), ofQuestions],
  ];
  return [
    pageHeader("Problems", "Nothing is dropped silently. What could not be done is kept here, with the reason."),
    tabs("Kind of problem", links),
    list,
  ];
}

const REFUSED_EVENTS = {
  fetchPage: async (last, signal) => (await get("v1/refusals", { limit: PAGE, before: last?.number }, signal)).refusals,
  whenEmpty: () =>
    empty(
      "check",
      "No refused events",
      "Malformed events, and events that reuse an id with other content, appear here.",
    ),
  row(refusal) {
    const act = (method, suffix = "") =>
      request(method, `v1/refusals/${refusal.number}${suffix}`, { query: inNamespace() });
    const dismiss = () => act("DELETE").then(() => announce("counts"));
    const showPayload = () => openDialog("Refused event", h("pre", refusal.payload));
    return h(
      "li.item",
      h(
        "div",
        h("p.item-title", badge(refusal.kind), h("span", refusal.reason)),
        h(
          "button.payload",
          { type: "button", title: "Show it all", onclick: showPayload },
          refusal.payload.slice(0, 400),
        ),
        h(
          "p.detail",
          refusal.source && `${refusal.source} · `,
          refusal.sent_by && `key ${refusal.sent_by} · `,
          since(refusal.refused_at),
        ),
      ),
      h(
        ".actions.writes",
        button("Correct…", () => correct(refusal, dismiss), "small"),
        button("Retry", async () => report(await act("POST", "/retry")), "small"),
        button("Dismiss", dismiss, "small"),
      ),
    );
  },
};

const FAILED_QUESTIONS = {
  fetchPage: async (last, signal) =>
    (await get("v1/questions", { status: "failed", limit: PAGE, before: last?.id }, signal)).questions,
  whenEmpty: () =>
    empty(
      "check",
      "No failed questions",
      "A question appears here if the model stays down or its answer cannot be used.",
    ),
  row(answer) {
    async function retry() {
      await request("POST", `v1/questions/${encodeURIComponent(answer.id)}/retry`);
      toast("good", ["Queued again. ", h("a", { href: href("ask", { id: answer.id }) }, "See the answer")]);
      announce("counts");
    }
    const title = h("p.item-title", h("a.name", { href: href("ask", { id: answer.id }) }, answer.question));
    return h(
      "li.item",
      h("div", title, h("p.detail", sentence(answer.reason ?? ""))),
      h(".actions", button("Retry", retry, "small")),
    );
  },
};

/** The text is sent as typed, since parsing it here would respell its numbers. */
function correct(refusal, dismiss) {
  async function submit({ event = "" }) {
    if (!event.trimStart().startsWith("{"))
      throw new ApiError("The event must be one JSON object.", 400, { field: "event" });
    const { receipts } = await request("POST", "v1/events", { query: { wait: true }, body: event });
    await dismiss();
    const { reason } = receipts[0];
    if (reason) toast("bad", `Refused again, and kept with your changes: ${reason}`);
    else report(receipts[0]);
  }
  const editor = h("textarea.code", {
    name: "event",
    rows: 8,
    spellcheck: "false",
    required: true,
    value: refusal.payload,
  });
  openForm(
    { title: "Correct this event", verb: "Publish", submit },
    notice("warn", refusal.reason),
    field("Event", editor),
  );
}
