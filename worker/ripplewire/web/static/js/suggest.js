// A text field that suggests what the ledger already holds.

import { get } from "./api.js";
import { fill, h, newId } from "./dom.js";
import { described } from "./namesakes.js";
import { debounced, latestOnly } from "./pacing.js";

const MOST_SHOWN = 8;

export const findNames = async (prefix, signal) => (await get("v1/names", { prefix }, signal)).names;

/** Finds among the catalog's "relations" or "sources". */
export function findIn(list) {
  let catalog;
  return async (text) => {
    catalog ??= await get("v1/catalog");
    const fitting = catalog[list].filter((name) => name.toLowerCase().includes(text.toLowerCase()));
    return fitting.slice(0, MOST_SHOWN).map((name) => ({ name }));
  };
}

/** `find(text, signal)` gives `{name, id}` objects. Returns the element to show in place of `input`. */
export function suggesting(input, find, onPick = () => {}) {
  const list = h("ul.suggestions", { id: newId(), role: "listbox", "aria-label": "Suggestions", hidden: true });
  const nextSignal = latestOnly();
  let found = [];
  let active = -1;

  function show(suggestions, index = -1) {
    [found, active] = [suggestions, index];
    fill(list, found.map(option));
    list.hidden = !found.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function option(item, index) {
    function onmousedown(event) {
      event.preventDefault(); // The field would lose the focus, which closes the list.
      pick(item);
    }
    const attributes = {
      id: `${list.id}-${index}`,
      role: "option",
      "aria-selected": String(index === active),
      onmousedown,
    };
    return h("li.described", attributes, described(item));
  }

  function pick(item) {
    input.value = item.name;
    close();
    onPick(item);
  }

  function close() {
    nextSignal();
    show([]);
  }

  async function look() {
    const [text, signal] = [input.value.trim(), nextSignal()];
    const suggestions = text ? await find(text, signal).catch(() => []) : [];
    if (!signal.aborted && document.activeElement === input) show(suggestions);
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (list.hidden) return;
    if (step) show(found, (Math.max(active, step < 0 ? 0 : -1) + step + found.length) % found.length);
    else if (event.key === "Enter" && active >= 0) pick(found[active]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  }

  input.setAttribute("role", "combobox");
  input.setAttribute("aria-controls", list.id);
  input.setAttribute("aria-autocomplete", "list");
  input.addEventListener("input", debounced(look, 100));
  input.addEventListener("input", () => show(found));
  input.addEventListener("keydown", onKey);
  input.addEventListener("blur", close);
  close();
  return h(".suggesting", input, list);
}
