// The live feed of edits.

import { get, isWorthShowing } from "../api.js";
import { button, choice, textInput, writing } from "../controls.js";
import { fill, h } from "../dom.js";
import { editRow } from "../edit-row.js";
import { addFact } from "../editing.js";
import { number } from "../format.js";
import { icon } from "../icons.js";
import { debounced, latestOnly, repeat } from "../pacing.js";
import { entityLink, pageHeader } from "../parts.js";
import { currentPlace, href, remember } from "../place.js";
import { listen } from "../signals.js";
import { empty, failure, keepingFocus, loading } from "../states.js";

const PAGE = 40;
// A request searches a bounded stretch of the ledger. After this many, the user decides whether to go on.
const REQUESTS_AT_A_TIME = 12;
const OPS = [
  ["", "All kinds"],
  ["set", "Set"],
  ["add", "Add"],
  ["end", "End"],
  ["retract", "Retract"],
  ["alias", "Alias"],
  ["rule", "Rule"],
];

export function editsPage(parameters, signal) {
  const filters = {
    search: parameters.search,
    entity: parameters.entity,
    entity_id: parameters.entity_id,
    source: parameters.source,
    relation: parameters.relation,
    op: parameters.op,
  };
  const [list, footer, newer] = [h("ol.edits", { "aria-label": "Edits" }), h(".list-footer"), h(".newer")];
  const live = h("button.button.live", {
    type: "button",
    title: "Pause or resume",
    onclick: () => setPaused(!isPaused),
  });
  const nextSignal = latestOnly(signal);
  // `position` is the last one that the list accounts for, and null while the list is not to be trusted.
  let [edits, rows, position, next] = [[], new Map(), null, null];
  let [isPaused, isLoading, showsOlder] = [false, false, false];
  const isFiltered = () => Object.values(filters).some(Boolean);

  /** Draws as each stretch is searched, but replaces a list in place only once it has the whole of the new one. */
  async function load({ older = false, inPlace = false } = {}) {
    const cancel = nextSignal();
    const found = older ? [...edits] : [];
    const wanted = found.length + PAGE;
    let [before, head] = older ? [next, position] : [];
    [isLoading, showsOlder] = [true, older];
    try {
      for (let count = 1, isDone = false; !isDone; count++) {
        const page = await get("v1/edits", { ...filters, before, limit: wanted - found.length }, cancel);
        found.push(...page.edits);
        [before, head] = [page.next, head ?? page.position];
        isDone = !before || found.length >= wanted || count === REQUESTS_AT_A_TIME;
        if (isDone || !inPlace) show(found, before, head, isDone, inPlace);
      }
    } catch (error) {
      if (!isWorthShowing(error)) return;
      [edits, position] = [[], null];
      fill(list);
      fill(footer, failure(error, load));
    }
    isLoading = false;
  }

  function show(found, before, head, isDone, markArrivals) {
    const known = rows;
    rows = new Map();
    for (const edit of found) {
      const content = JSON.stringify(edit);
      const row = known.get(content) ?? editRow(edit);
      row.classList.toggle("arrived", markArrivals && edit.event.position > position);
      rows.set(content, row);
    }
    if (!showsOlder) fill(newer);
    [edits, next, position] = [[...found], before, head];
    keepingFocus(list.parentElement, () => {
      fill(list, [...rows.values()]);
      fill(
        footer,
        isDone ? ending() : h("p.muted", { role: "status" }, `Searching… back to position ${number(before)}`),
      );
    });
  }

  function ending() {
    const older = (label) => button(label, () => load({ older: true }));
    if (next && edits.length % PAGE === 0 && edits.length) return older("Show older edits");
    if (next) return [h("p.muted", `Searched back to position ${number(next)}.`), older("Search further back")];
    if (edits.length) return null;
    if (!isFiltered()) return firstSteps();
    return empty(
      "search",
      "No edits match",
      "Try fewer words or filters.",
      h("a.button", { href: href("edits") }, "Clear the filters"),
    );
  }

  /** The list moves only while the user is at its top; otherwise new edits wait behind a button. */
  async function follow() {
    if (isLoading) return;
    if (position === null) return load();
    const asked = position;
    const news = await get("v1/edits", { ...filters, after: asked, limit: 1 }, signal).catch(() => null);
    live.classList.toggle("lost", !news);
    setPaused(isPaused);
    if (!news || isLoading || position !== asked) return;
    const hasNews = news.edits.length > 0 || Boolean(news.next);
    // An edit that the filters hide can still supersede one that they show.
    const mayBeStale = isFiltered() && edits.length > 0 && news.position !== position;
    const mayMove = !isPaused && !showsOlder && scrollY < 120 && !document.querySelector("dialog");
    if (mayMove && (hasNews || mayBeStale)) await load({ inPlace: true });
    else if (!hasNews) position = news.position;
    else if (!newer.firstChild) fill(newer, button("Show new edits", catchUp, "primary"));
  }

  function catchUp() {
    scrollTo(0, 0);
    return load({ inPlace: true });
  }

  function setPaused(paused) {
    isPaused = paused;
    live.classList.toggle("paused", paused);
    live.textContent = live.classList.contains("lost") ? "Reconnecting" : paused ? "Paused" : "Live";
  }

  function refilter(changes) {
    remember(Object.assign(filters, changes));
    load();
  }

  fill(footer, loading());
  setPaused(false);
  load();
  repeat(follow, 1000, signal);
  listen("edited", () => load({ inPlace: true }), signal);
  return [
    pageHeader("Edits", "Every change to the ledger, as it is recorded.", live),
    filterBar(filters, refilter, signal),
    (filters.entity || filters.entity_id) && entityNotice(filters),
    newer,
    h("section.card", list, footer),
  ];
}

const entityNotice = ({ entity, entity_id }) =>
  h(
    "p.muted",
    "Only edits that have ",
    entityLink(entity ?? entity_id, entity_id),
    entity_id && [" ", h("code", entity_id)],
    " as their subject or value, under any of its names. ",
    h("a", { href: href("edits") }, "Show all edits"),
  );

function filterBar(filters, refilter, signal) {
  const oninput = debounced(() => refilter({ search: search.value.trim() }), 200, signal);
  const hints = { "aria-label": "Search edits", placeholder: "Search subjects, relations and values" };
  const search = textInput("search", { ...hints, type: "search", maxlength: 200, value: filters.search, oninput });
  const menu = (name, label, options) =>
    choice(
      { "aria-label": label, onchange: (event) => refilter({ [name]: event.target.value }) },
      options,
      filters[name],
    );
  const listed = (name, label, names) =>
    menu(name, label, [
      ["", `All ${name}s`],
      ...[...new Set([filters[name], ...names])]
        .filter(Boolean)
        .sort()
        .map((one) => [one, one]),
    ]);
  const menus = h(".filter-menus");
  const drawMenus = ({ sources = [], relations = [] }) =>
    keepingFocus(menus, () =>
      fill(
        menus,
        listed("source", "Source", sources),
        listed("relation", "Relation", relations),
        menu("op", "Kind", OPS),
      ),
    );
  let offered;
  async function learn() {
    const { sources, relations } = await get("v1/catalog", {}, signal);
    const catalog = JSON.stringify([sources.toSorted(), relations]);
    if (catalog !== offered) drawMenus({ sources, relations });
    offered = catalog;
  }
  drawMenus({});
  // If this fails, so does the list, which says why.
  learn().catch(() => {});
  repeat(learn, 3000, signal);
  return h(".filters", { role: "search" }, h(".with-icon", icon("search"), search), menus);
}

function firstSteps() {
  const { namespace } = currentPlace();
  const flag = namespace === "default" ? "" : ` --namespace '${namespace.replaceAll("'", "'\\''")}'`;
  return empty(
    "edits",
    "No edits yet",
    "Add a fact here, or publish a file of them. Each edit appears as soon as it is recorded.",
    writing(button("Add the first fact", () => addFact(), "primary")),
    h("pre", `ripplewire publish facts.csv${flag}`),
  );
}
