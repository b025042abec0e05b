// The controls for the two clocks: what was true when, and what was known when.

import { button, field, textInput } from "./controls.js";
import { h } from "./dom.js";
import { dateOn } from "./time-axis.js";

const STEPS = 500;

/** Changes `clocks.at` and `clocks.known_at`, then calls `onChange`. `fit` gives the sliders their ranges. */
export function clockControls(clocks, onChange) {
  let [axis, learned] = [null, []];
  const at = clock("at", "True at", "In the world", (step) =>
    dateOn(axis, axis.start + ((axis.end - axis.start) * step) / STEPS),
  );
  const known = clock("known_at", "As known at", "Leaves out what was recorded later", (step) => learned[step] ?? "");
  const reset = button("Back to now", () => set({ at: "", known_at: "" }));

  function clock(name, label, hint, valueAt) {
    const input = textInput(name, { placeholder: "Now", onchange: () => set({ [name]: input.value.trim() }) });
    const oninput = () => set({ [name]: valueAt(Number(slider.value)) }, slider);
    const slider = h("input", { type: "range", min: 0, disabled: true, "aria-label": `Move “${label}”`, oninput });
    return { input, slider, element: h(".clock", field([label, h("span.muted", hint)], input), slider) };
  }

  function set(changes, moved) {
    Object.assign(clocks, changes);
    show(moved);
    onChange();
  }

  function show(moved) {
    for (const { input, slider } of [at, known]) {
      input.value = clocks[input.name] ?? "";
      slider.setAttribute("aria-valuetext", input.value || "now");
    }
    at.input.placeholder = clocks.known_at ? "The same time" : "Now";
    reset.disabled = !clocks.at && !clocks.known_at;
    if (!axis) return;
    const knownAt = Date.parse(clocks.known_at);
    if (moved !== at.slider) at.slider.value = axis.share(instantOf(clocks)) * STEPS;
    if (moved !== known.slider) {
      known.slider.value = clocks.known_at
        ? learned.findLastIndex((time) => Date.parse(time) <= knownAt)
        : learned.length;
    }
  }

  /** The second slider stops at each time that something was recorded, and last at now. */
  function fit(newAxis, recordedTimes) {
    [axis, learned] = [newAxis, [...new Set(recordedTimes)].sort()];
    Object.assign(at.slider, { max: STEPS, disabled: false });
    Object.assign(known.slider, { max: learned.length, disabled: false });
    show();
  }

  show();
  return { fit, element: h("section.card.clocks", { "aria-label": "Clocks" }, at.element, known.element, reset) };
}

export function instantOf({ at, known_at }) {
  const instant = Date.parse(at || known_at);
  return Number.isNaN(instant) ? Date.now() : instant;
}
