// Standing questions, and how edits changed their answers.

import { get, inNamespace, request } from "../api.js";
import { cause, oldToNew } from "../causes.js";
import { answerView } from "../chain.js";
import { button, checkbox, field, tabs, textInput, writing } from "../controls.js";
import { openForm } from "../dialog.js";
import { h } from "../dom.js";
import { moment, sentence } from "../format.js";
import { repeat } from "../pacing.js";
import { PAGE, pagedList } from "../paged.js";
import { badge, card, notice, pageHeader, since } from "../parts.js";
import { go, href } from "../place.js";
import { session } from "../session.js";
import { staleRefs } from "../stale-refs.js";
import { empty, region } from "../states.js";
import { toast } from "../toasts.js";
import { subscribe } from "./alerts.js";

const EVERY = 1500;

export function watchesPage({ id, show }, signal) {
  if (id) return oneWatch(id, signal);
  const ofStale = show === "stale";
  return [
    pageHeader(
      "Watches",
      "Standing questions, answered again when an edit touches them.",
      writing(button("New watch", newWatch)),
    ),
    tabs("View", [
      ["Watches", href("watches"), !ofStale],
      ["Stale refs", href("watches", { show: "stale" }), ofStale],
    ]),
    ofStale ? staleRefs(signal) : allWatches(signal),
  ];
}

/** A question that is watched already, in the same way, keeps its one watch. */
export async function startWatching(asked) {
  const body = inNamespace({ ...asked, strict: Boolean(asked.strict) });
  const { watches } = await get("v1/watches", { question: body.question });
  const isSame = (watch) => watch.strict === body.strict && !watch.at && (watch.ref ?? null) === (body.ref ?? null);
  const earlier = watches.find(isSame);
  if (earlier) toast("good", "This question is watched already.");
  const { id } = earlier ?? (await request("POST", "v1/watches", { query: { wait: "false" }, body }));
  go(href("watches", { id }));
}

function newWatch() {
  openForm(
    { title: "Watch a question", verb: "Watch", submit: startWatching },
    field(
      "Question",
      textInput("question", { required: true }),
      "It is answered again whenever an edit touches what its answer read.",
    ),
    field("Ref", textInput("ref"), "Optional. Your own reference, such as an article’s id."),
    checkbox("strict", "Use only the ledger, never the model’s memory", session.strict),
  );
}

function allWatches(signal) {
  const [watches, changes] = [h("div"), h("div")];
  const refreshWatches = pagedList(watches, signal, {
    fetchPage: async (last, cancel) => (await get("v1/watches", { limit: PAGE, before: last?.id }, cancel)).watches,
    row: watchRow,
    whenEmpty: () =>
      empty(
        "watch",
        "No watches yet",
        "A watch is a standing question. When an edit changes its answer, you see the old answer, the new one and the cause.",
      ),
  });
  const refreshChanges = pagedList(changes, signal, {
    fetchPage: async (last, cancel) => (await get("v1/changes", { limit: PAGE, before: last?.number }, cancel)).changes,
    row: (change) =>
      changeRow(change, h("a.asked", { href: href("watches", { id: change.watch_id }), dir: "auto" }, change.question)),
    whenEmpty: () =>
      empty("edits", "No answer has changed", "Changes appear here within moments of the edit that caused them."),
  });
  repeat(() => Promise.all([refreshWatches(), refreshChanges()]), EVERY, signal);
  return h(
    ".halves",
    card("Watching", null, watches),
    card("Ripples", h("span.muted", "Answers that changed"), changes),
  );
}

function watchRow(watch) {
  const last = watch.changes.at(-1);
  return h(
    "li",
    h("a.asked", { href: href("watches", { id: watch.id }), dir: "auto" }, watch.question),
    h(
      "p.watch-answer",
      watch.status === "answered" ? h("bdi", { class: watch.stale && "muted" }, watch.answer) : badge(watch.status),
      watch.stale && watch.status !== "queued" && badge("unknown", "Being checked again"),
      watch.status === "answered" && watch.missing && badge("unknown", "May be incomplete"),
      watch.hops.some((hop) => hop.origin === "model") && badge("unknown", "Uses the model’s memory"),
    ),
    h(
      "p.detail",
      watch.ref && [h("code", watch.ref), " · "],
      watch.at && `True at ${moment(watch.at)} · `,
      last ? ["Changed ", since(last.changed_at)] : ["Unchanged; added ", since(watch.created_at)],
    ),
  );
}

const changeRow = (change, heading) =>
  h("li", heading, oldToNew(change), h("p.detail", since(change.changed_at), " · ", cause(change)));

function oneWatch(id, signal) {
  const path = `v1/watches/${encodeURIComponent(id)}`;
  const body = h(".stack");

  function remove(watch) {
    const submit = () => request("DELETE", path).then(() => go(href("watches")));
    openForm(
      { title: "Stop watching?", verb: "Stop watching", kind: "danger", submit },
      h("p.statement", watch.question),
      h("p.muted", "Its subscriptions end too. No fact is changed."),
    );
  }

  function draw(watch) {
    const changes = watch.changes.toReversed().map((change) => changeRow(change));
    return [
      watch.trouble &&
        notice("warn", `It cannot be answered at present, and will be tried again. ${sentence(watch.trouble)}`),
      watch.stale &&
        watch.status !== "queued" &&
        notice("info", "An edit has touched this answer. It is being checked again."),
      answerView(watch, [
        writing(button("Send alerts", () => subscribe(watch))),
        writing(button("Stop watching", () => remove(watch))),
      ]),
      card(
        "Changes",
        null,
        changes.length ? h("ul.rows", changes) : h("p.card-note", "The answer has not changed since the watch began."),
      ),
    ];
  }

  repeat(
    region(body, signal, (cancel) => request("GET", path, { signal: cancel }), draw),
    EVERY,
    signal,
  );
  return [pageHeader("Watch", h("a", { href: href("watches") }, "All watches")), body];
}
