// One entity: its timeline, what holds, and every version, under both clocks.

import { get } from "../api.js";
import { clockControls } from "../clocks.js";
import { button, writing } from "../controls.js";
import { h } from "../dom.js";
import { addFact } from "../editing.js";
import { factsCard, historyCard, mentionsCard, timelineCard, unresolvedNotice } from "../entity-cards.js";
import { eraseButton } from "../erasing.js";
import { counted } from "../format.js";
import { debounced, repeat } from "../pacing.js";
import { pageHeader } from "../parts.js";
import { entityHref, href, remember } from "../place.js";
import { listen } from "../signals.js";
import { empty, region } from "../states.js";
import { axisFor } from "../time-axis.js";

const PAGE = 100;

export function entityPage({ subject, subject_id, relation, at, known_at, zoom }, signal) {
  const key = { subject, subject_id, relation };
  const clocks = { at, known_at };
  const name = subject ?? subject_id ?? "Entity";
  const controls = clockControls(clocks, debounced(onClocksMoved, 60, signal));
  const body = h(".stack");
  let pages = 1;
  let near; // Looked for once, not at each refresh.

  function onClocksMoved() {
    remember({ ...key, ...clocks, zoom });
    refresh();
  }

  function showOlder() {
    pages++;
    return refresh();
  }

  async function history(query, cancel) {
    let [versions, cursor] = [[], null];
    for (let page = 0; page < pages && (cursor || !page); page++) {
      const reply = await get("v1/history", { ...key, ...query, cursor, limit: PAGE }, cancel);
      [versions, cursor] = [[...versions, ...reply.versions], reply.next];
    }
    return { versions, hasMore: Boolean(cursor) };
  }

  async function load(cancel) {
    try {
      const reply = await get("v1/facts", { ...key, ...clocks, suggest: !near }, cancel);
      const { position, near_names, near_relations, ...reading } = reply;
      near ??= { names: near_names, relations: near_relations };
      // The other reads see the same events as the first.
      const pinned = clocks.known_at ? clocks : { ...clocks, position };
      const [known, mentions, everything] = await Promise.all([
        history(pinned, cancel),
        relation ? { facts: [] } : get("v1/mentions", { object: subject, object_id: subject_id, ...pinned }, cancel),
        // The axis and the sliders span all that is known today, so they stay put as the clocks move.
        clocks.known_at && history({}, cancel),
      ]);
      return { reading, known, mentions, everything: everything || known, clocks: { ...clocks } };
    } catch (error) {
      if (error.status !== 409) throw error;
      return { candidates: error.body.candidates };
    }
  }

  function draw({ candidates, reading, known, mentions, everything, clocks }) {
    controls.element.hidden = !everything?.versions.length;
    if (candidates) return namesakes(name, candidates, { relation });
    if (!everything.versions.length) {
      return [
        unresolvedNotice(reading.unresolved),
        mentionsCard(mentions, clocks),
        unknown(name, key, mentions.facts.length > 0, near),
      ];
    }
    const dates = everything.versions.flatMap((version) => [version.valid_from, version.valid_to]).filter(Boolean);
    const axis = axisFor(dates.map(Date.parse), Date.now(), zoom);
    controls.fit(
      axis,
      everything.versions
        .flatMap((version) => [version.recorded_at, version.retracted_by?.recorded_at])
        .filter(Boolean),
    );
    const hrefWith = (changes) => href("entity", { ...key, ...clocks, zoom, ...changes });
    const remark =
      known.hasMore && `Drawn from the latest ${counted(known.versions.length, "version")}, and what holds.`;
    const older = known.hasMore && button("Show older versions", showOlder);
    return [
      unresolvedNotice(reading.unresolved),
      known.versions.length > 0 &&
        timelineCard(withHeld(known, reading.facts), axis, clocks, { zoom, hrefWith, remark }),
      h(".entity-columns", factsCard(reading, clocks), mentionsCard(mentions, clocks)),
      known.versions.length > 0 && historyCard(known.versions, older),
    ];
  }

  const refresh = region(body, signal, load, draw);
  listen("edited", refresh, signal);
  repeat(async () => body.hasAttribute("aria-busy") || refresh(), 3000, signal);
  const about = [
    subject_id && [h("code", subject_id), " "],
    relation && [
      "Only ",
      h("strong", relation),
      ". ",
      h("a", { href: entityHref(subject, subject_id) }, "Show every relation"),
    ],
  ];
  const actions = [
    h("a.button", { href: href("edits", { search: name.slice(0, 200) }) }, "Its edits"),
    writing(button("Add a fact about it", () => addFact(key))),
    eraseButton(key),
  ];
  return [pageHeader(name, (subject_id || relation) && about, actions), controls.element, body];
}

/** A busy relation can fill a whole page of history; what holds in the others is still drawn. */
function withHeld({ versions, hasMore }, facts) {
  const listed = new Set(versions.map((version) => version.relation));
  const unlisted = hasMore ? facts.filter((fact) => !listed.has(fact.relation)).slice(0, PAGE) : [];
  return [...versions, ...unlisted.map((fact) => ({ ...fact, status: "current" }))];
}

function namesakes(name, candidates, more) {
  const links = candidates.map((one) =>
    h("a.button", { href: entityHref(one.subject, one.subject_id, more) }, one.subject, h("code", one.subject_id)),
  );
  return h(
    "section.card",
    empty("search", "Which one do you mean?", `The name “${name}” fits several ids.`, h(".actions", links)),
  );
}

function unknown(name, key, isMentioned, near) {
  const about = isMentioned
    ? "It appears only as the value of other facts."
    : "Names match whatever their case or spacing, but must be whole.";
  const link = (label, address) => h("a.button", { href: address, dir: "auto" }, label);
  const links = [
    ...near.names.map((other) => link(other, entityHref(other, undefined, { relation: key.relation }))),
    ...near.relations.map((relation) => link(relation, entityHref(key.subject, key.subject_id, { relation }))),
  ];
  return h(
    "section.card",
    empty(
      "ledger",
      `No facts about “${name}”`,
      links.length ? "Did you mean one of these?" : about,
      links.length > 0 && h(".actions", links),
      writing(button("Add the first fact", () => addFact(key), "primary")),
    ),
  );
}
