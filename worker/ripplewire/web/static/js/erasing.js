// Erasing an entity: first what would go, then the deed.

import { inNamespace, request } from "./api.js";
import { button } from "./controls.js";
import { openDialog, openForm } from "./dialog.js";
import { h } from "./dom.js";
import { number, sentence } from "./format.js";
import { definitions, notice } from "./parts.js";
import { go, href } from "./place.js";
import { session } from "./session.js";
import { toast } from "./toasts.js";

export const mayErase = () => session.scope === "admin";

export const eraseButton = (who) => mayErase() && button("Erase…", () => previewErasure(who));

export async function previewErasure({ subject, subject_id }) {
  const send = (dry_run) => request("POST", "v1/erase", { body: inNamespace({ subject, subject_id, dry_run }) });
  const { names, ids, events, others, remarks } = await send(true);
  const counts = Object.entries({ events, ...others }).filter(([, count]) => count);
  const warnings = remarks.map((remark) => notice("warn", remark));
  if (!counts.length) {
    return openDialog("Nothing to erase", h("p", `Nothing mentions “${subject ?? subject_id}”.`), warnings);
  }
  async function submit() {
    const { unfinished } = await send(false);
    if (unfinished.length) toast("bad", `Erased, but its text may still be in a file: ${unfinished.join("; ")}.`);
    else toast("good", "Erased.");
    go(href("desk", { show: "erasures" }));
  }
  return openForm(
    { title: "Erase this entity", verb: "Erase for good", kind: "danger", submit },
    definitions({
      Names: names.join("; "),
      Ids: ids.join("; "),
      ...Object.fromEntries(counts.map(([kind, count]) => [sentence(kind), number(count)])),
    }),
    warnings,
    h("p.muted", "This cannot be undone. Where it was the value of a fact, that fact becomes vacant."),
  );
}
