// One entity: its timeline, what holds, and every version, under both clocks.

import { get } from "../api.js";
import { clockControls, instantShown } from "../clocks.js";
import { button, inLabels, writing } from "../controls.js";
import { fill, h } from "../dom.js";
import { addFact } from "../editing.js";
import { factsCard, historyCard, mentionsCard, timelineCard, unresolvedNotice } from "../entity-cards.js";
import { eraseButton } from "../erasing.js";
import { counted, moment } from "../format.js";
import { entityButtons, findNamesakes } from "../namesakes.js";
import { debounced, repeat } from "../pacing.js";
import { notice, pageHeader } from "../parts.js";
import { entityHref, href, remember } from "../place.js";
import { listen } from "../signals.js";
import { empty, region } from "../states.js";
import { findNames } from "../suggest.js";
import { ZOOMS, axisFor } from "../time-axis.js";
import { rowsOf } from "../timeline.js";
import { instantOf } from "../zone.js";

const PAGE = 100;
// Of history, fetched unasked to reach back to the time that is shown.
const MOST_PAGES_UNASKED = 10;

export function entityPage({ subject, subject_id, relation, at, known_at, zoom }, signal) {
  const key = { subject, subject_id, relation };
  const clocks = { at, known_at };
  const name = subject ?? subject_id ?? "Entity";
  const reload = debounced(rememberAndRefresh, 60, signal);
  const controls = clockControls(clocks, onClocksMoved);
  const [body, otherNames] = [h(".stack"), h("span.other-names")];
  let pages = 1;
  let near; // Looked for once, not at each refresh.
  let zoomedOn = { ...clocks }; // It stays put while the slider moves along the axis that it makes.

  function onClocksMoved(isAlongAxis) {
    if (!isAlongAxis) zoomedOn = { ...clocks };
    reload();
  }

  function rememberAndRefresh() {
    remember({ ...key, ...clocks, zoom });
    refresh();
  }

  function showOlder() {
    pages++;
    return refresh();
  }

  async function history(query, cancel) {
    const earliest = instantShown(zoomedOn) - (ZOOMS.get(zoom) ?? 0);
    let [versions, cursor] = [[], null];
    const isShort = () =>
      versions.length < MOST_PAGES_UNASKED * PAGE && instantOf(versions.at(-1).valid_from) > earliest;
    for (let page = 0; !page || (cursor && (page < pages || isShort())); page++) {
      const reply = await get("v1/history", { ...key, ...query, cursor, limit: PAGE }, cancel);
      [versions, cursor] = [[...versions, ...reply.versions], reply.next];
    }
    return { versions, hasMore: Boolean(cursor) };
  }

  /** All that is drawn, as the ledger stands under `query`. */
  async function knowledge(query, cancel) {
    const asValue = { object: subject, object_id: subject_id, ...query };
    const [own, mentions, profile] = await Promise.all([
      history(query, cancel),
      relation ? { facts: [], versions: [] } : get("v1/mentions", asValue, cancel),
      get("v1/profile", { subject, subject_id, ...query }, cancel),
    ]);
    return { own, mentions, profile };
  }

  async function load(cancel) {
    const shown = { ...clocks };
    try {
      const reply = await get("v1/facts", { ...key, ...shown, suggest: !near }, cancel);
      const { position, near_names, near_relations, ...reading } = reply;
      near ??= { names: await namesLike(name, near_names, reading, cancel), relations: near_relations };
      const [known, today] = await Promise.all([
        // The other reads see the same events as the first.
        knowledge(shown.known_at ? shown : { ...shown, position }, cancel),
        // The axis and the sliders span all that is known today, so they stay put as the clocks move.
        shown.known_at && knowledge({}, cancel),
      ]);
      return { reading, known, today: today || known, clocks: shown, zoomedOn };
    } catch (error) {
      if (error.status === 409) return { namesakes: await findNamesakes(name, cancel) };
      if (error.body?.field) error.message = inLabels(error, controls.element);
      throw error;
    }
  }

  function draw({ namesakes, reading, known, today, clocks }) {
    const everything = today ? [...today.own.versions, ...today.mentions.versions] : [];
    controls.element.hidden = !everything.length && !clocks?.at && !clocks?.known_at;
    if (namesakes) return whichOne(name, namesakes, { relation });
    fill(otherNames, alsoKnownAs(known.profile));
    if (!everything.length) return [unresolvedNotice(reading.unresolved), unknown(name, key, near)];
    const dates = everything.flatMap((version) => [version.valid_from, version.valid_to]).filter(Boolean);
    const focus = instantShown(zoomedOn);
    const axis = ZOOMS.has(zoom)
      ? axisFor([focus - ZOOMS.get(zoom)], focus)
      : axisFor([focus, ...dates.map(instantOf)], Date.now());
    controls.fit(axis, [...today.profile.learned_at, ...everything.map((version) => version.recorded_at)]);
    const { own, mentions, profile } = known;
    const hrefWith = (changes) => href("entity", { ...key, ...clocks, zoom, ...changes });
    const remark = own.hasMore && `Drawn from the latest ${counted(own.versions.length, "version")}, and what holds.`;
    const rows = rowsOf(withHeld(own, reading.facts), mentions.versions, profile.same_relations, !own.hasMore);
    return [
      clocks.known_at && laterEditsNotice(clocks.known_at, today.profile.learned_at, profile.learned_at),
      unresolvedNotice(reading.unresolved),
      rows.length > 0 && timelineCard(rows, axis, clocks, { zoom, hrefWith, remark }),
      h(".entity-columns", today.own.versions.length > 0 && factsCard(reading, clocks), mentionsCard(mentions, clocks)),
      own.versions.length > 0 && historyCard(own.versions, own.hasMore && button("Show older versions", showOlder)),
    ];
  }

  const refresh = region(body, signal, load, draw);
  listen("edited", refresh, signal);
  repeat(async () => body.hasAttribute("aria-busy") || refresh(), 3000, signal);
  const about = [
    subject_id && [h("code", subject_id), " "],
    otherNames,
    relation && [
      "Only ",
      h("strong", relation),
      ". ",
      h("a", { href: entityHref(subject, subject_id) }, "Show every relation"),
    ],
  ];
  const actions = [
    h("a.button", { href: href("edits", { entity: subject, entity_id: subject_id }) }, "Its edits"),
    writing(button("Add a fact about it", () => addFact(key))),
    eraseButton(key),
  ];
  return [pageHeader(name, about, actions), controls.element, body];
}

/** A busy relation can fill a whole page of history; what holds is still drawn. */
function withHeld({ versions, hasMore }, facts) {
  const listed = new Set(versions.map((version) => version.position));
  const unlisted = hasMore ? facts.filter((fact) => !listed.has(fact.position)).slice(0, PAGE) : [];
  return [...versions, ...unlisted.map((fact) => ({ ...fact, status: "current" }))];
}

function alsoKnownAs({ other_names, other_ids }) {
  const others = [...other_names.map((name) => h("bdi", name)), ...other_ids.map((id) => h("code", id))];
  return others.length > 0 && ["Also known as ", others.map((other, index) => [index > 0 && ", ", other]), " "];
}

const laterEditsNotice = (knownAt, learnedByNow, learnedByThen) =>
  learnedByNow.at(-1) !== learnedByThen.at(-1) &&
  notice("info", `Edits were recorded after ${moment(knownAt)}. This view leaves them out.`);

async function namesLike(name, misspelt, reading, signal) {
  if (reading.state !== "unknown") return [];
  const found = await findNames(name.slice(0, 200), signal);
  const others = misspelt.filter((other) => !found.some((one) => one.name === other));
  return [...found, ...others.map((other) => ({ name: other }))].filter(
    (one) => one.name.toLowerCase() !== name.toLowerCase(),
  );
}

const whichOne = (name, namesakes, more) =>
  h(
    "section.card",
    empty("search", "Which one do you mean?", `The name “${name}” fits several ids.`, entityButtons(namesakes, more)),
  );

function unknown(name, { subject, subject_id, relation }, { names, relations }) {
  const ofRelation = (other) =>
    h("a.button", { href: entityHref(subject, subject_id, { relation: other }), dir: "auto" }, other);
  return h(
    "section.card",
    empty(
      "ledger",
      relation ? `No “${relation}” for “${name}”` : `No facts about “${name}”`,
      names.length + relations.length > 0 && "Did you mean one of these?",
      relations.length > 0 && h(".actions", relations.map(ofRelation)),
      names.length > 0 && entityButtons(names, { relation }),
      writing(button("Add the first fact", () => addFact({ subject, subject_id, relation }), "primary")),
    ),
  );
}
