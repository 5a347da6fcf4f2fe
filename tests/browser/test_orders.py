"""Each change that the console can make, through its confirmation."""

from pathlib import Path

from playwright.sync_api import Page, expect

from applications import GATED, coordinator, workflow
from servers import Server
from steps import button, expect_status, follow, link, log


def test_a_job_is_checked_and_then_submitted(page: Page, server: Server, tmp_path: Path) -> None:
    [(name, path)] = workflow(tmp_path, "echo loaded").items()
    page.goto("/")
    follow(link(page, "Submit a job"))
    properties = page.get_by_role("textbox", name="job.properties")
    page.get_by_role("textbox", name="Owner").fill("etl")
    properties.fill(f"{name}={path}/nowhere")
    button(page, "Check").click()
    expect(page.get_by_role("alert")).to_contain_text("That was refused")
    expect(properties).to_have_value(f"{name}={path}/nowhere")
    properties.fill(f"{name}={path}")
    button(page, "Check").click()
    expect(page.get_by_role("alert")).to_contain_text("It can be submitted")
    assert server.ask("jobs")["total"] == 0
    follow(button(page, "Submit and start"))
    expect_status(page, "SUCCEEDED")
    expect(log(page)).to_have_text("loaded")
    assert [job["user"] for job in server.ask("jobs")["workflows"]] == ["etl"]


def test_a_workflow_is_suspended_resumed_killed_and_rerun(page: Page, server: Server, tmp_path: Path) -> None:
    job, before = server.start(workflow(tmp_path, GATED)), "RUNNING"
    page.goto(f"?job={job}")
    follow(link(page, "Kill…"))
    follow(link(page, "Cancel"))
    for order, after in (("Suspend", "SUSPENDED"), ("Resume", "RUNNING"), ("Kill", "KILLED"), ("Rerun", "RUNNING")):
        follow(link(page, f"{order}…"))
        expect(page.get_by_role("heading", name=f"{order} the workflow load-orders?")).to_be_visible()
        assert server.job(job)["status"] == before
        follow(button(page, order))
        expect_status(page, after)
        before = after


def test_a_coordinator_is_changed(page: Page, server: Server, tmp_path: Path) -> None:
    job = server.start(coordinator(tmp_path, "true", days=5, waits=True))
    server.await_slots(job, *["WAITING"] * 5)
    page.goto(f"?job={job}")
    follow(link(page, "Change…"))
    button(page, "Change").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    page.get_by_label("Concurrency").fill("3")
    page.get_by_label("End time").fill("2024-01-03T00:00")
    follow(button(page, "Change"))
    expect(page.get_by_text("2024-01-03 00:00 UTC")).to_be_visible()
    assert (server.job(job)["concurrency"], len(server.slots(job))) == (3, 2)


def select(page: Page, first: int, last: int) -> None:
    page.get_by_role("checkbox", name=f"Select slot {first}").click()
    page.get_by_role("checkbox", name=f"Select slot {last}").click(modifiers=["Shift"])


def test_a_range_is_rerun_and_loses_just_the_outputs_shown(page: Page, server: Server, tmp_path: Path) -> None:
    job = server.start(coordinator(tmp_path, 'echo >>"$folder/runs"', days=5))
    server.await_status(job, "SUCCEEDED")
    outputs = [tmp_path / f"out/0{day}" for day in range(1, 6)]
    for output in outputs:
        output.mkdir(parents=True)
    page.goto(f"?job={job}")
    select(page, 2, 4)
    follow(button(page, "Rerun slots…"))
    expect(page.get_by_role("group", name="This deletes")).to_have_text(" ".join(f"file://{it}" for it in outputs[1:4]))
    assert all(output.exists() for output in outputs)
    follow(button(page, "Rerun 3 slots"))
    expect_status(page, "SUCCEEDED")
    assert [output.exists() for output in outputs] == [True, False, False, False, True]
    assert (tmp_path / "runs").read_text() == "\n" * 8


def test_a_range_is_killed_and_then_ignored(page: Page, server: Server, tmp_path: Path) -> None:
    job = server.start(coordinator(tmp_path, "true", days=3, waits=True))
    server.await_slots(job, *["WAITING"] * 3)
    page.goto(f"?job={job}")
    for order, status in (("Kill", "KILLED"), ("Ignore", "IGNORED")):
        select(page, 1, 2)
        follow(button(page, f"{order} slots…"))
        follow(button(page, f"{order} 2 slots"))
        assert server.slots(job) == [status, status, "WAITING"]


def test_a_drained_worker_takes_nothing_until_it_is_undrained(page: Page, server: Server, tmp_path: Path) -> None:
    page.goto("?view=cluster")
    follow(link(page, "Drain…"))
    follow(button(page, "Drain"))
    expect(page.get_by_role("row", name="edge-1")).to_contain_text("Drained")
    job = server.start(workflow(tmp_path, "true"))
    expect(page.get_by_text("Waiting for a worker: 1 attempt")).to_be_visible()
    follow(link(page, "Undrain…"))
    follow(button(page, "Undrain"))
    server.await_status(job, "SUCCEEDED")
