// The API's reference, drawn from its OpenAPI document.

import { request } from "../api.js";
import { textInput } from "../controls.js";
import { fill, h } from "../dom.js";
import { sentence } from "../format.js";
import { pageHeader } from "../parts.js";
import { brand, signInPage } from "../session.js";
import { failure } from "../states.js";
import { themeButton } from "../theme.js";
import { operationAnchor, operationSection, signature } from "./operations.js";
import { modelAnchor, propertiesTable, prose } from "./schemas.js";

const UNUSED_MODELS = ["HTTPValidationError", "ValidationError"];
const CONVENTIONS =
  "Bodies are JSON. Once the server has API keys, send one as `Authorization: Bearer KEY`.\n\n" +
  'A failure is `{"error": "one line"}`, with `field` where one is at fault: 400 bad input, 401 no valid key, ' +
  "403 not this key’s scope or namespace, 404 not found, 409 ambiguous name, 413 too large. Try 429 and 503 again later.";

function reference({ info, paths, components }) {
  const models = components?.schemas ?? {};
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, one]) => ({ ...one, method, path })),
  );
  const groups = [...Map.groupBy(operations, (operation) => sentence(operation.tags?.[0] ?? "other"))];
  const model = ([name, schema]) =>
    h(
      "section.card.operation",
      { id: modelAnchor(name) },
      h("h3", name),
      prose(schema.description),
      propertiesTable(schema),
    );
  const main = h(
    "main.reference",
    pageHeader(
      "API reference",
      `${info.title} ${info.version}`,
      h("a.button", { href: "openapi.json" }, "openapi.json"),
    ),
    h("section.card.operation", prose(info.description), prose(CONVENTIONS)),
    groups.map(([tag, members]) => [h("h2", tag), members.map((operation) => operationSection(operation, models))]),
    h("h2", "Models"),
    Object.entries(models)
      .filter(([name]) => !UNUSED_MODELS.includes(name))
      .map(model),
  );
  const footer = h("footer", h("a.quiet", { href: "./" }, "Open the console"), themeButton());
  return h(".shell.wide", h("aside.sidebar", brand("./"), contents(groups), footer), h(".content", main));
}

function contents(groups) {
  const list = h("nav.contents", { "aria-label": "Routes" });
  function draw(word = "") {
    const fits = ({ method, path, description }) =>
      `${method} ${path} ${description}`.toLowerCase().includes(word.toLowerCase());
    const links = (members) =>
      members.filter(fits).map((operation) => h("a", { href: `#${operationAnchor(operation)}` }, signature(operation)));
    const shown = groups
      .filter(([, members]) => members.some(fits))
      .map(([tag, members]) => [h("p", tag), links(members)]);
    fill(list, shown.length ? shown : h("p", "No route matches"));
  }
  draw();
  const oninput = (event) => draw(event.target.value.trim());
  return [
    textInput("filter", { type: "search", "aria-label": "Find a route", placeholder: "Find a route", oninput }),
    list,
  ];
}

try {
  fill(document.body, reference(await request("GET", "openapi.json")));
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
} catch (error) {
  const problem = h(
    "main.alone",
    brand("./"),
    h(
      "section.card",
      failure(error, () => location.reload()),
    ),
  );
  fill(document.body, error.status === 401 ? signInPage() : problem);
}
