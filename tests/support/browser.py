"""Real Chromium, found on the PATH."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

# Chromium is to reach nothing but the server under test.
_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)
_PATIENCE_MS = 120_000


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "Chromium is not installed; `make test` installs it"
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


class Tab:
    """One page of the console. It notes script errors, breaches of the page's policy, and requests to other hosts."""

    def __init__(self, browser, url, namespace, zone="UTC"):
        self.url, self.namespace = url, namespace
        self.faults = []
        self.page = page = browser.new_page(locale="en-US", timezone_id=zone)
        page.set_default_timeout(_PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._note_error)
        page.on("request", lambda request: request.url.startswith(url) or self.faults.append(request.url))

    def open(self, name, **parameters):
        self.page.goto(f"{self.url}/#/{name}?{urlencode({'namespace': self.namespace, **parameters})}")
        return self.page

    def click(self, name):
        """The button of the topmost dialog, else of the page."""
        self._top().get_by_role("button", name=name, exact=True).click()

    def fill(self, fields):
        for label, text in fields.items():
            self._top().get_by_label(label, exact=True).fill(text)

    def _top(self):
        return self.page.locator("body:not(:has(dialog)), dialog:last-of-type")

    def _note_error(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()
        assert not self.faults
