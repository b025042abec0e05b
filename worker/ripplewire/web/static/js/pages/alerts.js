// Subscriptions, and the receivers that their alerts go to.

import { ApiError, get, inNamespace, request } from "../api.js";
import { button, checkbox, choice, field, textInput, writing } from "../controls.js";
import { openDialog, openForm } from "../dialog.js";
import { fill, h } from "../dom.js";
import { number, sentence } from "../format.js";
import { repeat } from "../pacing.js";
import { PAGE, pagedList } from "../paged.js";
import { badge, card, entityLink, pageHeader, since } from "../parts.js";
import { currentPlace, go, href } from "../place.js";
import { session } from "../session.js";
import { empty, region } from "../states.js";
import { findIn, findNames, suggesting } from "../suggest.js";
import { toast } from "../toasts.js";

const EVERY = 2000;
const FORMATS = { json: "Signed JSON", slack: "Slack" };

const isAdmin = () => session.scope === "admin" && !session.namespaces;
const receiverPath = (name) => `v1/receivers/${encodeURIComponent(name)}`;
const showAlerts = () => go(href("alerts"));

export function alertsPage(_parameters, signal) {
  const [subscriptions, receivers] = [h("div"), h("div")];
  const refreshSubscriptions = pagedList(subscriptions, signal, {
    fetchPage: async (last, cancel) =>
      (await get("v1/subscriptions", { limit: PAGE, before: last?.id }, cancel)).subscriptions,
    row: subscriptionRow,
    whenEmpty: () =>
      empty("bell", "No subscriptions yet", "Follow an entity, a relation, a source, a query or a question."),
  });
  const refreshReceivers = region(receivers, signal, (cancel) => get("v1/receivers", {}, cancel), receiverList);
  repeat(() => Promise.all([refreshSubscriptions(), refreshReceivers()]), EVERY, signal);
  return [
    pageHeader(
      "Alerts",
      "Old and new values, sent to your own server or to Slack.",
      writing(button("Subscribe", () => subscribe())),
    ),
    h(
      ".halves",
      card("Subscriptions", null, subscriptions),
      card("Receivers", isAdmin() && button("Add a receiver", addReceiver, "small"), receivers),
    ),
  ];
}

/** With `watch`, the form asks only where its changes should go. */
export async function subscribe(watch) {
  const { receivers } = await get("v1/receivers");
  if (!receivers.length) throw new ApiError("There is no receiver yet. An admin adds one on the Alerts page.");
  const options = receivers.map(({ name, format }) => [name, `${name} (${FORMATS[format]})`]);
  let picked;

  async function submit({ query, ...fields }) {
    const entity_id = picked && picked.name === fields.entity ? picked.id : undefined;
    const body = inNamespace({ ...fields, entity_id, watch_id: watch?.id, query: query && parsed(query) });
    const { warnings } = await request("POST", "v1/subscriptions", { body });
    for (const warning of warnings) toast("warn", sentence(warning));
    showAlerts();
  }

  openForm(
    { title: "Subscribe", verb: "Subscribe", submit },
    watch ? h("p.statement", watch.question) : topicFields((entity) => (picked = entity)),
    field("Send to", choice({ name: "receiver" }, options, receivers[0].name)),
  );
}

function topicFields(onPick) {
  const ref = () => field("Ref", textInput("ref"), "Optional. Your own reference, such as an article’s id.");
  const example = '{"match": [{"subject": "?c", "relation": "sector", "object": "Energy"}], "give": "?c"}';
  const kinds = {
    edits: () => [
      field("Entity", suggesting(textInput("entity"), findNames, onPick), "As the subject, or as a value."),
      field("Relation", suggesting(textInput("relation"), findIn("relations"))),
      field("Source", suggesting(textInput("source"), findIn("sources")), "Fill in one or more. All must fit."),
    ],
    question: () => [field("Question", textInput("question", { required: true })), ref()],
    query: () => [
      field("Query", h("textarea.code", { name: "query", rows: 5, required: true, placeholder: example })),
      ref(),
    ],
  };
  const fields = h(".stack", kinds.edits());
  const options = [
    ["edits", "An entity, a relation or a source"],
    ["question", "The answer to a question"],
    ["query", "The result of a query"],
  ];
  const onchange = (event) => fill(fields, kinds[event.target.value]());
  return [field("Follow", choice({ onchange }, options, "edits")), fields];
}

function parsed(query) {
  try {
    return JSON.parse(query);
  } catch (error) {
    throw new ApiError(`The query is not valid JSON: ${error.message}`, 400, { field: "query" });
  }
}

function subscriptionRow(subscription) {
  const { id, entity, entity_id, relation, source, watch_id, question, alerts } = subscription;
  const about = [
    watch_id && h("a", { href: href("watches", { id: watch_id }), dir: "auto" }, question),
    (entity ?? entity_id) && entityLink(entity ?? entity_id, entity_id),
    relation && h("span", h("span.muted", "relation "), h("bdi", relation)),
    source && h("span", h("span.muted", "source "), h("bdi", source)),
  ].filter(Boolean);
  const remove = () =>
    confirmDeleting("Unsubscribe", `v1/subscriptions/${encodeURIComponent(id)}`, "No more of its alerts are raised.");
  return h(
    "li",
    h(
      ".row-head",
      h(
        "p.asked",
        about.map((part, index) => [index > 0 && " · ", part]),
      ),
      writing(button("Unsubscribe", remove, "small")),
    ),
    h(
      "p.detail",
      `To ${subscription.receiver} · `,
      alerts ? [`${number(alerts)} raised, the last `, since(subscription.last_alert_at)] : "No alert yet",
    ),
  );
}

function receiverList({ receivers }) {
  if (receivers.length) return h("ul.rows", receivers.map(receiverRow));
  return empty("key", "No receivers yet", "An admin names each server or Slack channel that alerts may go to.");
}

function receiverRow({ name, host, format, problem }) {
  async function test() {
    await request("POST", `${receiverPath(name)}/test`);
    toast("good", "A test message is on its way. A failure will show here.");
  }
  const remove = () =>
    confirmDeleting(`Remove ${name}`, receiverPath(name), "Its subscriptions, in every namespace, go with it.");
  return h(
    "li",
    h(
      ".row-head",
      h("p.asked", name, " ", problem && badge("failed", "Failing")),
      isAdmin() && [button("Test", test, "small"), button("Remove", remove, "small")],
    ),
    h("p.detail", `${FORMATS[format]} · ${host}`, problem && ` · It ${problem}`),
  );
}

function addReceiver() {
  async function submit({ name, only_here, ...fields }) {
    const body = { ...fields, namespaces: only_here ? [currentPlace().namespace] : [] };
    const { secret } = await request("PUT", receiverPath(name.trim()), { body });
    if (secret && fields.format === "json") {
      const about = "Its messages are signed with this secret, which is not shown again.";
      openDialog(`The secret of ${name}`, h("p.muted", about), h("p.secret", h("code", secret)));
    }
  }
  openForm(
    { title: "Add a receiver", verb: "Add", submit },
    field("Name", textInput("name", { required: true }), "One that is in use is replaced."),
    field("URL", textInput("url", { required: true, placeholder: "https://" }), "Only its host is ever shown."),
    field("Format", choice({ name: "format" }, Object.entries(FORMATS), "json")),
    checkbox("only_here", "Only this namespace may use it"),
  );
}

function confirmDeleting(verb, path, consequence) {
  const submit = () => request("DELETE", path).then(showAlerts);
  openForm({ title: `${verb}?`, verb, kind: "danger", submit }, h("p.muted", consequence));
}
