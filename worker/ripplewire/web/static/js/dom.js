// Building elements. A string child always becomes a text node, so users' text is never read as markup.

const PROPERTIES = new Set(["value", "checked"]);

/** h("a.button.quiet", { href, onclick }, "text", element). Attributes and children that are null or false are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  if (content[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(content.shift())) {
      if (value != null && value !== false) setAttribute(element, name, value);
    }
  }
  return fill(element, content);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

let lastId = 0;
export const newId = () => `element-${++lastId}`;

function setAttribute(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name === "class") element.classList.add(value);
  else if (PROPERTIES.has(name)) element[name] = value;
  else if (name !== "style") element.setAttribute(name, value === true ? "" : value);
  else for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
}
