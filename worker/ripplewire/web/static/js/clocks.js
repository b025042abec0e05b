// The controls for the two clocks: what was true when, and what was known when.

import { button, field, textInput } from "./controls.js";
import { h } from "./dom.js";
import { dateOn } from "./time-axis.js";
import { instantOf, timeZone, typed } from "./zone.js";

const STEPS = 500;

/**
 * Changes `clocks.at` and `clocks.known_at`, then calls `onChange`, with whether the first slider did it.
 * `fit` gives the sliders their ranges.
 */
export function clockControls(clocks, onChange) {
  let [axis, learned] = [null, []];
  const at = clock("at", "True at", (step) => dateOn(axis, axis.start + ((axis.end - axis.start) * step) / STEPS));
  const known = clock("known_at", "As known at", (step) => typed(learned[step]) ?? "");
  const reset = button("Back to now", () => set({ at: "", known_at: "" }));

  function clock(name, label, valueAt) {
    const onchange = () => set({ [name]: input.value.trim() });
    const input = textInput(name, { placeholder: "Now", value: typed(clocks[name]), onchange });
    const oninput = () => set({ [name]: valueAt(Number(slider.value)) }, slider);
    const slider = h("input", { type: "range", min: 0, disabled: true, "aria-label": `Move “${label}”`, oninput });
    return { name, input, slider, element: h(".clock", field(label, input), slider) };
  }

  // Only here is a field's text replaced, so that a redraw never erases what is being typed.
  function set(changes, moved) {
    Object.assign(clocks, changes);
    for (const { name, input } of [at, known]) if (name in changes) input.value = changes[name];
    show(moved);
    onChange(moved === at.slider);
  }

  function show(moved) {
    for (const { name, slider } of [at, known]) slider.setAttribute("aria-valuetext", clocks[name] || "now");
    at.input.placeholder = clocks.known_at ? "The same time" : "Now";
    reset.disabled = !clocks.at && !clocks.known_at;
    if (!axis) return;
    if (moved !== at.slider) at.slider.value = axis.share(instantShown(clocks)) * STEPS;
    if (moved !== known.slider) known.slider.value = clocks.known_at ? stopAt(clocks.known_at) : learned.length;
  }

  /** Stops can be less than a millisecond apart, which only their text tells. */
  function stopAt(text) {
    const [exact, instant] = [learned.map(typed).indexOf(text), instantOf(text)];
    return exact >= 0 ? exact : learned.findLastIndex((time) => instantOf(time) <= instant);
  }

  /** The second slider stops at each time that something was recorded, and last at now. */
  function fit(newAxis, recordedTimes) {
    [axis, learned] = [newAxis, [...new Set(recordedTimes)].sort()];
    Object.assign(at.slider, { max: STEPS, disabled: false });
    Object.assign(known.slider, { max: learned.length, disabled: false });
    show();
  }

  show();
  const about = `“True at” is a time in the world. “As known at” leaves out what was recorded later. Both are in ${timeZone}.`;
  const element = h(
    "section.card.clocks",
    { "aria-label": "Clocks" },
    at.element,
    known.element,
    reset,
    h("p.detail", about),
  );
  return { fit, element };
}

export function instantShown({ at, known_at }) {
  const instant = instantOf(at || known_at);
  return Number.isNaN(instant) ? Date.now() : instant;
}
