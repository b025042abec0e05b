// Modal dialogs. The browser traps the focus in them, closes them on Escape, and gives the focus back.

import { button, form } from "./controls.js";
import { h, newId } from "./dom.js";
import { icon } from "./icons.js";

export function openDialog(title, ...content) {
  const heading = h("h2", { id: newId() }, title);
  const close = h("button.icon-button", { "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  const attributes = { "aria-labelledby": heading.id, onclose: () => dialog.remove() };
  const dialog = h("dialog", attributes, h("header", heading, close), h(".dialog-body", content));
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input, textarea")?.focus();
  return dialog;
}

/** Stays open, with what was typed, until `submit` succeeds. */
export function openForm({ title, verb, kind = "primary", submit }, ...content) {
  const actions = h(
    "footer",
    button("Cancel", () => dialog.close()),
    h("button.button", { class: kind }, verb),
  );
  const submitAndClose = (fields) => Promise.resolve(submit(fields)).then(() => dialog.close());
  const dialog = openDialog(title, form(submitAndClose, content, actions));
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
