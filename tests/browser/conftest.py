"""The browser, and the servers that tests share or get for themselves."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page

from chromium import Tab, launch
from servers import Server, dev

OFTEN = """<configuration><property>
  <name>oozie.service.coord.input.check.requeue.interval</name><value>1000</value>
</property></configuration>"""


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    with launch() as browser:
        yield browser


@pytest.fixture
def server(tmp_path: Path) -> Iterator[Server]:
    """It looks for a missing input each second, where the default backs off to a minute."""
    (tmp_path / "oozie-site.xml").write_text(OFTEN)
    with dev(tmp_path, "--oozie-site", tmp_path / "oozie-site.xml") as server:
        yield server


@pytest.fixture
def page(browser: Browser, server: Server) -> Iterator[Page]:
    with Tab(browser, server.url) as page:
        yield page


@pytest.fixture(scope="session")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """Tests may not change what it holds."""
    with dev(tmp_path_factory.mktemp("demo")) as server:
        server.fill_with_demo()
        yield server


@pytest.fixture
def demo_page(browser: Browser, demo: Server) -> Iterator[Page]:
    with Tab(browser, demo.url) as page:
        yield page
