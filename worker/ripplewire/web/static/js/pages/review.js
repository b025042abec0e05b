// Edits that a model proposed from reports, waiting for a person to approve, correct or reject them.

import { get, inNamespace, request } from "../api.js";
import { DATE_EXAMPLE, button, choice, dateInput, field, tabs, textInput, writing } from "../controls.js";
import { openForm } from "../dialog.js";
import { h } from "../dom.js";
import { evidenceLink } from "../evidence.js";
import { counted, moment, sentence } from "../format.js";
import { repeat } from "../pacing.js";
import { PAGE, pagedList } from "../paged.js";
import { badge, entityLink, externalLink, nothing, notice, pageHeader, quotation, transition } from "../parts.js";
import { go, href } from "../place.js";
import { announce, listen } from "../signals.js";
import { empty, region } from "../states.js";
import { toast } from "../toasts.js";

const STATUSES = { pending: "Waiting", approved: "Approved", rejected: "Rejected" };
const OPS = [
  ["set", "Replace the value"],
  ["add", "Add beside other values"],
  ["end", "End the value"],
];

export function reviewPage(parameters, signal) {
  const status = Object.hasOwn(STATUSES, parameters.status) ? parameters.status : "pending";
  const [reports, list] = [h(".stack"), h("section.card")];
  const refreshList = pagedList(list, signal, {
    async fetchPage(last, cancel) {
      const { proposals, next } = await get("v1/proposals", { status, limit: PAGE, cursor: last?.next }, cancel);
      return last && !last.next ? [] : proposals.map((proposal) => ({ ...proposal, next }));
    },
    row: proposalRow,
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
    list,
  ];
}

function proposalRow(proposal) {
  const { subject, relation, object, superseded_by: later } = proposal;
  const replaced = proposal.supersedes.map((fact) => fact.object).join(", ");
  const change = proposal.op === "end" ? transition(object, nothing("ended")) : transition(replaced, h("bdi", object));
  const decision = (verb, kind) => button(sentence(verb), () => decide(proposal, verb), kind);
  return h(
    "li.item",
    h(
      "div",
      h(
        "p.item-title",
        h("span.op", { class: proposal.op }, proposal.op),
        entityLink(subject),
        h("span.relation", relation),
        change,
      ),
      quotation(proposal.text),
      h(
        "p.detail",
        `From ${moment(proposal.valid_from ?? proposal.time)} · `,
        proposal.event_id ? evidenceLink(proposal.source, proposal.event_id) : proposal.source,
        proposal.url && [" · ", externalLink(proposal.url)],
        proposal.corrected && " · corrected",
        proposal.reviewed_by && ` · reviewed by ${proposal.reviewed_by}`,
      ),
      proposal.status === "pending" && [
        proposal.already_holds && h("p", badge("applied", "The ledger already says this")),
        later &&
          notice("warn", `It would not hold now: “${later.object}” follows it from ${moment(later.valid_from)}.`),
        proposal.caution && notice("warn", sentence(proposal.caution)),
      ],
    ),
    proposal.status === "pending" &&
      h(
        ".actions.writes",
        decision("reject"),
        button("Correct…", () => correct(proposal)),
        decision("approve", "primary"),
      ),
  );
}

async function decide(proposal, verb, body) {
  await request("POST", `v1/proposals/${encodeURIComponent(proposal.id)}/${verb}`, { query: inNamespace(), body });
  toast("good", verb === "reject" ? "Rejected." : "Approved.");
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
        dateInput("valid_from", { value: proposal.valid_from, placeholder: "When it was reported" }),
        DATE_EXAMPLE,
      ),
    ),
  );
}

function newReport() {
  async function submit(fields) {
    const { id } = await request("POST", "v1/reports", { body: inNamespace(fields) });
    go(href("review", { report: id }));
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
  const retry = ({ id }) =>
    request("POST", `v1/reports/${encodeURIComponent(id)}/retry`, { query: inNamespace() }).then(() =>
      announce("counts"),
    );
  const item = (report) =>
    h("li", `“${report.text.slice(0, 60)}…”: ${report.reason} `, writing(button("Retry", () => retry(report), "link")));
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
    failed.length > 0 && notice("bad", "These reports could not be read:", h("ul", failed.map(item))),
  ];
}
