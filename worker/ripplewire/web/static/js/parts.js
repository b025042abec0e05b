// Small pieces that every page shows alike.

import { h } from "./dom.js";
import { ago, moment, sentence } from "./format.js";
import { icon } from "./icons.js";
import { entityHref } from "./place.js";
import { timeZone, typed } from "./zone.js";

const TONES = {
  good: ["current", "answered", "ok"],
  info: ["scheduled", "queued", "running"],
  warn: ["vacant", "unknown", "ambiguous", "unresolved", "conflict", "parked"],
  bad: ["retracted", "failed", "rejected", "down"],
  contested: ["disputed", "outranked"],
};

export function badge(status, label = sentence(status)) {
  return h("span.badge", { class: Object.keys(TONES).find((tone) => TONES[tone].includes(status)) }, label);
}

export const pageHeader = (title, about, ...actions) =>
  h("header.page-header", h("div", h("h1", { tabindex: -1 }, title), about && h("p", about)), h(".actions", actions));

export const card = (title, aside, ...content) =>
  h("section.card", h("header.card-header", h("h2", title), aside), content);

export const entityLink = (name, id, more) => h("a.name", { href: entityHref(name, id, more), dir: "auto" }, name);

export const when = (text) => h("time", { datetime: text, title: `${typed(text)} (${timeZone})` }, moment(text));

export const since = (text) => h("time.since", { datetime: text, title: moment(text) }, ago(text));

export function refreshAges() {
  for (const time of document.querySelectorAll("time.since")) time.textContent = ago(time.dateTime);
}

/** An address from an event is a link only if it is a web address. */
export function externalLink(address) {
  const isWeb = /^https?:\/\//i.test(address);
  return isWeb ? h("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, address) : h("span", address);
}

export const nothing = (label) => h("span.nothing", label);

/** `before` and `after` are elements. Either may be missing. */
export const transition = (before, after) =>
  h(
    "span.transition",
    before && [h("span.old", h("span.spoken", "from "), before), icon("arrow"), h("span.spoken", " to ")],
    h("span.new", after),
  );

/** Terms and their values, less those with no value. */
export const definitions = (rows) =>
  h(
    "dl.definitions",
    Object.entries(rows).map(([term, value]) => value && [h("dt", term), h("dd", value)]),
  );

export const table = (headings, rows) =>
  h(
    ".table-scroll",
    { tabindex: 0 },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headings.map((heading) => h("th", { scope: "col" }, heading)),
        ),
      ),
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

export const notice = (tone, ...content) =>
  h(
    ".notice",
    { class: tone, role: tone === "bad" && "alert" },
    icon({ info: "clock", good: "check" }[tone] ?? "alert"),
    h("div", content),
  );

export const quotation = (text) => h("blockquote", { dir: "auto" }, text);
