// Starts the console, and shows the page that the address names.

import { closeDialogs } from "./dialog.js";
import { fill, h } from "./dom.js";
import { latestOnly } from "./pacing.js";
import { alertsPage } from "./pages/alerts.js";
import { askPage } from "./pages/ask.js";
import { deskPage } from "./pages/desk.js";
import { editsPage } from "./pages/edits.js";
import { entityPage } from "./pages/entity.js";
import { healthPage } from "./pages/health.js";
import { problemsPage } from "./pages/problems.js";
import { reviewPage } from "./pages/review.js";
import { rulesPage } from "./pages/rules.js";
import { tablesPage } from "./pages/tables.js";
import { watchesPage } from "./pages/watches.js";
import { refreshAges } from "./parts.js";
import { currentPlace, href } from "./place.js";
import { brand, mayWrite, resumeSession, session, signInPage } from "./session.js";
import { createShell } from "./shell.js";
import { listen } from "./signals.js";
import { empty, failure } from "./states.js";

// A page is a function of its parameters and of a signal that fires when the user leaves it.
const PAGES = new Map(
  Object.entries({
    edits: editsPage,
    entity: entityPage,
    ask: askPage,
    watches: watchesPage,
    alerts: alertsPage,
    review: reviewPage,
    tables: tablesPage,
    desk: deskPage,
    rules: rulesPage,
    problems: problemsPage,
    health: healthPage,
  }),
);
const notFound = () =>
  empty("search", "There is no such page", null, h("a.button", { href: href("edits") }, "See the edits"));

function openConsole() {
  const main = h("main");
  const shell = createShell(main);
  const nextSignal = latestOnly();

  function show(event) {
    const { page, namespace, parameters } = currentPlace();
    // An address with no namespace means the default one, which this key may not have.
    if (namespace === "default" && session.namespaces?.length && !session.namespaces.includes(namespace)) {
      history.replaceState(null, "", href(page, parameters, session.namespaces[0]));
    }
    closeDialogs();
    fill(main, (PAGES.get(page) ?? notFound)(parameters, nextSignal()));
    shell.update();
    const heading = main.querySelector("h1");
    document.title = heading ? `${heading.textContent} · Ripplewire` : "Ripplewire";
    scrollTo(0, 0);
    (main.querySelector("[autofocus]") ?? (event && heading))?.focus({ preventScroll: true });
  }

  document.body.classList.toggle("read-only", !mayWrite());
  fill(document.body, shell.elements);
  addEventListener("hashchange", show);
  // The key was revoked, or the first key was just made. Starting again leads to the sign-in form.
  listen("unauthorized", () => location.reload());
  setInterval(refreshAges, 15000);
  show();
}

try {
  if (await resumeSession()) openConsole();
  else fill(document.body, signInPage());
} catch (error) {
  fill(
    document.body,
    h(
      "main.alone",
      brand(),
      h(
        "section.card",
        failure(error, () => location.reload()),
      ),
    ),
  );
}
