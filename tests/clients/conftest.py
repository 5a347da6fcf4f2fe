"""A Howdah of the tests' own, and an application for it."""

import collections.abc
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

# pyoozie looks for it where Python 3.9 had it.
vars(collections)["Iterable"] = collections.abc.Iterable


@pytest.fixture(scope="session")
def oozie_url() -> Iterator[str]:
    command = [os.environ.get("HOWDAH", "howdah"), "dev", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        yield server.stdout.readline().split()[-1]
        server.terminate()


@pytest.fixture
def app(tmp_path: Path) -> Path:
    """Its workflow prints a line, waits for the file `go`, and prints another. Its coordinator has three slots."""
    (tmp_path / "run.sh").write_text(
        f'#!/bin/sh\necho before\nuntil [ -e "{tmp_path}/go" ]; do sleep 0.02; done\necho after\n'
    )
    (tmp_path / "workflow.xml").write_text(
        """<workflow-app xmlns="uri:oozie:workflow:1.0" name="from-python">
          <global><resource-manager>local</resource-manager><name-node>file://</name-node></global>
          <start to="speak"/>
          <action name="speak">
            <shell xmlns="uri:oozie:shell-action:1.0"><exec>run.sh</exec><file>run.sh</file></shell>
            <ok to="end"/><error to="fail"/>
          </action>
          <kill name="fail"><message>failed</message></kill>
          <end name="end"/>
        </workflow-app>"""
    )
    (tmp_path / "coordinator.xml").write_text(
        f"""<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="daily" frequency="1440"
            start="2024-01-01T00:00Z" end="2024-01-04T00:00Z" timezone="UTC">
          <action><workflow><app-path>file://{tmp_path}</app-path></workflow></action>
        </coordinator-app>"""
    )
    return tmp_path
