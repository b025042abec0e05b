// What surrounds every page: the menu, the namespace, and the search for an entity.

import { get, request } from "./api.js";
import { button, choice, field, textInput, writing } from "./controls.js";
import { openForm } from "./dialog.js";
import { fill, h } from "./dom.js";
import { addFact } from "./editing.js";
import { number } from "./format.js";
import { icon } from "./icons.js";
import { latestOnly, repeat } from "./pacing.js";
import { problemCounts } from "./pages/problems.js";
import { currentPlace, entityHref, go, href } from "./place.js";
import { brand, session, signOut } from "./session.js";
import { listen } from "./signals.js";
import { findNames, suggesting } from "./suggest.js";
import { themeButton } from "./theme.js";
import { toasts } from "./toasts.js";
import { timeZone } from "./zone.js";

const MENU = {
  edits: "Edits",
  ask: "Ask",
  watches: "Watches",
  alerts: "Alerts",
  review: "Review",
  tables: "Tables",
  rules: "Rules",
  desk: "Desk",
  problems: "Problems",
  health: "Health",
};
const ICONS = { desk: "clock", rules: "book", watches: "watch", alerts: "bell", problems: "alert" };

/** Returns the shell's elements, and the function to call when the place changes. */
export function createShell(main) {
  const home = brand();
  const items = Object.entries(MENU).map(([page, label]) => {
    const count = h("span.count");
    return { page, count, link: h("a", { class: `to-${page}` }, icon(ICONS[page] ?? page), label, count) };
  });
  const picker = h(".namespace");
  const nextSignal = latestOnly();
  let offered;

  async function updateCounts() {
    const signal = nextSignal();
    const [status, review, { namespaces }] = await Promise.all([
      get("v1/status", {}, signal),
      get("v1/proposals", { status: "pending", limit: 1 }, signal).catch(() => ({})),
      request("GET", "v1/namespaces", { signal }).catch(() => ({ namespaces: offered })),
    ]);
    signal.throwIfAborted();
    const down = Object.values(status.health).filter((part) => !part.ok).length;
    const problems = Object.values(problemCounts(status)).reduce((sum, count) => sum + count);
    const counts = { review: review.pending, problems, health: down };
    for (const { page, count } of items) count.textContent = counts[page] ? number(counts[page]) : "";
    offer(namespaces);
  }

  function offer(namespaces) {
    const names = [...new Set([...namespaces, ...(session.namespaces ?? []), currentPlace().namespace])].sort();
    if (JSON.stringify(names) !== JSON.stringify(offered)) fill(picker, namespacePicker(names));
    offered = names;
    picker.querySelector("select").value = currentPlace().namespace;
  }

  function update() {
    home.href = href("edits");
    for (const { page, link } of items) {
      link.href = href(page);
      link.ariaCurrent = page === currentPlace().page ? "page" : null;
    }
    offer(offered ?? []);
    // Each page says for itself when the server cannot be reached.
    updateCounts().catch(() => {});
  }

  repeat(updateCounts, 10000);
  listen("counts", update);
  const account =
    session.keys_required &&
    h(
      ".account",
      icon("key"),
      h("span", h("bdi", session.name), h("small", session.scope)),
      button("Sign out", signOut, "link"),
    );
  const sidebar = h(
    "aside.sidebar",
    home,
    picker,
    h(
      "nav.menu",
      { "aria-label": "Pages" },
      items.map(({ link }) => link),
    ),
    h(
      "footer",
      h("p.zone", icon("clock"), `Times are in ${timeZone}`),
      account,
      h("a.quiet", { href: "docs" }, icon("book"), h("span", "API reference")),
      themeButton(),
    ),
  );
  const skip = button("Skip to the content", () => main.querySelector("h1")?.focus(), "skip");
  const topBar = h(
    "header.top-bar",
    entitySearch(),
    writing(button([icon("plus"), "Add fact"], () => addFact(), "primary")),
  );
  return { update, elements: [skip, h(".shell", sidebar, h(".content", topBar, main)), toasts] };
}

function namespacePicker(names) {
  const open = (name) => go(href(currentPlace().page in MENU ? currentPlace().page : "edits", {}, name));
  function onchange({ target }) {
    if (target.value) return open(target.value);
    target.value = currentPlace().namespace;
    const name = field("Name", textInput("name", { required: true }), "A namespace exists once it holds an event.");
    openForm({ title: "Open a namespace", verb: "Open", submit: (given) => open(given.name ?? "default") }, name);
  }
  return field("Namespace", choice({ onchange }, [...names.map((name) => [name, name]), ["", "Another…"]]));
}

function entitySearch() {
  const input = textInput("entity", { "aria-label": "Find an entity", placeholder: "Find an entity", maxlength: 200 });
  function open({ name, id }) {
    input.value = "";
    input.blur();
    if (name) go(entityHref(name, id));
  }
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input, textarea, select") || document.querySelector("dialog");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.focus();
  });
  function onsubmit(event) {
    event.preventDefault();
    open({ name: input.value.trim() });
  }
  return h(
    "form.with-icon.entity-search",
    { role: "search", onsubmit },
    icon("search"),
    suggesting(input, findNames, open),
    h("kbd", { "aria-hidden": "true" }, "/"),
  );
}
