// Entities that share a name, each shown with the facts that tell it apart.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { entityHref } from "./place.js";

export const findNamesakes = async (name, signal) => (await get("v1/namesakes", { name }, signal)).names;

export const described = ({ name, id, about }) => [
  h("bdi", name),
  id && h("code", id),
  about && h("small.about", { dir: "auto" }, about),
];

/** `more` are further parameters for each entity's page. */
export const entityButtons = (entities, more) =>
  h(
    ".actions",
    entities.map((one) => h("a.button.described", { href: entityHref(one.name, one.id, more) }, described(one))),
  );

/** Links to the candidates of an ambiguous answer. They work before their descriptions have come. */
export function candidateButtons(candidates) {
  const bare = candidates.map((one) => ({ name: one.subject, id: one.subject_id }));
  const element = h("div", entityButtons(bare));
  findNamesakes(bare[0].name).then(
    (found) => found.length > 0 && fill(element, entityButtons(found)),
    () => {},
  );
  return element;
}

/** A choice among namesakes for the form field `name`, which fills in `idInput`. `otherwise` offers none of them. */
export function namesakeChoice(name, namesakes, idInput, otherwise) {
  const option = (id, label) =>
    h(
      "label.checkbox",
      h("input", { type: "radio", name: `which_${name}`, required: true, onchange: () => (idInput.value = id) }),
      h("span.described", label),
    );
  return h(
    "fieldset.namesakes",
    h("legend", `Which “${namesakes[0].name}”?`),
    namesakes.map((one) => option(one.id, described(one))),
    otherwise && option("", otherwise),
  );
}
