"""What someone who is on call does with the console."""

import re
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from applications import GATED, coordinator, long_workflow, workflow
from servers import Server
from steps import button, expect_status, follow, link, log, without_reload

FAILS_ONCE = """if mkdir "$folder/tried" 2>/dev/null; then echo "the database is down" >&2; exit 1; fi
until [ -e "$folder/last" ]; do sleep 0.05; done"""
MAX_TAB_PRESSES = 60


def test_a_failed_slots_stderr_is_one_click_from_the_front_page_and_all_of_it_two(demo_page: Page) -> None:
    demo_page.goto("/")
    follow(link(demo_page.locator("#failed"), "orders-ingest, slot 33"))
    expect(demo_page.get_by_role("group", name="The last lines of stderr")).to_contain_text("PSQLException: FATAL")
    follow(link(demo_page, "All of its stderr"))
    expect(log(demo_page)).to_contain_text("Connecting to shop-db.example.org")
    expect(log(demo_page)).to_be_in_viewport()


def test_a_failed_slot_is_rerun_and_turns_green_without_a_reload(page: Page, server: Server, tmp_path: Path) -> None:
    page.goto("/")
    expect(page.get_by_role("heading", name="No jobs yet")).to_be_visible()
    server.start(coordinator(tmp_path, FAILS_ONCE, days=1))
    follow(link(page.locator("#failed"), "daily-orders, slot 1"))
    expect_status(page, "KILLED")
    follow(link(page, "Rerun…"))
    follow(button(page, "Rerun slot 1"))
    with without_reload(page):
        expect_status(page, "RUNNING")
        (tmp_path / "last").touch()
        expect_status(page, "SUCCEEDED")
        expect(page.locator("#status .tone-good")).to_be_visible()
        expect(page.locator(".graph .tone-good", has_text="load")).to_contain_text("ok")
        expect(page.get_by_text("the database is down")).to_have_count(0)


def test_a_live_log_is_followed_to_its_end(page: Page, server: Server, tmp_path: Path) -> None:
    job = server.start(workflow(tmp_path, GATED.replace("echo second", "seq 500; echo second")))
    page.goto(f"/oozie/?job={job}")
    with without_reload(page):
        expect(log(page)).to_have_text("first")
        (tmp_path / "next").touch()
        expect(log(page)).to_contain_text("500 second")
        assert log(page).evaluate("box => box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < 8")
        (tmp_path / "last").touch()
        expect_status(page, "SUCCEEDED")


def test_a_waiting_slot_names_its_path_and_starts_once_that_exists(page: Page, server: Server, tmp_path: Path) -> None:
    server.start(coordinator(tmp_path, GATED, days=1, waits=True))
    page.goto("/")
    follow(link(page, "daily-orders, slot 1").first)
    missing = page.locator("#missing")
    expect(missing).to_contain_text(f"It waits forfile://{tmp_path}/in/01")
    expect(missing).to_contain_text(re.compile(r"Last checked .* ago, at \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC"))
    with without_reload(page):
        (tmp_path / "in/01").mkdir(parents=True)
        (tmp_path / "in/01/_SUCCESS").touch()
        expect_status(page, "RUNNING")
        expect(log(page)).to_have_text("first")
        expect(missing).to_have_count(0)


def test_a_waiting_slot_leads_to_the_failed_slot_that_should_have_fed_it(demo_page: Page) -> None:
    demo_page.goto("/")
    follow(link(demo_page, "orders-clean, slot 33"))
    expect(demo_page.locator("#missing")).to_contain_text(re.compile(r"/raw/.*which is .*KILLED.*Last checked"))
    follow(link(demo_page.locator("#missing"), "orders-ingest, slot 33"))
    expect(demo_page.get_by_role("heading", name="It failed at fetch")).to_be_visible()


def tab_to(page: Page, target: Locator) -> None:
    expect(target).to_be_visible()
    for _ in range(MAX_TAB_PRESSES):
        if target.evaluate("it => it === document.activeElement"):
            assert target.evaluate("it => getComputedStyle(it).outlineStyle") != "none", "the focus does not show"
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}")


def enter(page: Page) -> None:
    with page.expect_event("load"):
        page.keyboard.press("Enter")


def test_a_slot_is_found_and_rerun_by_keyboard_alone(page: Page, server: Server, tmp_path: Path) -> None:
    (tmp_path / "last").touch()
    job = server.start(coordinator(tmp_path, FAILS_ONCE, days=2))
    server.await_slots(job, "KILLED", "SUCCEEDED")
    page.goto("/")
    page.keyboard.type("/daily")
    enter(page)
    tab_to(page, link(page, "daily-orders"))
    enter(page)
    tab_to(page, page.get_by_role("group", name="Slots and their actions"))
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("link", name=re.compile("^Slot 1, .*KILLED"))).to_be_focused()
    enter(page)
    for target in (link(page, "Rerun…"), button(page, "Rerun slot 1")):
        tab_to(page, target)
        enter(page)
    expect_status(page, "SUCCEEDED")


def test_a_large_graph_is_live_and_has_its_keys_though_only_a_part_is_drawn(
    page: Page, server: Server, tmp_path: Path
) -> None:
    page.goto(f"?job={server.start(long_workflow(tmp_path, GATED, steps=100))}&node=load")
    load, far, next_tile = (page.locator(f".graph a[href$='={it}#node']") for it in ("load", "step-23", "step-24"))
    expect(load).to_be_in_viewport()
    assert not far.evaluate("node => node.checkVisibility({ contentVisibilityAuto: true })")
    far.focus()
    page.keyboard.press("Tab")
    expect(next_tile).to_be_in_viewport()
    with without_reload(page):
        for gate in ("next", "last"):
            (tmp_path / gate).touch()
        expect(load).to_contain_text("shell · ok")
    expect(next_tile).to_be_focused()
    enter(page)
    follow(link(page.locator(".graph"), "step-25 decision · ok"))
    expect(page.get_by_role("heading", name="step-25")).to_be_visible()


def test_times_switch_between_utc_and_the_browsers_zone(page: Page, server: Server, tmp_path: Path) -> None:
    job = server.start(coordinator(tmp_path, "true", days=1))
    server.await_status(job, "SUCCEEDED")
    page.goto(f"?job={job}@1")
    expect(page.get_by_text("2024-01-01 00:00 UTC")).to_be_visible()
    follow(button(page, "Times in UTC"))
    expect(page.get_by_text("2024-01-01 09:00 JST")).to_be_visible()
    page.goto(f"?job={job}")
    expect(page.get_by_role("main")).not_to_contain_text(re.compile(r"\d\d:\d\d UTC"))
    follow(button(page, "Times in Asia/Tokyo"))
    expect(page.get_by_text("2024-01-01 00:00 UTC").first).to_be_visible()


def test_a_long_log_is_searched_and_downloaded(page: Page, server: Server, tmp_path: Path) -> None:
    job = server.start(workflow(tmp_path, "seq 20000; echo 'WARN one Needle'; seq 100000; echo done"))
    server.await_status(job, "SUCCEEDED")
    page.goto(f"?job={job}")
    expect(log(page)).to_contain_text("100000 done")
    expect(log(page)).not_to_contain_text("Needle")
    page.get_by_role("searchbox", name="Search this log").fill("needle")
    follow(button(page, "Search"))
    expect(page.get_by_text("1 matching line")).to_be_visible()
    follow(link(page, "WARN one Needle"))
    expect(log(page)).to_contain_text("20000 WARN one Needle 1 2")
    expect(log(page).locator("mark")).to_be_in_viewport()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    lines = [*range(1, 20001), "WARN one Needle", *range(1, 100001), "done"]
    assert download.value.path().read_text().splitlines() == [str(line) for line in lines]
