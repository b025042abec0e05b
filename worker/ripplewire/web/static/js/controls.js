// Buttons, fields and forms.

import { isWorthShowing } from "./api.js";
import { fill, h, newId } from "./dom.js";
import { sentence } from "./format.js";
import { notice } from "./parts.js";
import { toast } from "./toasts.js";
import { timeZone } from "./zone.js";

export const dateHint = () => `2024, 2024-05-01 or 2024-05-01 09:30, in ${timeZone}`;

/** While `action` runs, the button ignores clicks. If it fails, the user is told why. */
export function button(label, action, kind, attributes = {}) {
  const element = h("button.button", { type: "button", class: kind, ...attributes }, label);
  // When a row leaves a list, the next takes its place; a double click or a held key must not act on that one too.
  element.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  element.addEventListener("click", (event) => {
    if (event.detail < 2) whileBusy(element, action, (error) => toast("bad", sentence(error.message)));
  });
  return element;
}

/** Marks a control that changes something, which hides it from a key that can only read. */
export function writing(control) {
  control.classList.add("writes");
  return control;
}

export const textInput = (name, attributes = {}) =>
  h("input", { type: "text", name, autocomplete: "off", dir: "auto", ...attributes });

export const dateInput = (name, attributes = {}) =>
  textInput(name, {
    pattern: String.raw`\s*\d{4}(-\d\d(-\d\d([Tt ].+)?)?)?\s*`,
    title: dateHint(),
    placeholder: "Now",
    ...attributes,
  });

/** `control` is an input, or an element around one. */
export function field(label, control, hint) {
  const input = control.querySelector("input") ?? control;
  const help = hint && h("small", { id: newId() }, hint);
  input.id = newId();
  if (help) input.setAttribute("aria-describedby", help.id);
  return h(".field", h("label", { for: input.id }, label), control, help);
}

/** `options` are pairs of a value and its label. */
export function choice(attributes, options, chosen = "") {
  const select = h(
    "select",
    attributes,
    options.map(([value, label]) => h("option", { value }, label)),
  );
  select.value = chosen;
  return select;
}

export const checkbox = (name, label, checked) =>
  h("label.checkbox", h("input", { type: "checkbox", name, checked }), label);

/** `links` are a label, an address and whether it is the one shown. */
export const tabs = (name, links) =>
  h(
    "nav.tabs",
    { "aria-label": name },
    links.map(([label, href, isOn]) => h("a", { href, "aria-current": isOn && "page" }, label)),
  );

/** `submit` gets the fields that were filled in. If it fails, the form keeps them, says why and marks the field. */
export function form(submit, ...content) {
  const problem = h(".form-problem");
  const element = h("form", content, problem);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(problem);
    for (const input of element.elements) input.removeAttribute("aria-invalid");
    // Ids are matched exactly. Elsewhere, a stray space would make another namespace or source.
    const entries = [...new FormData(element)].filter(([, value]) => value.trim());
    const given = Object.fromEntries(
      entries.map(([name, value]) => [name, name.endsWith("_id") ? value : value.trim()]),
    );
    whileBusy(
      element,
      () => submit(given),
      (error) => {
        fill(problem, notice("bad", sentence(inLabels(error, element))));
        const culprit = element.elements.namedItem(error.body?.field);
        culprit?.setAttribute("aria-invalid", "true");
        culprit?.closest("details")?.setAttribute("open", "");
        culprit?.focus();
      },
    );
  });
  return element;
}

/** The error's message, with the API's names for fields replaced by the labels that they have within `element`. */
export function inLabels({ message, body }, element) {
  const labelOf = (name) => element.querySelector(`[name="${CSS.escape(name)}"]`)?.labels?.[0]?.textContent;
  const culprit = body?.field && message.startsWith(`${body.field}: `) && labelOf(body.field);
  const reason = culprit ? message.slice(body.field.length) : message;
  // What stands in quotes is the user's own text.
  const worded = reason.replace(/'[^']*'|\b[a-z]+_[a-z]+\b/g, (word) => (labelOf(word) ? `“${labelOf(word)}”` : word));
  return (culprit || "") + worded;
}

async function whileBusy(element, action, onFailure) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await action();
  } catch (error) {
    if (isWorthShowing(error)) onFailure(error);
  } finally {
    element.removeAttribute("aria-busy");
  }
}
