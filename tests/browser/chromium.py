"""Headless Chromium, with a watch on what no page may do."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, ConsoleMessage, Page, Request, Response, ViewportSize, expect, sync_playwright

from servers import DEADLINE_SECONDS, PASSWORD

WIDE: ViewportSize = {"width": 1360, "height": 860}
NARROW: ViewportSize = {"width": 390, "height": 844}
ZONE = "Asia/Tokyo"
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    console.error(`The policy ${event.violatedDirective} blocked ${event.blockedURI}`))"""


@contextmanager
def launch() -> Iterator[Browser]:
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "chromium is not on PATH: install it, or set CHROMIUM"
    expect.set_options(timeout=DEADLINE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


class Tab:
    """A page in a browser profile of its own, which may call only the servers in `urls`."""

    def __init__(self, browser: Browser, url: str, user: str = "") -> None:
        self.urls = [url]
        self.faults: list[str] = []
        self.context = browser.new_context(
            base_url=url,
            viewport=WIDE,
            timezone_id=ZONE,
            http_credentials={"username": user, "password": PASSWORD} if user else None,
            # The test has made the authority itself.
            ignore_https_errors=bool(user),
        )
        self.context.set_default_timeout(DEADLINE_SECONDS * 1000)
        self.context.add_init_script(REPORT_VIOLATIONS)
        self.context.on("weberror", lambda error: self.faults.append(f"script error: {error.error}"))
        self.context.on("console", self.note_message)
        self.context.on("request", self.note_request)
        self.context.on("response", self.note_response)
        self.page = self.context.new_page()

    def note_message(self, message: ConsoleMessage) -> None:
        # Chromium also logs each refusal and lost connection, which tests cause on purpose.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(f"logged: {message.text}")

    def note_request(self, request: Request) -> None:
        if not request.url.startswith(tuple(self.urls)):
            self.faults.append(f"request to another host: {request.url}")

    def note_response(self, response: Response) -> None:
        if response.status >= 400 and response.request.resource_type in ("script", "stylesheet", "image"):
            self.faults.append(f"{response.status} for {response.url}")

    def __enter__(self) -> Page:
        return self.page

    def __exit__(self, *_: object) -> None:
        self.context.close()
        assert not self.faults, "\n".join(self.faults)
