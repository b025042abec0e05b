// A table as all that its source now says: choose the file, see the difference, publish it.

import { ApiError, inNamespace, request } from "../api.js";
import { button, choice, dateInput, field, form, textInput, writing } from "../controls.js";
import { openForm } from "../dialog.js";
import { fill, h } from "../dom.js";
import { counted, moment, number, sentence } from "../format.js";
import { badge, card, entityLink, notice, nothing, pageHeader, table, transition } from "../parts.js";
import { href, remember } from "../place.js";
import { announce } from "../signals.js";
import { empty, loading } from "../states.js";
import { timeZone } from "../zone.js";

const LISTS = ["columns", "skip", "rename", "split", "map"];
const LARGEST_UNPACKED = 8_000_000;
const NOTICES_SHOWN = 10;
const KINDS = { in: ["current", "In"], out: ["retracted", "Out"], changed: ["scheduled", "Changed"] };

export function tablesPage(parameters, signal) {
  const picker = h("input", { type: "file", required: true });
  const result = h(".table-result", { "aria-live": "polite" }, invitation());

  async function compare(given) {
    // The address keeps the layout, so that a bookmark serves for tomorrow's export.
    remember({ ...given, valid_from: null });
    fill(result, h("section.card", loading()));
    try {
      const body = await packed(picker.files[0]);
      const difference = await send(body, { ...given, dry_run: true }, signal);
      const publish = async (force) => {
        fill(result, outcome(await send(body, { ...given, force })));
        announce("counts");
      };
      fill(result, outcome(difference, publish));
    } catch (error) {
      fill(result);
      throw error;
    }
  }

  const layout = form(compare, fields(picker, parameters), h("footer", h("button.button.primary", "Compare")));
  // What is published must be what was compared.
  layout.addEventListener("input", () => fill(result, invitation()));
  return [
    pageHeader("Tables", "Upload a source’s latest export. Only what differs from its last word is published."),
    h("section.card.table-layout", layout),
    result,
  ];
}

function fields(picker, parameters) {
  const text = (name, attributes) => textInput(name, { value: parameters[name], ...attributes });
  const lines = (name, placeholder) => h("textarea", { name, rows: 2, placeholder, value: parameters[name] });
  const orders = [
    ["", "As other dates show"],
    ["dmy", "Day first"],
    ["mdy", "Month first"],
  ];
  return [
    field("File", picker, "CSV, TSV, xlsx or JSON."),
    h(
      ".table-fields",
      field("Source", text("source", { required: true }), "The same for each export."),
      field("Key column", text("key"), "The names. Empty if each row is one fact."),
      field("Id column", text("key_id"), "Optional. With it, a rename keeps the entity."),
      field("From", dateInput("valid_from"), `When the changes take effect, in ${timeZone}.`),
    ),
    h(
      "details",
      { open: LISTS.some((name) => parameters[name]) },
      h("summary", "Columns and format"),
      h(
        ".table-fields",
        field("Only these columns", lines("columns", "One a line")),
        field("Leave out", lines("skip", "One a line")),
        field("Rename", lines("rename", "GICS Sector=sector")),
        field("Split", lines("split", "Board=;")),
        field("Map fields", lines("map", "subject=Company")),
        field("Sheet", text("sheet")),
        field("Encoding", text("encoding", { placeholder: "As found" })),
        field("Dates", choice({ name: "date_order" }, orders, parameters.date_order)),
      ),
    ),
  ];
}

const invitation = () =>
  h("section.card", empty("tables", "The difference appears here", "Nothing is published until you have seen it."));

async function packed(file) {
  try {
    const isLarge = file.size > LARGEST_UNPACKED && !file.name.endsWith(".gz");
    return await new Response(
      isLarge ? file.stream().pipeThrough(new CompressionStream("gzip")) : file.stream(),
    ).blob();
  } catch {
    throw new ApiError("The file has changed or moved since you chose it. Choose it again.");
  }
}

function send(body, given, signal) {
  const pairs = Object.entries(inNamespace(given)).flatMap(([name, value]) =>
    (LISTS.includes(name) ? value.split(/\r?\n/).filter((line) => line.trim()) : [value]).map((one) => [name, one]),
  );
  return request("POST", `v1/snapshots?${new URLSearchParams(pairs)}`, { body, signal });
}

function outcome(difference, publish) {
  const { source, changes, events, published, stop } = difference;
  const counts = [
    `${number(difference.entities_in)} in`,
    `${number(difference.entities_out)} out`,
    `${number(difference.renamed)} renamed`,
    `${counted(difference.cells_changed, "cell")} changed`,
  ];
  const confirm = () =>
    openForm(
      { title: "Publish it all the same?", verb: "Publish", kind: "danger", submit: () => publish(true) },
      notice("warn", `${sentence(stop)}.`),
    );
  const action = button(`Publish ${counted(events, "event")}`, () => (stop ? confirm() : publish(false)), "primary");
  const shown = changes.length === 1000 && h("p.card-note", "Only the first 1,000 entities are listed.");
  return [
    notices(difference),
    card(
      counts.join(" · "),
      !published && events > 0 && writing(action),
      events
        ? [table(["Change", "Entity", "Values"], changes.map(changeRow)), shown]
        : empty("check", "Nothing to publish", `This is what ${source} last said.`),
    ),
  ];
}

function notices({ source, valid_from, events, published, stop, problems, bad_rows, remarks, overridden }) {
  const place = ({ sheet, line }) => (sheet ? `Sheet ${sheet}, row ${line}` : `Line ${line}`);
  const some = (items, line) => items.slice(0, NOTICES_SHOWN).map((item) => h("p", line(item)));
  return [
    published &&
      notice(
        "good",
        `Recorded ${counted(events, "event")}, from ${moment(valid_from)}. `,
        h("a", { href: href("edits", { source }) }, "See the edits"),
      ),
    !published && stop && notice("warn", `${sentence(stop)}.`),
    bad_rows > 0 &&
      notice(
        "bad",
        h("p", `${counted(bad_rows, "row")} could not be used.`),
        some(problems, (problem) => `${place(problem)}: ${problem.reason}`),
      ),
    overridden.length > 0 &&
      notice(
        "warn",
        h("p", `Recorded, but outranked or already superseded: ${counted(overridden.length, "new value")}.`),
        some(overridden, ({ subject, relation, object }) => `${subject} › ${relation} › ${object}`),
      ),
    remarks.length > 0 && notice("info", some(remarks, sentence)),
  ];
}

function changeRow({ subject, subject_id, change, renamed_from, cells }) {
  const values = (list) => h("bdi", list.join("; "));
  const changed = ({ relation, old, new: now }) => [
    h("span.relation", relation),
    transition(old.length > 0 && values(old), now.length ? values(now) : nothing("ended")),
  ];
  const whole = cells.map((cell) => `${cell.relation}: ${[...cell.old, ...cell.new].join("; ")}`).join(" · ");
  return [
    renamed_from && change === "changed" ? badge("scheduled", "Renamed") : badge(...KINDS[change]),
    [entityLink(subject, subject_id), subject_id && h("small.detail", ` ${subject_id}`)],
    [
      renamed_from && h("p.cell-change", changed({ relation: "name", old: [renamed_from], new: [subject] })),
      change === "changed" ? cells.map((cell) => h("p.cell-change", changed(cell))) : h("p.detail", whole),
    ],
  ];
}
