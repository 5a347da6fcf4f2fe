"""Users' text stays text, and only those who may give an order can give it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit
from xml.sax.saxutils import escape, quoteattr

from playwright.sync_api import Browser, Page, expect

from applications import GATED, workflow
from chromium import Tab
from servers import ADMIN, Server, secured_dev, wait_until
from steps import button, expect_status, follow, link
from views import fill_audit_trail

# As markup, in an element or in an attribute, it would leave an element that the console never makes.
MARKUP = """"'></pre></title><blink>x</blink><script>reportError(1)</script>"""


def marked_bundle(folder: Path) -> dict[str, str]:
    """Its first slot fails and its second waits. MARKUP is in its names, properties and output."""
    (folder / "run.sh").write_text('#!/bin/sh\necho "said=$1"\necho "$1" >&2\nexit "$2"\n')
    name, text = quoteattr(MARKUP), escape(MARKUP)
    actions = "".join(
        f"""<action name="{node}">
          <shell xmlns="uri:oozie:shell-action:1.0">
            <configuration><property><name>note</name><value>{text}</value></property></configuration>
            <exec>run.sh</exec><argument>{text}</argument><argument>{code}</argument>
            <env-var>NOTE={text}</env-var><file>run.sh</file><capture-output/>
          </shell>
          <ok to="{then}"/><error to="fail"/>
        </action>"""
        for node, code, then in (("says", 0, "fails"), ("fails", 1, "end"))
    )
    (folder / "workflow.xml").write_text(
        f"""<workflow-app xmlns="uri:oozie:workflow:1.0" name={name}><!-- {MARKUP} -->
          <global><resource-manager>local</resource-manager><name-node>file://</name-node></global>
          <start to="says"/>{actions}<kill name="fail"><message>{text}</message></kill><end name="end"/>
          <sla:info xmlns:sla="uri:oozie:sla:0.2">
            <sla:nominal-time>2024-01-01T00:00Z</sla:nominal-time><sla:should-end>1</sla:should-end>
          </sla:info>
        </workflow-app>"""
    )
    datasets = "".join(
        f"""<dataset name="{it}" frequency="1440" initial-instance="2024-01-01T00:00Z" timezone="UTC">
          <uri-template>file://{folder}/{it}/${{DAY}}</uri-template><done-flag/>
        </dataset>"""
        for it in ("in", "out")
    )
    (folder / "in/01").mkdir(parents=True)
    today = "<instance>${coord:current(0)}</instance>"
    (folder / "coordinator.xml").write_text(
        f"""<coordinator-app xmlns="uri:oozie:coordinator:0.5" name={name} frequency="1440"
            start="2024-01-01T00:00Z" end="2024-01-03T00:00Z" timezone="UTC">
          <datasets>{datasets}</datasets>
          <input-events><data-in name="in" dataset="in">{today}</data-in></input-events>
          <output-events><data-out name="out" dataset="out">{today}</data-out></output-events>
          <action><workflow><app-path>file://{folder}</app-path></workflow></action>
        </coordinator-app>"""
    )
    (folder / "bundle.xml").write_text(
        f"""<bundle-app xmlns="uri:oozie:bundle:0.2" name={name}>
          <coordinator name="${{note}}"><app-path>file://{folder}</app-path></coordinator>
        </bundle-app>"""
    )
    return {"oozie.bundle.application.path": f"file://{folder}", "note": MARKUP, MARKUP: "as a name"}


def view_of(url: str) -> str:
    """The same for links that differ only in their filters, or in how they came to the same node."""
    query = dict(parse_qsl(urlsplit(url).query))
    if "node" in query:
        query.pop("job")
    return urlencode([(key, query[key]) for key in ("view", "job", "tab", "node", "stream", "ask") if key in query])


def test_markup_in_a_job_is_text_on_every_view_that_links_lead_to(page: Page, server: Server, tmp_path: Path) -> None:
    bundle = server.start(marked_bundle(tmp_path))
    wait_until("the coordinator", lambda: server.ask("jobs", "-jobtype", "coordinator")["total"] == 1)
    server.await_slots(server.newest("coordinator", "user=etl"), "KILLED", "WAITING")
    run = server.newest("wf", "status=KILLED")
    typed = [{"view": view, "find": MARKUP} for view in ("search", "slas")]
    typed += [{"job": MARKUP}, {"view": MARKUP}, {"job": run, "node": MARKUP}]
    waiting, seen, showing = ["?", *(f"?{urlencode(query)}" for query in typed)], set(), set()
    waiting.append("?" + urlencode({"job": run, "node": "fails", "find": "<blink>"}))
    while waiting:
        url = waiting.pop()
        page.goto(url)
        assert page.locator("blink, body script").count() == 0, url
        if "<blink>x</blink>" in page.get_by_role("main").inner_text():
            showing.add(view_of(url))
        for href in page.locator("a[href^='?']:not([href^='?download='])").evaluate_all(
            "links => links.map((it) => it.getAttribute('href'))"
        ):
            if view_of(href) not in seen:
                seen.add(view_of(href))
                waiting.append(href)
    expected = ["", *(f"view={view}" for view in ("workflows", "coordinators", "bundles", "slas"))]
    expected += [f"node=says&stream={part}" for part in ("stdout", "stderr", "command", "configuration")]
    expected += [f"job={job}{rest}" for job in (run, bundle) for rest in ("", "&tab=properties", "&tab=definition")]
    assert set(expected) <= showing


def test_markup_that_arrives_with_a_refresh_is_text(page: Page, server: Server, tmp_path: Path) -> None:
    page.goto("/")
    server.start(marked_bundle(tmp_path))
    expect(link(page.locator("#failed"), f"{MARKUP}, slot 1")).to_be_visible()
    assert page.locator("blink, body script").count() == 0


def test_the_policy_stops_an_inline_script_and_these_tests_notice_it(browser: Browser, server: Server) -> None:
    tab = Tab(browser, server.url)
    with tab as page:
        page.goto("/")
        with page.expect_console_message(lambda message: message.text.startswith("The policy script-src")):
            page.evaluate("document.body.append(Object.assign(document.createElement('script'), { text: 'ran = 1' }))")
        assert page.evaluate("window.ran") is None
        with tab.context.expect_event("weberror"):
            page.evaluate("setTimeout(() => { throw new Error('on purpose') })")
        assert {fault.split(":")[0] for fault in tab.faults} == {"logged", "script error"}
        tab.faults.clear()


@contextmanager
def other_site(folder: Path, host: str) -> Iterator[str]:
    with ThreadingHTTPServer((host, 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        Thread(target=site.serve_forever).start()
        try:
            yield f"http://{host}:{site.server_port}/"
        finally:
            site.shutdown()


def test_a_form_of_another_origin_cannot_kill_a_job(browser: Browser, server: Server, tmp_path: Path) -> None:
    job = server.start(workflow(tmp_path, GATED))
    order = f"{server.url}?job={job}&ask=kill"
    form = f'<form method="post" action="{order}"><input name="request_id" value="1"><button>Go</button></form>'
    (tmp_path / "named.html").write_text(form)
    # Its origin is then sent as `null`.
    (tmp_path / "unnamed.html").write_text(f'<meta name="referrer" content="no-referrer">{form}')
    tab = Tab(browser, server.url)
    # Another port of the same host, which is the same site to a cookie.
    with tab as page, other_site(tmp_path, urlsplit(server.url).netloc.split(":")[0]) as site:
        tab.urls.append(site)
        for name in ("named.html", "unnamed.html"):
            page.goto(site + name)
            with page.expect_response(order) as response:
                button(page, "Go").click()
            assert response.value.status == 403
            page.wait_for_url(order)
        assert server.job(job)["status"] == "RUNNING"
        page.goto(order)
        follow(button(page, "Kill"))
        expect_status(page, "KILLED")


def test_a_job_is_hidden_from_a_stranger_and_an_admins_order_is_audited(browser: Browser, tmp_path: Path) -> None:
    with secured_dev(tmp_path) as server:
        job = fill_audit_trail(server, workflow(tmp_path, GATED))
        with Tab(browser, server.url, user="reports") as page:
            page.goto("?view=workflows")
            expect(page.get_by_text("No workflow matches")).to_be_visible()
            for url in (f"?job={job}", f"?job={job}&ask=kill", "?view=audit"):
                page.goto(url)
                expect(page.get_by_role("heading", name="Not allowed")).to_be_visible()
            assert (
                page.evaluate("url => fetch(url, { method: 'POST' }).then((it) => it.status)", f"?job={job}&ask=kill")
                == 403
            )
        with Tab(browser, server.url, user=ADMIN) as page:
            page.goto(f"?job={job}&ask=kill")
            follow(button(page, "Kill"))
            expect_status(page, "KILLED")
            follow(link(page, "Audit"))
            for entry in (f"{ADMIN} kill {job} Allowed", f"reports kill {job} Denied", f"etl suspend {job} Allowed"):
                expect(page.get_by_role("row", name=re.compile(entry))).to_be_visible()
