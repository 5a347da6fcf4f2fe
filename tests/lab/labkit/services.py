"""The daemons: how each starts, when it is ready, and what it holds at first."""

import base64
import hmac
import json
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import formatdate
from typing import Any

from . import processes, settings
from .settings import BIN, CONF, DATA, HOME, LOGS, USER, LabError, address, port

READY_LIMIT_SECONDS = 240
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Service:
    name: str
    part: str
    # Its main port. The names of its other ports start with this one.
    port: str
    command: list[str]
    after: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    # Polled once the port is open, until it returns true without an OSError.
    ready: Callable[[], bool] = lambda: True


def http(
    service: str, path: str, method: str = "GET", headers: dict[str, str] | None = None
) -> Any:
    url = f"http://{address(service)}{path}"
    request = urllib.request.Request(url, method=method, headers=headers or {})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=30) as reply:
        return json.load(reply) if "json" in reply.headers.get_content_type() else reply.read()


def hdfs_writable(web: str) -> bool:
    state = http(web, "/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState")["beans"]
    return any(bean.get("FSState") == "Operational" and bean["CapacityTotal"] for bean in state)


def hdfs_ready() -> bool:
    if not hdfs_writable("NAMENODE_WEB"):
        return False
    shared = ["/history", "/tmp", "/tmp/hive", "/tmp/logs", "/tmp/staging", "/user/hive/warehouse"]
    calls = [f"{path}?op=MKDIRS" for path in [*shared, f"/user/{USER}", "/user/alice"]]
    calls += [f"{path}?op=SETPERMISSION&permission=1777" for path in shared]
    for call in [*calls, "/user/alice?op=SETOWNER&owner=alice"]:
        http("NAMENODE_WEB", f"/webhdfs/v1{call}&user.name={USER}", "PUT")
    return True


def pair_ready() -> bool:
    """Both NameNodes start as standbys."""
    query = "/jmx?qry=Hadoop:service=NameNode,name=NameNodeStatus"
    for web in ("HA_A_WEB", "HA_B_WEB"):
        if any(bean["State"] == "active" for bean in http(web, query)["beans"]):
            return hdfs_writable(web)
    promote = [f"{BIN}/hdfs", "--config", f"{CONF}/ha", "haadmin", "-transitionToActive", "a"]
    subprocess.run(promote, env=settings.clean_environment(), capture_output=True, check=False)
    return False


def secure_hdfs_ready() -> bool:
    script, environment = f"{HOME}/libexec/krb-folders", settings.clean_environment()
    if not hdfs_writable("KRB_NAMENODE_WEB"):
        return False
    done = subprocess.run([script], env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise LabError(f"{script} failed: {done.stderr}")
    return True


def yarn_ready(web: str = "RM_WEB") -> bool:
    return bool(http(web, "/ws/v1/cluster/metrics")["clusterMetrics"]["totalMB"])


def postgres_ready() -> bool:
    query = ["psql", "-Xc", "select 1", settings.exports()["LAB_POSTGRES_URL"]]
    return subprocess.run(query, capture_output=True, check=False).returncode == 0


def s3_ready() -> bool:
    http("S3", "/lab", "PUT")
    return True


def azure_ready() -> bool:
    headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
    lines = ["PUT", *[""] * 11, *(f"{name}:{value}" for name, value in headers.items())]
    signed = "\n".join([*lines, "/howdah/howdah/lab", "restype:container"])
    signature = hmac.digest(base64.b64decode(settings.AZURE_KEY), signed.encode(), "sha256")
    headers["Authorization"] = f"SharedKey howdah:{base64.b64encode(signature).decode()}"
    try:
        http("AZURE", "/howdah/lab?restype=container", "PUT", headers)
    except urllib.error.HTTPError as error:
        return error.code == 409  # The container is there already.
    return True


def catalogue() -> list[Service]:
    """Every service, each after those that it waits for."""
    hdfs, yarn, hive = f"{BIN}/hdfs", f"{BIN}/yarn", [f"{BIN}/hive", "--service"]
    namenode = f"{HOME}/libexec/namenode"
    console = {"HADOOP_OPTS": "-Dhive.root.logger=console"}
    # Not the console, whose layout would replace the usual one in the log that Beeline shows.
    query_log = {"HADOOP_OPTS": f"-Dhive.log.dir={LOGS}/hiveserver2"}
    secure = {"HADOOP_CONF_DIR": f"{CONF}/kerberos"}
    shuffle = {"HADOOP_CLASSPATH": f"{HOME}/plain-io", "HADOOP_USER_CLASSPATH_FIRST": "true"}
    secure_hive = secure | {"HIVE_CONF_DIR": f"{CONF}/kerberos-hive"}
    pair, ha_namenode = {"HADOOP_CONF_DIR": f"{CONF}/ha"}, f"{HOME}/libexec/ha-namenode"
    moto = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port("S3"))]
    azurite = [
        f"{HOME}/azurite/node_modules/.bin/azurite-blob",
        *("--blobHost", "127.0.0.1", "--blobPort", str(port("AZURE"))),
        *("--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--loose"),
    ]
    smtp = [sys.executable, "-m", "aiosmtpd", "--nosetuid", "--listen", address("SMTP")]
    smtp += ["--class", "aiosmtpd.handlers.Mailbox", f"{DATA}/mail"]
    # fmt: off
    return [
        Service("namenode", "hadoop", "NAMENODE", [namenode, f"{DATA}/hdfs/name"]),
        Service("datanode", "hadoop", "DATANODE", [hdfs, "datanode"], ready=hdfs_ready),
        Service("resourcemanager", "hadoop", "RM", [yarn, "resourcemanager"]),
        Service("nodemanager", "hadoop", "NM", [yarn, "nodemanager"], ready=yarn_ready),
        Service("history", "hadoop", "HISTORY", [f"{BIN}/mapred", "historyserver"], ["datanode"]),
        Service("metastore", "hive", "METASTORE", [*hive, "metastore"], ["datanode"], console),
        Service("hiveserver2", "hive", "HIVESERVER2", [*hive, "hiveserver2"], ["metastore"],
                query_log),
        Service("postgres", "sqoop", "POSTGRES", [f"{HOME}/libexec/postgres"],
                ready=postgres_ready),
        Service("s3", "s3", "S3", moto, [], {"PYTHONPATH": f"{HOME}/moto"}, s3_ready),
        Service("azure", "azure", "AZURE", azurite, [],
                {"AZURITE_ACCOUNTS": f"howdah:{settings.AZURE_KEY}"}, azure_ready),
        Service("smtp", "smtp", "SMTP", smtp, [], {"PYTHONPATH": f"{HOME}/aiosmtpd"}),
        Service("ha-a", "ha", "HA_A", [ha_namenode, "a"], [], pair),
        Service("ha-b", "ha", "HA_B", [ha_namenode, "b"], ["ha-a"], pair),
        Service("ha-datanode", "ha", "HA_DATANODE", [hdfs, "datanode"], ["ha-b"], pair, pair_ready),
        Service("kdc", "kerberos", "KDC", [f"{HOME}/libexec/kdc"]),
        Service("krb-namenode", "kerberos", "KRB_NAMENODE", [namenode, f"{DATA}/krb-hdfs/name"],
                ["kdc"], secure),
        Service("krb-datanode", "kerberos", "KRB_DATANODE", [hdfs, "datanode"], ["kdc"], secure,
                secure_hdfs_ready),
        Service("krb-resourcemanager", "kerberos", "KRB_RM", [yarn, "resourcemanager"], ["kdc"],
                secure),
        Service("krb-nodemanager", "kerberos", "KRB_NM", [yarn, "nodemanager"], ["kdc"],
                secure | shuffle, lambda: yarn_ready("KRB_RM_WEB")),
        Service("krb-history", "kerberos", "KRB_HISTORY", [f"{BIN}/mapred", "historyserver"],
                ["krb-datanode"], secure),
        Service("krb-metastore", "kerberos", "KRB_METASTORE", [*hive, "metastore"],
                ["krb-datanode"], secure_hive | console),
        Service("krb-hiveserver2", "kerberos", "KRB_HIVESERVER2", [*hive, "hiveserver2"],
                ["krb-metastore"], secure_hive | {"HADOOP_OPTS": f"-Dhive.log.dir={LOGS}/krb-hs2"}),
    ]
    # fmt: on


def listening(service: Service) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port(service.port))) == 0


def require_free_ports(service: Service) -> None:
    """By binding them, so that no readiness probe reaches somebody else's server."""
    for name in (name for name in settings.PORT_OFFSETS if name.startswith(service.port)):
        try:
            socket.create_server(("127.0.0.1", port(name))).close()
        except OSError as error:
            raise LabError(f"port {port(name)} is taken; choose another LAB_PORT_BASE") from error


def up(parts: list[str]) -> None:
    wanted = [service for service in catalogue() if service.part in parts]
    for service in wanted:
        if not processes.running(service.name):
            require_free_ports(service)
    settings.RECORDED_BASE.write_text(str(settings.port_base()))
    started = time.monotonic()
    futures: dict[str, Future[None]] = {}
    with ThreadPoolExecutor(len(wanted)) as pool:
        for service in wanted:
            earlier = [futures[name] for name in service.after]
            futures[service.name] = pool.submit(bring_up, service, earlier, futures)
    for future in futures.values():
        future.result()
    print(f"up in {time.monotonic() - started:.0f} s: {' '.join(futures)}", flush=True)


def bring_up(service: Service, earlier: list[Future[None]], peers: dict[str, Future[None]]) -> None:
    for future in earlier:
        future.result()
    if not processes.running(service.name):
        environment = settings.clean_environment() | service.environment
        processes.start(service.name, service.command, environment)
    log = LOGS / f"{service.name}.log"
    deadline = time.monotonic() + READY_LIMIT_SECONDS
    while time.monotonic() < deadline:
        if not processes.running(service.name):
            raise LabError(f"{service.name} ended while starting; see {log}")
        with suppress(OSError):
            if listening(service) and service.ready():
                return
        # A DataNode would wait out the whole limit for a NameNode that has died.
        for peer in list(peers.values()):
            if peer.done():
                peer.result()
        time.sleep(POLL_SECONDS)
    raise LabError(f"{service.name} was not ready in {READY_LIMIT_SECONDS} s; see {log}")


def status() -> None:
    for service in catalogue():
        process = processes.running(service.name)
        state = f"pid {process.pid}, {process.resident_mib()} MiB" if process else "down"
        print(f"{service.part:9} {service.name:19} {address(service.port):16} {state}")
