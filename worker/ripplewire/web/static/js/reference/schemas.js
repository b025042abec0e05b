// JSON schemas, as types and tables of fields.

import { h } from "../dom.js";
import { table } from "../parts.js";

export const modelAnchor = (name) => `model-${name}`;

/** Paragraphs, with `code` in backticks. */
export const prose = (text = "") =>
  text
    .split(/\n\s*\n/)
    .filter(Boolean)
    .map((paragraph) => h("p", inline(paragraph)));

const inline = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

const nameOf = (schema) => schema.$ref.split("/").pop();

export const resolved = (schema, models) => (schema?.$ref ? models[nameOf(schema)] : schema);

export function typeOf(schema = {}) {
  const either = (types) => types.map((type, index) => [index > 0 && " | ", type]);
  if (schema.$ref) return h("a", { href: `#${modelAnchor(nameOf(schema))}` }, nameOf(schema));
  if (schema.anyOf ?? schema.oneOf) return either((schema.anyOf ?? schema.oneOf).map(typeOf));
  if (schema.enum ?? "const" in schema)
    return either((schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)));
  if (schema.type === "array") return ["list of ", typeOf(schema.items)];
  const values = Object.values(schema.patternProperties ?? {})[0] ?? schema.additionalProperties;
  if (typeof values === "object") return ["map of ", typeOf(values)];
  return either([schema.type ?? "any"].flat());
}

/** `fields` have a `name`, a `schema`, and may have `required`, `description` and `in`. */
export function fieldsTable(fields) {
  function row({ name, schema = {}, required, description = schema.description, in: place }) {
    const limits = { Default: schema.default, "At least": schema.minimum, "At most": schema.maximum };
    const stated = Object.entries(limits).filter(([, value]) => value != null && !(value > Number.MAX_SAFE_INTEGER));
    return [
      [
        h("code", name),
        required && h("small.required", "required"),
        place && place !== "query" && h("small.muted", ` in ${place}`),
      ],
      h("span.type", typeOf(schema)),
      [
        prose(description),
        stated.length > 0 &&
          h(
            "p.muted",
            stated.map(([label, value]) => `${label} ${JSON.stringify(value)}. `),
          ),
      ],
    ];
  }
  return fields.length > 0 && table(["Name", "Type", "Notes"], fields.map(row));
}

export const propertiesTable = ({ properties = {}, required = [] } = {}) =>
  fieldsTable(
    Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) })),
  );
