// What a desk does besides publishing: merging duplicates, ending embargoes, and erasing.

import { get, inNamespace, request } from "../api.js";
import { button, field, form, tabs, textInput } from "../controls.js";
import { openForm } from "../dialog.js";
import { h } from "../dom.js";
import { mayErase, previewErasure } from "../erasing.js";
import { counted, number, sentence } from "../format.js";
import { report, tellOutcome } from "../outcomes.js";
import { repeat } from "../pacing.js";
import { PAGE, pagedList } from "../paged.js";
import { badge, card, entityLink, pageHeader, since, when } from "../parts.js";
import { href } from "../place.js";
import { mayWrite } from "../session.js";
import { announce, listen } from "../signals.js";
import { empty, region } from "../states.js";
import { findNames, suggesting } from "../suggest.js";
import { toast } from "../toasts.js";

const TABS = {
  duplicates: ["Duplicates", duplicates, "Entities and relations that are probably one. A merge can be retracted."],
  embargoes: ["Embargoes", embargoes, "Until its time, an item shows here and nowhere else."],
  erasures: ["Erasures", erasures, "Erasure removes an entity from every store. Its record names nobody."],
};

export function deskPage({ show }, signal) {
  const offered = Object.keys(TABS).filter((name) => name !== "embargoes" || mayWrite());
  const shown = offered.includes(show) ? show : "duplicates";
  const [, content, about] = TABS[shown];
  const links = offered.map((name) => [TABS[name][0], href("desk", { show: name }), name === shown]);
  return [pageHeader("Desk", about), tabs("Kind of task", links), content(signal)];
}

function duplicates(signal) {
  const list = h("section.card");
  // Finding them reads the whole namespace, so a pair that is settled just leaves the list.
  const refresh = region(list, signal, (cancel) => get("v1/duplicates", {}, cancel), draw);

  function draw({ duplicates, total }) {
    if (!total) return empty("check", "No probable duplicates", "Names that are nearly the same would appear here.");
    const more = `The likeliest ${number(duplicates.length)} of ${number(total)}.`;
    return [h("ul.rows", duplicates.map(row)), total > duplicates.length && h(".list-footer", h("p.detail", more))];
  }

  function row({ kind, one, other, reason, merge }) {
    async function settle(events, tell) {
      const { receipts } = await request("POST", "v1/events", { query: { wait: true }, body: events });
      await tell(receipts.at(-1));
      item.remove();
      if (!list.querySelector("li")) await refresh();
    }
    const alias = { ...merge, source: "console" };
    function keepApart() {
      // An alias that was retracted is not offered again. The retraction goes first, so the two are never one.
      const id = `apart-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(16)}`;
      const retraction = inNamespace({ op: "retract", source: "console", target: { id }, text: "Not the same" });
      const tell = (receipt) => (receipt.status === "recorded" ? toast("good", "Kept apart.") : report(receipt));
      return settle([retraction, { ...alias, id }], tell);
    }
    const side = ({ name, id, events }) => [
      kind === "entity" ? entityLink(name, id) : h("bdi", name),
      id && h("code", id),
      h("span.detail", counted(events, "event")),
    ];
    const item = h(
      "li.item",
      h(
        "div",
        h("p.item-title", badge(kind), side(one), h("span.muted", "and"), side(other)),
        h("p.detail", `${sentence(reason)}.`),
      ),
      h(
        ".actions.writes",
        button("Merge", () => settle([alias], report), "small"),
        button("Keep apart", keepApart, "small"),
      ),
    );
    return item;
  }

  return list;
}

function embargoes(signal) {
  const list = h("section.card");
  async function fetchPage(last, cancel) {
    const { embargoes, next } = await get("v1/embargoes", { limit: PAGE, cursor: last?.next }, cancel);
    // A full page with no `next` is the last.
    return last && !last.next ? [] : embargoes.map((item) => ({ ...item, next }));
  }
  const whenEmpty = () =>
    empty("clock", "Nothing is under embargo", "Publish with embargo_until to hold an item back.");
  const refresh = pagedList(list, signal, { fetchPage, row: embargoRow, whenEmpty });
  listen("counts", refresh, signal);
  repeat(refresh, 3000, signal);
  return list;
}

function embargoRow({ id, kind, source, embargo_until, sent_at, sent_by, content }) {
  const { op, subject, subject_id, relation, object, object_id, target, text } = content;
  const parts = [subject ?? subject_id, relation, object ?? object_id, target && `${target.source}/${target.id}`];
  const gist = kind === "report" ? text.slice(0, 400) : parts.filter(Boolean).join(" › ");
  function confirm(action, verb, consequence) {
    async function submit() {
      const { count } = await request("POST", `v1/embargoes/${action}`, { body: inNamespace({ ids: [id] }) });
      announce("counts");
      if (!count) toast("warn", "Nothing was done: it had already been released or dropped.");
      else if (action === "drop") toast("good", "Dropped.");
      else if (kind === "report") toast("good", "Released. Its proposals will appear under Review.");
      else await tellOutcome({ source, id: content.id }, "Released");
    }
    const about = [h("p", { dir: "auto" }, gist), h("p.muted", consequence)];
    openForm({ title: `${sentence(action)} this ${kind}`, verb, kind: "danger", submit }, about);
  }
  return h(
    "li.item",
    h(
      "div",
      h("p.item-title", badge(op ?? kind), h("bdi", gist)),
      h("p.detail", "Until ", when(embargo_until), ` · ${source} · `, sent_by && `key ${sent_by} · `, since(sent_at)),
    ),
    h(
      ".actions",
      button("Release…", () => confirm("release", "Release now", "Everyone who can read will see it."), "small"),
      button("Drop…", () => confirm("drop", "Drop", "It is forgotten, and never recorded."), "small"),
    ),
  );
}

function erasures(signal) {
  const list = h("section.card");
  pagedList(list, signal, {
    fetchPage: async (last, cancel) =>
      (await get("v1/erasures", { limit: PAGE, before: last?.number }, cancel)).erasures,
    whenEmpty: () => empty("check", "Nothing has been erased"),
    row: ({ events, others, erased_at, erased_by }) =>
      h(
        "li.item",
        h(
          "div",
          h("p.item-title", `${counted(events, "event")} and ${counted(others, "other row")}`),
          h("p.detail", when(erased_at), erased_by && ` · key ${erased_by}`),
        ),
      ),
  });
  return h(".stack", mayErase() && card("Erase an entity", null, h(".card-note", erasureForm())), list);
}

function erasureForm() {
  const id = textInput("subject_id");
  const name = textInput("subject", { oninput: () => (id.value = "") });
  const picking = suggesting(name, findNames, (picked) => (id.value = picked.id ?? ""));
  return form(
    previewErasure,
    h(".field-row", field("Name", picking), field("Id, among namesakes", id)),
    h(".actions", h("button.button", "See what would go")),
  );
}
