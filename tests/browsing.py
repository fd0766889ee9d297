"""Headless Chromium, which can reach nothing but loopback."""

import os
import shutil
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import sync_playwright

TABLET, PHONE = (1180, 820), (390, 844)
_PATIENCE_MS = 30_000
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    # Playwright turns off the background traffic. These rules hold for addresses as well as names.
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error(`${event.violatedDirective} forbids ${event.blockedURI}`))"""
_NETWORK_NOTICES = "Failed to load resource", "WebSocket connection to"


@contextmanager
def browser():
    """Any name that ends in `.test` leads to 127.0.0.1, as another site and without loopback's privileges.

    Playwright runs an event loop in this thread until the context ends. So give a fixture that holds it
    the scope of a module, never of the session, and put no async test in that module.
    """
    if not (program := shutil.which(os.environ.get("CHROMIUM", "chromium"))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "install chromium, or set CHROMIUM to the path of Chromium or Chrome"
        )
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=_FLAGS)) as chromium,
    ):
        yield chromium


@contextmanager
def page(chromium, viewport=TABLET, **options):
    """A tab with cookies of its own. `options` are those of Playwright's `new_context`.

    An uncaught exception, a `console.error`, a breach of the Content-Security-Policy or a missing file of
    the page fails the test. A refused request or a lost connection does not: the page must live with those.
    """
    faults = []

    def on_console(message):
        if message.type == "error" and not message.text.startswith(_NETWORK_NOTICES):
            faults.append(message.text)

    def on_response(response):
        if response.status == 404 and "/page/" in response.url:
            faults.append(f"{response.url} is missing")

    width, height = viewport
    with closing(chromium.new_context(viewport={"width": width, "height": height}, **options)) as context:
        context.set_default_timeout(_PATIENCE_MS)
        context.add_init_script(_REPORT_VIOLATIONS)
        context.on("weberror", lambda each: faults.append(each.error.stack or each.error.message))
        context.on("console", on_console)
        context.on("response", on_response)
        tab = context.new_page()
        try:
            yield tab
            if not tab.is_closed():
                tab.evaluate("new Promise((done) => setTimeout(done))")  # lets the last reports arrive
        finally:
            # Also when the test has failed, since a fault here is the likelier cause.
            assert not faults, "\n".join(faults)
