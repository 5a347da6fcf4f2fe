"""A client that grpcio-tools has generated from proto/, against Howdah."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import grpc
import pytest
from howdah import api_pb2 as api
from howdah import model_pb2 as model
from howdah.api_pb2_grpc import JobsStub

TIMEOUT_SECONDS = 60


@pytest.fixture
def jobs(oozie_url: str) -> Iterator[JobsStub]:
    with grpc.insecure_channel(urlsplit(oozie_url).netloc) as channel:
        yield JobsStub(channel)


def test_a_job_is_submitted_once_and_its_log_is_followed(jobs: JobsStub, app: Path) -> None:
    path = model.Property(name="oozie.wf.application.path", value=f"file://{app}")
    request = api.SubmitRequest(request_id="once", user="alice", properties=[path], mode=api.SubmitRequest.MODE_START)
    job = jobs.Submit(request).job_id
    assert jobs.Submit(request).job_id == job

    events = jobs.ReadEvents(api.ReadEventsRequest(job_id=job, follow=True), timeout=TIMEOUT_SECONDS)
    attempt = next(event.node.attempt_id for event in events if event.node.attempt_id)
    output = api.ReadOutputRequest(attempt_id=attempt, stream=model.OUTPUT_STREAM_STDOUT, follow=True)
    chunks = jobs.ReadOutput(output, timeout=TIMEOUT_SECONDS)
    assert next(chunks).data == b"before\n"
    (app / "go").touch()
    assert b"".join(chunk.data for chunk in chunks) == b"after\n"
    assert [event.job.status for event in events if event.HasField("job")] == [model.JOB_STATUS_SUCCEEDED]


def test_a_refusal_has_a_grpc_code(jobs: JobsStub) -> None:
    with pytest.raises(grpc.RpcError) as refusal:
        jobs.GetJob(api.GetJobRequest(id="absent-W"))
    assert refusal.value.code() == grpc.StatusCode.NOT_FOUND
