"""What a user does and sees on many of the console's pages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Locator, Page, expect


def link(scope: Page | Locator, name: str) -> Locator:
    return scope.get_by_role("link", name=name, exact=True)


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def log(page: Page) -> Locator:
    return page.get_by_role("group", name="Log", exact=True)


def expect_status(page: Page, status: str) -> None:
    expect(page.locator("#status")).to_have_text(re.compile(rf"\b{status}$"))


def follow(control: Locator) -> None:
    """Clicks it, and waits until the next page has its script, which a test could otherwise outrun."""
    with control.page.expect_event("load"):
        control.click()


@contextmanager
def without_reload(page: Page) -> Iterator[None]:
    page.evaluate("window.isSameDocument = true")
    yield
    assert page.evaluate("window.isSameDocument"), "the page was loaded again"
