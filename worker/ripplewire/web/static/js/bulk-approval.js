// Choosing several proposals, and approving them at once.

import { inNamespace, request } from "./api.js";
import { button, writing } from "./controls.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { tellOutcome } from "./outcomes.js";
import { announce } from "./signals.js";
import { toast } from "./toasts.js";

/** `list` is the element that holds the rows. A choice outlasts its redrawing. */
export function bulkSelection(list) {
  const chosen = new Set();
  const boxes = () => [...list.querySelectorAll("input[type=checkbox]")];
  const checked = () => boxes().filter((box) => box.checked);
  const approve = button("Approve selected", approveChosen, "primary");
  const bar = h(".actions", button("Select those with no warning", selectClean), approve);

  function update() {
    chosen.clear();
    for (const box of checked()) chosen.add(box.value);
    bar.hidden = !boxes().length;
    approve.disabled = !chosen.size;
    approve.textContent = chosen.size ? `Approve ${chosen.size} selected` : "Approve selected";
  }

  function selectClean() {
    for (const box of boxes()) box.checked = box.hasAttribute("data-clean");
    update();
  }

  async function approveChosen() {
    const body = { ids: checked().map((box) => box.value) };
    const { proposals, left } = await request("POST", "v1/proposals/approve", { query: inNamespace(), body });
    if (proposals.length) sayApproved(proposals);
    if (left.length) toast("bad", `${counted(left.length, "proposal")} could not be approved: ${left[0].reason}.`);
    announce("counts");
  }

  const checkbox = ({ id, subject, relation, object, caution, scheduled, not_current: notCurrent }) =>
    writing(
      h("input", {
        type: "checkbox",
        value: id,
        checked: chosen.has(id),
        "data-clean": !caution && (scheduled || !notCurrent),
        "aria-label": `Select ${subject}, ${relation}, ${object}`,
        onchange: update,
      }),
    );

  new MutationObserver(update).observe(list, { childList: true });
  update();
  return { bar: writing(bar), checkbox };
}

export function sayApproved(proposals) {
  const [{ source, event_id: id }] = proposals;
  if (proposals.length === 1 && id) return tellOutcome({ source, id }, "Approved");
  const approved = proposals.length === 1 ? "Approved" : `Approved ${proposals.length}`;
  const [first, ...others] = proposals.filter((proposal) => proposal.not_current);
  if (!first) return toast("good", `${approved}.`);
  const more = others.length ? ` ${others.length} more do not hold now either.` : "";
  return toast("warn", `${approved}, but “${first.object}” does not hold now: ${first.not_current}.${more}`);
}
