"""Small applications whose course a test decides."""

from itertools import pairwise
from pathlib import Path
from xml.sax.saxutils import quoteattr

# It prints `first`, and `second` once the file `next` exists. It ends once the file `last` does.
GATED = """echo first
until [ -e "$folder/next" ]; do sleep 0.05; done
echo second
until [ -e "$folder/last" ]; do sleep 0.05; done"""


def workflow(folder: Path, script: str, name: str = "load-orders") -> dict[str, str]:
    """Writes a workflow whose action `load` runs `script`, and returns its job's properties."""
    (folder / "run.sh").write_text(f"#!/bin/sh\nfolder='{folder}'\n{script}\n")
    (folder / "workflow.xml").write_text(
        f"""<workflow-app xmlns="uri:oozie:workflow:1.0" name={quoteattr(name)}>
          <global><resource-manager>local</resource-manager><name-node>file://</name-node></global>
          <start to="load"/>
          <action name="load">
            <shell xmlns="uri:oozie:shell-action:1.0"><exec>run.sh</exec><file>run.sh</file></shell>
            <ok to="end"/><error to="fail"/>
          </action>
          <kill name="fail"><message>The load failed</message></kill>
          <end name="end"/>
        </workflow-app>"""
    )
    return {"oozie.wf.application.path": f"file://{folder}"}


def long_workflow(folder: Path, script: str, steps: int) -> dict[str, str]:
    """Before its action `load` come `step-1`, `step-2` and so on, which do nothing."""
    properties, file = workflow(folder, script), folder / "workflow.xml"
    names = [*(f"step-{number}" for number in range(1, steps + 1)), "load"]
    nodes = "".join(
        f'<decision name="{name}"><switch><case to="{to}">true</case><default to="{to}"/></switch></decision>'
        for name, to in pairwise(names)
    )
    file.write_text(file.read_text().replace('<start to="load"/>', f'<start to="step-1"/>{nodes}'))
    return properties


def coordinator(folder: Path, script: str, days: int, waits: bool = False) -> dict[str, str]:
    """Its slot N declares the output `out/0N`. If it `waits`, that slot needs `in/0N/_SUCCESS`."""
    workflow(folder, script)
    datasets = "".join(
        f"""<dataset name="{name}" frequency="1440" initial-instance="2024-01-01T00:00Z" timezone="UTC">
          <uri-template>file://{folder}/{name}/${{DAY}}</uri-template>
        </dataset>"""
        for name in ("in", "out")
    )
    today = "<instance>${coord:current(0)}</instance>"
    inputs = f'<input-events><data-in name="in" dataset="in">{today}</data-in></input-events>'
    (folder / "coordinator.xml").write_text(
        f"""<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="daily-orders" frequency="1440"
            start="2024-01-01T00:00Z" end="2024-01-{days + 1:02}T00:00Z" timezone="UTC">
          <datasets>{datasets}</datasets>
          {inputs if waits else ""}
          <output-events><data-out name="out" dataset="out">{today}</data-out></output-events>
          <action><workflow><app-path>file://{folder}</app-path></workflow></action>
        </coordinator-app>"""
    )
    return {"oozie.coord.application.path": f"file://{folder}"}
