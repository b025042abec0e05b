// What a region shows while it loads, when it has nothing, and when it failed.

import { isWorthShowing } from "./api.js";
import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";
import { latestOnly } from "./pacing.js";

export const loading = () => h(".skeleton", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

export const empty = (symbol, title, about, ...more) =>
  h(".state", h("span.state-icon", icon(symbol)), h("h2", title), about && h("p", about), more);

export function failure(error, retry) {
  const title = error.status === 403 ? "Not allowed" : "This could not be loaded";
  const state = empty("alert", title, sentence(error.message), retry && button("Try again", retry));
  state.classList.add("failed");
  state.setAttribute("role", "alert");
  return state;
}

/**
 * Keeps `element` showing `draw(await load(signal))`, and returns the function that brings it up to date.
 * An unchanged reply is not drawn again, so refreshing does not disturb focus or a selection.
 */
export function region(element, signal, load, draw) {
  const nextSignal = latestOnly(signal);
  let shown;
  async function refresh() {
    element.setAttribute("aria-busy", "true");
    try {
      const reply = await load(nextSignal());
      const text = JSON.stringify(reply);
      if (text !== shown) keepingFocus(element, () => fill(element, draw(reply)));
      shown = text;
    } catch (error) {
      if (!isWorthShowing(error)) return;
      if (error.message !== shown) fill(element, failure(error, refresh));
      shown = error.message;
    }
    element.removeAttribute("aria-busy");
  }
  fill(element, loading());
  refresh();
  return refresh;
}

/** If `redraw` removes the control that has the focus, the one that takes its place gets it. */
export function keepingFocus(element, redraw) {
  const controls = () => [...element.querySelectorAll("a, button, input, select, summary")];
  const focused = document.activeElement;
  const index = element.contains(focused) ? controls().indexOf(focused) : -1;
  redraw();
  if (index >= 0) (focused.isConnected ? focused : controls()[index])?.focus({ preventScroll: true });
}
