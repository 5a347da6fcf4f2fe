"""pyoozie, a client of Oozie's REST API, against Howdah."""

import time
from collections.abc import Callable
from pathlib import Path

from pyoozie import OozieClient


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def test_a_workflow_is_submitted_suspended_and_followed(oozie_url: str, app: Path) -> None:
    client = OozieClient(url=oozie_url, user="alice")
    job = client.jobs_submit_workflow(f"file://{app}", start=True).id
    assert client.job_workflow_suspend(job)
    assert client.job_workflow_info(job).status.is_suspended()
    assert client.job_workflow_resume(job)

    (app / "go").touch()
    wait_until(lambda: client.job_workflow_info(job).status.name == "SUCCEEDED")
    assert client.job_workflow_info(job).action("speak").status.name == "OK"
    assert job in [listed.id for listed in client.jobs_all_workflows(user="alice")]


def test_a_coordinator_goes_on_after_one_slot_is_killed(oozie_url: str, app: Path) -> None:
    client = OozieClient(url=oozie_url, user="bob")
    job = client.jobs_submit_coordinator(f"file://{app}").coordJobId

    def statuses() -> list[str]:
        slots = client.job_coordinator_info(job, limit=3).actions
        return [slots[number].status.name for number in sorted(slots)]

    wait_until(lambda: statuses() == ["RUNNING", "READY", "READY"])
    assert client.job_coordinator_kill(f"{job}@1")
    (app / "go").touch()
    wait_until(lambda: statuses() == ["KILLED", "SUCCEEDED", "SUCCEEDED"])
