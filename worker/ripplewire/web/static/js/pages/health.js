// How the service is doing, and where the edits come from.

import { get, request } from "../api.js";
import { editsChart } from "../chart.js";
import { button, tabs } from "../controls.js";
import { h } from "../dom.js";
import { counted, duration, number, sentence } from "../format.js";
import { repeat } from "../pacing.js";
import { badge, card, entityLink, notice, pageHeader } from "../parts.js";
import { href } from "../place.js";
import { session } from "../session.js";
import { empty, region } from "../states.js";
import { toast } from "../toasts.js";

const RANGES = { 24: "24 hours", 168: "7 days", 720: "30 days" };
const PARTS = {
  database: "Ledger database",
  redis: "Redis",
  ingest: "Ingest",
  index: "Search index",
  answer: "Answering",
  model: "Language model",
  watch: "Watches",
  extract: "Reading reports",
};

export function healthPage(parameters, signal) {
  const hours = Object.hasOwn(RANGES, parameters.hours) ? parameters.hours : "24";
  const [figures, activity] = [h(".status"), h(".stack")];
  const drawStatus = (status) => [
    troubles(status.health),
    undelivered(status.deliveries),
    tiles(status),
    partsCard(status.health),
  ];
  repeat(
    region(figures, signal, (cancel) => get("v1/status", {}, cancel), drawStatus),
    3000,
    signal,
  );
  repeat(
    region(
      activity,
      signal,
      (cancel) => get("v1/activity", { hours }, cancel),
      (reply) => activityCards(reply, hours),
    ),
    15000,
    signal,
  );
  return [pageHeader("Health", "Activity in this namespace, and the state of the whole service."), figures, activity];
}

const partName = (part) => PARTS[part] ?? sentence(part);

function troubles(health) {
  const down = Object.entries(health).filter(([, part]) => !part.ok);
  const advice = h("p", "Run ", h("code", "ripplewire doctor"), " to see how to mend it.");
  return (
    down.length > 0 &&
    notice(
      "bad",
      h(
        "ul",
        down.map(([name, part]) => h("li", h("strong", `${partName(name)}: `), part.problem)),
      ),
      advice,
    )
  );
}

function undelivered(deliveries) {
  async function retry() {
    const { queued } = await request("POST", "v1/deliveries/retry");
    toast("good", `${counted(queued, "delivery", "deliveries")} queued again.`);
  }
  const mayRetry = session.scope === "admin" && !session.namespaces;
  return (
    deliveries?.failed > 0 &&
    notice(
      "warn",
      `${counted(deliveries.failed, "webhook")} could not be delivered. `,
      mayRetry && button("Retry", retry, "link"),
    )
  );
}

function tiles(status) {
  const tile = (label, value, detail) =>
    h(".card.tile", h("dt", label), h("dd", h("strong", value), h("span", detail)));
  const { model } = status.health;
  const age = status.oldest_question_seconds;
  return h(
    "dl.tiles",
    tile(
      "Events",
      number(status.events),
      status.refused ? h("a", { href: href("problems") }, `${number(status.refused)} refused`) : "recorded",
    ),
    tile("Backlog", number(status.backlog), "accepted, not yet recorded"),
    tile(
      "Index lag",
      number(status.index_lag),
      `events not yet searchable${status.index_parked.length ? `; ${number(status.index_parked.length)} parked` : ""}`,
    ),
    tile("Queue age", age == null ? "–" : duration(age), `${counted(status.questions.queued, "question")} waiting`),
    tile(
      "Watch lag",
      number(status.watch_lag),
      `${number(status.watches_due)} of ${counted(status.watches, "watch", "watches")} due`,
    ),
    tile("Model", model.ok ? "Ready" : "Down", model.details.name ?? "no report"),
  );
}

function partsCard(health) {
  const row = ([name, part]) =>
    h(
      "li.part",
      badge(part.ok ? "ok" : "down", part.ok ? "OK" : "Down"),
      h("span", partName(name)),
      h("span.muted", part.workers != null && counted(part.workers, "worker")),
    );
  return card("Parts", null, h("ul.parts", Object.entries(health).map(row)));
}

function activityCards(activity, hours) {
  const ranges = tabs(
    "Range",
    Object.entries(RANGES).map(([length, label]) => [label, href("health", { hours: length }), length === hours]),
  );
  const quiet = () => empty("health", `No edits in the last ${RANGES[hours]}`);
  const sample = () => h("span.muted", `In the latest ${counted(activity.sampled, "edit")}`);
  return [
    card("Edits by source", ranges, activity.series.length ? editsChart(activity) : quiet()),
    h(
      ".halves",
      card(
        "Most edited",
        sample(),
        ranking(activity.most_edited, "edits", "edit", "No fact was edited more than once."),
      ),
      card(
        "Flip-flopping",
        sample(),
        ranking(activity.flip_flopping, "returns", "return", "No fact keeps going back to an earlier value."),
      ),
    ),
  ];
}

function ranking(facts, measure, unit, whenNone) {
  const row = (fact) =>
    h(
      "li.ranked",
      h(
        "div",
        entityLink(fact.subject.name, fact.subject.id, { relation: fact.relation }),
        " ",
        h("span.relation", fact.relation),
        h("p.detail", fact.sources.join(", ")),
      ),
      h("span.meter", h("i", { style: { width: `${(fact[measure] / facts[0][measure]) * 100}%` } })),
      h("span.count", counted(fact[measure], unit)),
    );
  return facts.length ? h("ol.rows", { class: measure }, facts.map(row)) : h("p.card-note", whenNone);
}
