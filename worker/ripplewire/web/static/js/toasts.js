// Short messages about what an action did.

import { h } from "./dom.js";
import { icon } from "./icons.js";

const SECONDS = { good: 8, warn: 15, bad: 15 };
const MOST_SHOWN = 3;

export const toasts = h(".toasts", { role: "status", "aria-live": "polite" });

export function toast(tone, message) {
  const close = h(
    "button.icon-button",
    { "aria-label": "Dismiss message", onclick: () => shown.remove() },
    icon("close"),
  );
  const shown = h(".toast", { class: tone }, icon(tone === "good" ? "check" : "alert"), h("p", message), close);
  if (toasts.children.length >= MOST_SHOWN) toasts.firstChild.remove();
  toasts.append(shown);
  setTimeout(() => shown.remove(), SECONDS[tone] * 1000);
}
