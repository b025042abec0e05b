// Edits that a model proposed from reports, waiting for a person to approve, correct or reject them.

import { get, inNamespace, request } from "../api.js";
import { bulkSelection, sayApproved } from "../bulk-approval.js";
import { button, choice, dateHint, dateInput, field, tabs, textInput, writing } from "../controls.js";
import { openForm } from "../dialog.js";
import { h } from "../dom.js";
import { embargoField } from "../editing.js";
import { evidenceLink } from "../evidence.js";
import { counted, moment, sentence } from "../format.js";
import { repeat } from "../pacing.js";
import { PAGE, pagedList } from "../paged.js";
import { badge, entityLink, externalLink, nothing, notice, pageHeader, quotation, transition } from "../parts.js";
import { go, href } from "../place.js";
import { announce, listen } from "../signals.js";
import { empty, region } from "../states.js";
import { toast } from "../toasts.js";
import { typed } from "../zone.js";

const STATUSES = { pending: "Waiting", approved: "Approved", rejected: "Rejected" };
const OPS = [
  ["set", "Replace the value"],
  ["add", "Add beside other values"],
  ["end", "End the value"],
];

export function reviewPage(parameters, signal) {
  const status = Object.hasOwn(STATUSES, parameters.status) ? parameters.status : "pending";
  const [reports, list] = [h(".stack"), h("section.card")];
  const selection = status === "pending" ? bulkSelection(list) : null;
  const refreshList = pagedList(list, signal, {
    async fetchPage(last, cancel) {
      const { proposals, next } = await get("v1/proposals", { status, limit: PAGE, cursor: last?.next }, cancel);
      return last && !last.next ? [] : proposals.map((proposal) => ({ ...proposal, next }));
    },
    row: (proposal) => proposalRow(proposal, selection),
    whenEmpty: () =>
      empty(
        "review",
        status === "pending" ? "Nothing to review" : `Nothing was ${status} yet`,
        "A model reads news and reports, and proposes edits. None reaches the ledger until it is approved.",
      ),
  });
  const refreshReports = region(reports, signal, (cancel) => reportsInHand(parameters.report, cancel), reportNotices);
  const refresh = () => Promise.all([refreshList(), refreshReports()]);
  listen("counts", refresh, signal);
  repeat(refresh, 3000, signal);
  const links = Object.entries(STATUSES).map(([name, label]) => [
    label,
    href("review", { status: name }),
    name === status,
  ]);
  return [
    pageHeader(
      "Review",
      "Edits proposed from text, with the sentence that each came from.",
      writing(button("Read a report", newReport)),
    ),
    tabs("Status", links),
    reports,
    selection?.bar,
    list,
  ];
}

function proposalRow(proposal, selection) {
  const { subject, relation, object, confidence } = proposal;
  const isPending = proposal.status === "pending";
  const replaced = proposal.supersedes.map((fact) => fact.object).join(", ");
  const change = proposal.op === "end" ? transition(object, nothing("ended")) : transition(replaced, h("bdi", object));
  const decision = (verb, kind) => button(sentence(verb), () => decide(proposal, verb), kind);
  return h(
    "li.item",
    h(
      "div",
      h(
        "p.item-title",
        isPending && selection.checkbox(proposal),
        h("span.op", { class: proposal.op }, proposal.op),
        entityLink(subject, proposal.subject_id),
        h("span.relation", relation),
        change,
        proposal.scheduled && badge("scheduled"),
      ),
      h(
        "p.detail",
        `From ${moment(proposal.valid_from ?? proposal.time)}`,
        confidence != null && ` · confidence ${Math.floor(confidence * 100)}%`,
        proposal.evidence.length > 1 && ` · ${counted(proposal.evidence.length, "report")}`,
        proposal.event_id && [" · ", evidenceLink(proposal.source, proposal.event_id)],
        proposal.corrected && " · corrected",
        proposal.reviewed_by && ` · reviewed by ${proposal.reviewed_by}`,
      ),
      proposal.evidence.map(({ text, source, time, url }) => [
        quotation(text),
        h("p.detail", `${source}, ${moment(time)}`, url && [" · ", externalLink(url)]),
      ]),
      proposal.new_names.map(newName),
      proposal.watches.map(watchedAnswer),
      warnings(proposal, isPending),
    ),
    isPending &&
      h(
        ".actions.writes",
        decision("reject"),
        button("Correct…", () => correct(proposal)),
        decision("approve", "primary"),
      ),
  );
}

const newName = ({ field, name, near }) =>
  h(
    "p.detail",
    badge("new", field === "relation" ? "New relation" : "New entity"),
    ` “${name}” is not in the ledger.`,
    near.length > 0 && ` It has ${near.map((other) => `“${other}”`).join(", ")}.`,
  );

const watchedAnswer = ({ id, question, answer }) =>
  h(
    "p.detail",
    badge("watched", "Watched"),
    " It would change the answer to ",
    h("a", { href: href("watches", { id }), dir: "auto" }, question),
    answer && ` Now: ${answer}`,
  );

function warnings({ already_holds: alreadyHolds, caution, not_current: notCurrent, scheduled }, isPending) {
  const isOvertaken = notCurrent && !scheduled && !(isPending && caution?.includes(notCurrent));
  return [
    alreadyHolds && h("p", badge("applied", "The ledger already says this")),
    isOvertaken && notice("warn", `It ${isPending ? "would" : "does"} not hold now: ${notCurrent}.`),
    isPending && caution && notice("warn", sentence(caution)),
  ];
}

async function decide(proposal, verb, body) {
  const path = `v1/proposals/${encodeURIComponent(proposal.id)}/${verb}`;
  const decided = await request("POST", path, { query: inNamespace(), body });
  if (verb === "reject") toast("good", "Rejected.");
  else sayApproved([decided]);
  announce("counts");
}

function correct(proposal) {
  const input = (name, more) => textInput(name, { value: proposal[name], ...more });
  const submit = (fields) => decide(proposal, "correct", { valid_from: null, ...fields });
  openForm(
    { title: "Correct this proposal", verb: "Approve as corrected", submit },
    quotation(proposal.text),
    field("Subject", input("subject", { required: true })),
    h(
      ".field-row",
      field("Relation", input("relation", { required: true })),
      field("Value", input("object", { required: true })),
    ),
    h(
      ".field-row",
      field("Edit", choice({ name: "op" }, OPS, proposal.op)),
      field(
        "True from",
        dateInput("valid_from", { value: typed(proposal.valid_from), placeholder: "When it was reported" }),
        dateHint(),
      ),
    ),
  );
}

function newReport() {
  async function submit(fields) {
    const { id, status } = await request("POST", "v1/reports", { body: inNamespace(fields) });
    go(status === "embargoed" ? href("desk", { show: "embargoes" }) : href("review", { report: id }));
  }
  openForm(
    { title: "Read a report", verb: "Propose edits", submit },
    field(
      "Text",
      h("textarea", { name: "text", rows: 7, required: true, dir: "auto" }),
      "A news item, a notice, or any prose that states changes.",
    ),
    h(
      ".field-row",
      field("Source (optional)", textInput("source")),
      field("Page (optional)", textInput("url", { placeholder: "https://" })),
    ),
    embargoField(),
  );
}

/** Those still to be read, those that failed, and the one that the user has just sent. */
async function reportsInHand(sentId, signal) {
  const ofStatus = async (status) => (await get("v1/reports", { status, limit: PAGE }, signal)).reports;
  const [queued, running, failed] = await Promise.all(["queued", "running", "failed"].map(ofStatus));
  const sent = sentId && (await get(`v1/reports/${encodeURIComponent(sentId)}`, {}, signal));
  const read = sent?.status === "done" && { proposed: sent.proposals.length, skipped: sent.skipped };
  return { waiting: queued.length + running.length, hasMore: queued.length === PAGE, failed, read };
}

function reportNotices({ waiting, hasMore, failed, read }) {
  const skipped = ({ text, reason }) => h("li.detail", `Skipped “${text}”: ${reason}`);
  return [
    read &&
      notice(
        read.proposed ? "good" : "warn",
        `Your report gave ${counted(read.proposed, "proposal")}.`,
        h("ul", read.skipped.map(skipped)),
      ),
    waiting > 0 &&
      notice("info", `The model has ${hasMore ? "at least " : ""}${counted(waiting, "report")} still to read.`),
    failed.length > 0 &&
      notice(
        "bad",
        "Some reports could not be read. ",
        h("a", { href: href("problems", { show: "reports" }) }, "See them under Problems"),
      ),
  ];
}
