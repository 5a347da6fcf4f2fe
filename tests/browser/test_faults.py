"""The console while its server, or the leader, is away."""

from pathlib import Path

from playwright.sync_api import Browser, expect

from applications import GATED, workflow
from chromium import Tab
from servers import Cluster
from steps import expect_status, log, without_reload


def test_a_page_outlasts_the_leader_and_says_when_its_own_master_is_away(browser: Browser, tmp_path: Path) -> None:
    cluster = Cluster(tmp_path / "cluster")
    cluster.turn("up")
    try:
        leader = cluster.leader()
        own = leader % 3 + 1
        job = cluster.masters[own].start(workflow(tmp_path, GATED))
        with Tab(browser, cluster.masters[own].url) as page:
            page.goto(f"?job={job}")
            banner = page.get_by_role("status").get_by_text("Reconnecting")
            with without_reload(page):
                expect(log(page)).to_have_text("first")
                cluster.kill(leader)
                (tmp_path / "next").touch()
                expect(log(page)).to_have_text("first second")
                expect(page.get_by_role("contentinfo")).not_to_contain_text(f"The leader is master {leader}")
                expect(banner).to_be_hidden()

                cluster.kill(own)
                expect(banner).to_be_visible()
                expect(log(page)).to_have_text("first second")
                (tmp_path / "last").touch()
                cluster.turn("up")
                expect_status(page, "SUCCEEDED")
                expect(banner).to_be_hidden()
    finally:
        # A cluster's actions outlive it.
        for gate in ("next", "last"):
            (tmp_path / gate).touch()
        cluster.turn("down")


def test_a_page_says_when_its_master_has_no_majority(browser: Browser, tmp_path: Path) -> None:
    cluster = Cluster(tmp_path)
    cluster.turn("up")
    try:
        with Tab(browser, cluster.masters[1].url) as page:
            page.goto("/")
            banner = page.get_by_role("status").get_by_text("Reconnecting")
            with without_reload(page):
                cluster.kill(2)
                cluster.kill(3)
                expect(banner).to_be_visible()
                cluster.turn("up")
                expect(banner).to_be_hidden()
    finally:
        cluster.turn("down")
