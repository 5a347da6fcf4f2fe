"""Every view of the console, in a server that holds the demo."""

from collections.abc import Iterator

from servers import HOWDAH, Server


def demo_views(server: Server) -> Iterator[tuple[str, str]]:
    """Each one's name and URL."""
    ingest, clean, rates, compact = (
        server.newest("coordinator", f"name={name}")
        for name in ("orders-ingest", "orders-clean", "exchange-rates", "compact-logs")
    )
    closed, failed, running = (
        server.newest("wf", search)
        for search in (
            "name=month-end-close;status=SUCCEEDED",
            "name=month-end-close;status=KILLED",
            "name=backfill-sessions",
        )
    )
    lists = ("workflows", "coordinators", "bundles", "slas", "cluster", "audit", "submit")
    yield from {
        "now": "?",
        **{name: f"?view={name}" for name in lists},
        "search": "?view=search&find=orders",
        "bundle": f"?job={server.newest('bundle', 'name=orders')}",
        "coordinator": f"?job={clean}",
        "coordinator-suspended": f"?job={compact}",
        "slot-failed": f"?job={ingest}@33",
        "slot-retried": f"?job={ingest}@22&node=fetch&attempt=1",
        "slot-waiting": f"?job={clean}@33",
        "workflow": f"?job={closed}",
        "workflow-failed": f"?job={failed}",
        "workflow-running": f"?job={running}",
        **{tab: f"?job={closed}&tab={tab}" for tab in ("timeline", "definition", "properties", "log")},
        **{part: f"?job={closed}&node=europe&stream={part}" for part in ("command", "configuration")},
        "log-search": f"?job={running}&node=rewrite&stream=stdout&find=partition+1",
        "ask-kill": f"?job={running}&ask=kill",
        "ask-change": f"?job={clean}&ask=change",
        "ask-rerun": f"?job={failed}&ask=rerun",
        "ask-rerun-slots": f"?job={clean}&ask=rerun&slots=25-28",
        "ask-drain": "?view=cluster&ask=drain&worker=edge-1",
        "not-found": "?job=0000000-000000000000000-oozie-none-W",
    }.items()
    # Last, since it takes a minute to come about.
    server.await_status(f"{rates}@8", "TIMEDOUT")
    yield "slot-timed-out", f"?job={rates}@8"


def fill_audit_trail(server: Server, properties: dict[str, str]) -> str:
    """Gives a secured server three changes to record, and returns the id of their job, which is left running."""
    job = server.start(properties)
    for order in ("-suspend", "-resume"):
        server.run(HOWDAH, "job", order, job)
    return job
