"""`examples/demo` leaves what it promises."""

from collections import Counter

from playwright.sync_api import Page, expect

from servers import Server, wait_until


def test_its_coordinators_have_slots_in_every_state(demo: Server) -> None:
    def await_slots(name: str, **least: int) -> None:
        """More of them succeed or wait as the hours pass."""
        job = demo.newest("coordinator", f"name={name}")
        wait_until(f"{name} to have {least}", lambda: Counter(demo.slots(job)) >= Counter(least))

    await_slots("orders-ingest", SUCCEEDED=35, KILLED=1)
    await_slots("orders-clean", SUCCEEDED=34, KILLED=1, WAITING=1)
    await_slots("sales-report", SUCCEEDED=4, WAITING=2)
    await_slots("exchange-rates", SUCCEEDED=9)
    assert demo.job(demo.newest("coordinator", "name=compact-logs"))["status"] == "SUSPENDED"


def test_its_workflows_retry_nest_fail_and_run_on(demo: Server) -> None:
    retried = demo.job(demo.newest("coordinator", "name=orders-ingest"))["actions"][21]
    assert retried["status"] == "SUCCEEDED"
    assert [node["userRetryCount"] for node in demo.job(retried["externalId"])["actions"]] == [0, 1, 0, 0]
    for name, status in (("statements", "SUCCEEDED"), ("month-end-close", "KILLED"), ("backfill-sessions", "RUNNING")):
        assert demo.ask("jobs", "-filter", f"name={name};status={status}")["total"] == 1


def test_its_slas_are_met_missed_and_at_risk(demo_page: Page) -> None:
    demo_page.goto("?view=slas")
    for name, verdict in (("sales-report, slot 4", "Met"), ("sales-report, slot 1", "Missed"), ("backfill", "At risk")):
        expect(demo_page.get_by_role("row", name=name)).to_contain_text(verdict)
