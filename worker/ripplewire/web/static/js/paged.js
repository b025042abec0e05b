// A list that is fetched a page at a time, and can be refreshed without losing the pages already shown.

import { button } from "./controls.js";
import { h } from "./dom.js";
import { region } from "./states.js";

export const PAGE = 25;

/** `fetchPage(last, signal)` gives up to PAGE items that follow the item `last`. Returns the function that refreshes. */
export function pagedList(element, signal, { fetchPage, row, whenEmpty }) {
  let pages = 1;

  async function load(cancel) {
    const items = [];
    for (let page = 0; page < pages && items.length === page * PAGE; page++) {
      items.push(...(await fetchPage(items.at(-1), cancel)));
    }
    return { items, hasMore: items.length === pages * PAGE };
  }

  function showMore() {
    pages++;
    return refresh();
  }

  function draw({ items, hasMore }) {
    const more = hasMore && h(".list-footer", button("Show more", showMore));
    return items.length ? [h("ul.rows", items.map(row)), more] : whenEmpty();
  }

  const refresh = region(element, signal, load, draw);
  return refresh;
}
