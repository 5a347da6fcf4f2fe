"""Every view, with the demo's data: to axe-core in light and dark, and on a phone."""

from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page

from applications import GATED, workflow
from chromium import NARROW, WIDE, Tab
from servers import ADMIN, REPOSITORY, Server, secured_dev
from steps import button
from views import demo_views, fill_audit_trail

AXE = REPOSITORY / "target/browser/node_modules/axe-core/axe.min.js"
RUN_AXE = """async (options) => (await axe.run({ ...options, resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id} at ${nodes.length}, such as ${nodes[0].html}: ${nodes[0].failureSummary}`)"""


def flaws(page: Page) -> list[str]:
    """Only colours differ in the dark, and only what scrolls on a phone."""
    page.evaluate(AXE.read_text())
    found = [f"light: {it}" for it in page.evaluate(RUN_AXE, {})]
    page.emulate_media(color_scheme="dark")
    found += [f"dark: {it}" for it in page.evaluate(RUN_AXE, {"runOnly": ["color-contrast", "link-in-text-block"]})]
    page.set_viewport_size(NARROW)
    found += [f"narrow: {it}" for it in page.evaluate(RUN_AXE, {"runOnly": ["scrollable-region-focusable"]})]
    if (width := page.evaluate("document.documentElement.scrollWidth")) > NARROW["width"]:
        found.append(f"narrow: the page is {width} px wide")
    if page.get_by_role("navigation", name="Views").evaluate("menu => menu.scrollWidth > menu.clientWidth"):
        found.append("narrow: the menu is cut off")
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(WIDE)
    return found


def assert_none(found: list[str]) -> None:
    if found:
        pytest.fail("\n".join(found), pytrace=False)


def test_every_view_of_the_demo(demo_page: Page, demo: Server) -> None:
    found = []
    for name, url in demo_views(demo):
        response = demo_page.goto(url)
        assert response
        assert response.status == (404 if name == "not-found" else 200), name
        found += [f"{name}, {flaw}" for flaw in flaws(demo_page)]
    assert_none(found)


def test_the_first_page_a_checked_submission_and_the_audit_trail(browser: Browser, tmp_path: Path) -> None:
    with secured_dev(tmp_path) as server, Tab(browser, server.url, user=ADMIN) as page:
        page.goto("/")
        found = flaws(page)
        [(name, path)] = workflow(tmp_path, GATED).items()
        page.goto("?view=submit")
        page.get_by_role("textbox", name="job.properties").fill(f"{name}={path}")
        button(page, "Check").click()
        button(page, "Submit and start").wait_for()
        found += flaws(page)
        fill_audit_trail(server, {name: path})
        page.goto("?view=audit")
        assert_none(found + flaws(page))
