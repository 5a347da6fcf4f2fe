"""Real Howdah servers for a test, and the command line that drives them."""

import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
HOWDAH = os.environ.get("HOWDAH", str(REPOSITORY / "target/debug/howdah"))
# Only a failing test waits this long, so it can allow for a very busy machine.
DEADLINE_SECONDS = 90
LOOK_INTERVAL_SECONDS = 0.1
ADMIN, PASSWORD = "ops", "only for this test"

hosts = count(2)


def free_address() -> str:
    """On a loopback address of its own, so that nothing takes the port while its server is down."""
    with socket.create_server((f"127.{os.getpid() >> 8 & 255}.{os.getpid() & 255}.{next(hosts)}", 0)) as listener:
        return "{}:{}".format(*listener.getsockname())


def wait_until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(LOOK_INTERVAL_SECONDS)


@dataclass
class Server:
    # Of the console.
    url: str
    folder: Path
    # What the command line needs to log in.
    login: dict[str, str] = field(default_factory=dict)

    def run(self, *command: str | Path) -> str:
        settings = {"HOWDAH": HOWDAH, "OOZIE_URL": f"{self.url}oozie", "TMPDIR": str(self.folder), **self.login}
        done = subprocess.run(command, env={**os.environ, **settings}, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def ask(self, *arguments: str) -> dict[str, Any]:
        answer: dict[str, Any] = json.loads(self.run(HOWDAH, "-Duser.name=etl", *arguments, "--json"))
        return answer

    def start(self, properties: dict[str, str]) -> str:
        return str(self.ask("job", "-run", *(f"-D{name}={value}" for name, value in properties.items()))["id"])

    def job(self, job_id: str) -> dict[str, Any]:
        return self.ask("job", "-info", job_id)

    def slots(self, coordinator: str) -> list[str]:
        return [slot["status"] for slot in self.job(coordinator)["actions"]]

    def await_status(self, job_id: str, status: str) -> None:
        wait_until(f"{job_id} to be {status}", lambda: self.job(job_id)["status"] == status)

    def await_slots(self, coordinator: str, *statuses: str) -> None:
        wait_until(f"{coordinator} to have {statuses}", lambda: tuple(self.slots(coordinator)) == statuses)

    def newest(self, kind: str, search: str) -> str:
        """`kind` is `wf`, `coordinator` or `bundle`."""
        lists = {"wf": ("workflows", "id"), "coordinator": ("coordinatorjobs", "coordJobId")}
        jobs, key = lists.get(kind, ("bundlejobs", "bundleJobId"))
        return str(self.ask("jobs", "-jobtype", kind, "-filter", search)[jobs][0][key])

    def fill_with_demo(self) -> None:
        self.run(REPOSITORY / "examples/demo/run")


@contextmanager
def dev(folder: Path, *flags: str | Path, address: str = "") -> Iterator[Server]:
    """Without `--data`, its jobs' processes end with it."""
    command = [HOWDAH, "dev", "--listen", address or free_address(), "--name", "edge-1", "--log", "warn", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Server(process.stdout.readline().split()[-1].removesuffix("oozie"), folder)
        finally:
            process.terminate()


@contextmanager
def secured_dev(folder: Path) -> Iterator[Server]:
    """`etl`, `reports` and the admin log in with PASSWORD. The command line is `etl`."""
    address, keys, passwords = free_address(), folder / "pki", folder / "passwords"
    init = ["cluster", "init", str(keys), "--peers", f"1={address}", "--admins", ADMIN]
    subprocess.run([HOWDAH, *init], check=True, capture_output=True)
    for user in (ADMIN, "etl", "reports"):
        command = [HOWDAH, "cluster", "set-password", str(passwords), user]
        subprocess.run(command, input=PASSWORD, text=True, check=True, capture_output=True)
    own = keys / "master-1"
    tls = ["--tls-ca", f"{own}/ca.pem", "--tls-cert", f"{own}/cert.pem", "--tls-key", f"{own}/key.pem"]
    with dev(folder, *tls, "--password-file", passwords, "--admins", ADMIN, address=address) as server:
        server.login = {"HOWDAH_TLS_CA": f"{own}/ca.pem", "HOWDAH_USER": "etl", "HOWDAH_PASSWORD": PASSWORD}
        yield server


class Cluster:
    """Three masters and two workers, by `deploy/local-cluster`. Masters are counted from 1."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.host = folder, free_address().split(":")[0]
        self.masters = {number: Server(f"http://{self.host}:{11000 + number}/", folder) for number in (1, 2, 3)}

    def turn(self, way: str) -> None:
        script = REPOSITORY / "deploy/local-cluster"
        self.masters[1].run("env", f"CLUSTER_HOST={self.host}", script, way, self.folder)

    def leader(self) -> int:
        lines = self.masters[1].run(HOWDAH, "cluster", "status").splitlines()
        return next(int(line.split()[0]) for line in lines if line.split()[2:3] == ["leader"])

    def kill(self, master: int) -> None:
        os.kill(int((self.folder / f"master{master}.pid").read_text()), signal.SIGKILL)
