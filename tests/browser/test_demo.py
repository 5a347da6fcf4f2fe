"""`examples/demo` leaves what it promises."""

from collections import Counter

from playwright.sync_api import Page, expect

from servers import Server


def test_its_coordinators_have_slots_in_every_state(demo: Server) -> None:
    def slots(name: str) -> Counter[str]:
        return Counter(demo.slots(demo.newest("coordinator", f"name={name}")))

    # More slots succeed or wait as the hours pass.
    assert slots("orders-ingest") >= Counter(SUCCEEDED=35, KILLED=1)
    assert slots("orders-clean") >= Counter(SUCCEEDED=34, KILLED=1, WAITING=1)
    assert slots("sales-report") >= Counter(SUCCEEDED=4, WAITING=2)
    assert slots("exchange-rates") >= Counter(SUCCEEDED=9)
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
