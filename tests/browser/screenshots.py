"""Saves every view of the console with the demo's data: wide and narrow, light and dark."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from applications import GATED, workflow
from chromium import NARROW, WIDE, Tab, launch
from servers import ADMIN, dev, secured_dev
from views import demo_views, fill_audit_trail


def save(page: Page, name: str, url: str, folder: Path) -> None:
    for width, size in (("wide", WIDE), ("narrow", NARROW)):
        page.set_viewport_size(size)
        page.goto(url)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            # Hiding the caret takes a style that the page's policy forbids.
            page.screenshot(path=folder / f"{name}-{width}-{scheme}.png", full_page=True, caret="initial")


def main() -> None:
    parser = argparse.ArgumentParser(prog="screenshots", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with launch() as browser, TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        with dev(scratch) as server, Tab(browser, server.url) as page:
            save(page, "no-jobs", "?", folder)
            server.fill_with_demo()
            for name, url in demo_views(server):
                save(page, name, url, folder)
        with secured_dev(scratch) as server, Tab(browser, server.url, user=ADMIN) as page:
            fill_audit_trail(server, workflow(scratch, GATED))
            save(page, "audit-secured", "?view=audit", folder)


if __name__ == "__main__":
    main()
