// One route of the API: what it takes, what it gives, and a command that calls it.

import { h } from "../dom.js";
import { fieldsTable, propertiesTable, prose, resolved, typeOf } from "./schemas.js";

// FastAPI lists a 422 on every route, but this API reports bad input as a 400.
const NEVER_SENT = "422";

export const operationAnchor = ({ method, path }) => `${method}${path.replace(/\W+/g, "-")}`;

export const signature = ({ method, path }) => [
  h("span.method", { class: method }, method.toUpperCase()),
  h("code", path),
];

export function operationSection(operation, models) {
  const body = operation.requestBody?.content?.["application/json"];
  const part = (title, content) => content && [h("h4", title), content];
  const reply = ([status, { description, content = {} }]) => {
    const [kind, { schema } = {}] = Object.entries(content)[0] ?? [];
    const shape = schema && Object.keys(schema).length > 0 ? typeOf(schema) : kind;
    return h(
      "li",
      h("code", status),
      shape && h("span.type", shape),
      description !== "Successful Response" && prose(description),
    );
  };
  const replies = Object.entries(operation.responses).filter(([status]) => status !== NEVER_SENT);
  return h(
    "section.card.operation",
    { id: operationAnchor(operation) },
    h("h3", signature(operation)),
    prose(operation.description ?? operation.summary),
    part("Parameters", fieldsTable(operation.parameters ?? [])),
    part("Body", body && (propertiesTable(resolved(body.schema, models)) || h("span.type", typeOf(body.schema)))),
    part("Replies", h("ul.replies", replies.map(reply))),
    h("pre", { tabindex: 0 }, curl(operation, body, models)),
  );
}

/** Capitals stand for what the reader fills in. */
function curl({ method, path, parameters = [] }, body, models) {
  const needed = parameters
    .filter((one) => one.required && one.in === "query")
    .map(({ name }) => `${name}=${name.toUpperCase()}`);
  const address = new URL(`.${path.replace(/\{(\w+)\}/g, (_, name) => name.toUpperCase())}`, location.href);
  address.search = needed.join("&");
  const required = resolved(body?.schema, models)?.required ?? [];
  const example = body && (body.example ?? Object.fromEntries(required.map((name) => [name, name.toUpperCase()])));
  return `curl ${method === "get" ? "" : `-X ${method.toUpperCase()} `}'${address}'${example ? ` \\\n  -d '${JSON.stringify(example)}'` : ""}`;
}
