// The refs, such as articles, whose answers are now wrong or soon will be.

import { get, inNamespace, request } from "./api.js";
import { oldToNew, whenAndWhy } from "./causes.js";
import { button, writing } from "./controls.js";
import { openForm } from "./dialog.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { badge, card } from "./parts.js";
import { href } from "./place.js";
import { empty, region } from "./states.js";

const PAGE = 100;

/** Judging every answer is costly, so the list is fetched again only when the user acts. */
export function staleRefs(signal) {
  const body = h(".stack");
  let pages = 1;
  let position;

  async function load(cancel) {
    const found = { stale: [], upcoming: [], unchecked: [], checked: 0 };
    for (let page = 0; page < pages && found.next !== null; page++) {
      const more = await get("v1/stale", { limit: PAGE, cursor: found.next }, cancel);
      if (page === 0) position = more.position;
      found.stale.push(...more.stale);
      found.upcoming.push(...more.upcoming);
      found.unchecked.push(...more.unchecked);
      Object.assign(found, { checked: found.checked + more.checked, next: more.next });
    }
    return found;
  }

  const settle = (verb, fields) => request("POST", `v1/stale/${verb}`, { body: inNamespace(fields) }).finally(refresh);

  function forget(ref) {
    openForm(
      { title: "Stop checking this ref?", verb: "Forget", kind: "danger", submit: () => settle("forget", { ref }) },
      h("p.statement", ref),
      h("p.muted", "Its stored answers and watches stay, without it."),
    );
  }

  function list(items, isStale) {
    const rows = [...Map.groupBy(items, (item) => item.ref)].map(([ref, ofRef]) =>
      h(
        "li",
        h(
          ".row-head",
          h("code", { dir: "auto" }, ref),
          isStale && writing(button("Mark corrected", () => settle("corrected", { ref, position }), "small")),
          writing(button("Forget", () => forget(ref), "small")),
        ),
        ofRef.map((item) => answerRow(item, isStale)),
      ),
    );
    const none = isStale ? "Every answer still stands." : "No scheduled fact will change an answer.";
    return rows.length ? h("ul.rows", rows) : h("p.card-note", none);
  }

  function showMore() {
    pages++;
    return refresh();
  }

  function draw({ stale, upcoming, unchecked, checked, next }) {
    if (!checked && !unchecked.length) {
      const how =
        "Give a watch or a question your own ref, such as an article’s id. It is listed here once it is wrong.";
      return h("section.card", empty("book", "Nothing has a ref yet", how));
    }
    return [
      h(
        ".halves",
        card("Now wrong", h("span.muted", `Answers checked: ${number(checked)}`), list(stale, true)),
        card("About to be", h("span.muted", "By a scheduled fact"), list(upcoming, false)),
      ),
      unchecked.length > 0 && card("Not checked", h("span.muted", "No answer to judge"), list(unchecked, false)),
      h(
        ".list-footer",
        next && button("Check more", showMore),
        button("Check again", () => refresh()),
      ),
    ];
  }

  const refresh = region(body, signal, load, draw);
  return body;
}

function answerRow(item, isStale) {
  const link =
    item.kind === "watch" ? { href: href("watches", { id: item.id }) } : { href: href("ask", { id: item.id }) };
  return h(
    ".stale-answer",
    h("a.asked", { ...link, dir: "auto" }, item.question),
    item.status ? h("p.watch-answer", badge(item.status)) : oldToNew(item),
    item.trigger && whenAndWhy(item, isStale ? "Since " : "From "),
  );
}
