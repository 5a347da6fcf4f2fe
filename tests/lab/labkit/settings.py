"""Folders, ports, parts, the exported environment, and the templates that they fill."""

import base64
import fcntl
import os
import pwd
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

SOURCE = Path(__file__).resolve().parent.parent
HOME = Path(os.environ.get("LAB_HOME") or "~/.cache/howdah-lab").expanduser().resolve()
BIN, CONF, DATA, LOGS, TMP = (HOME / name for name in ("bin", "conf", "data", "logs", "tmp"))
USER = pwd.getpwuid(os.getuid()).pw_name
AZURE_KEY = base64.b64encode(b"the key of the howdah lab's blob store").decode()

# Each part, and the parts that it needs.
PARTS: dict[str, list[str]] = {
    "hadoop": [],
    "hive": ["hadoop"],
    "pig": ["hadoop"],
    "sqoop": ["hadoop"],
    "spark": ["hadoop"],
    "s3": [],
    "azure": [],
    "smtp": [],
    "ha": [],
    "kerberos": [],
}

# The names in a row take consecutive ports, from the base plus the row's offset.
PORT_ROWS = {
    0: "NAMENODE NAMENODE_WEB DATANODE DATANODE_IPC DATANODE_WEB",
    10: "RM RM_WEB RM_SCHEDULER RM_TRACKER RM_ADMIN NM NM_WEB NM_LOCALIZER NM_SHUFFLE",
    20: "HISTORY HISTORY_WEB HISTORY_ADMIN",
    30: "METASTORE HIVESERVER2",
    40: "POSTGRES",
    50: "S3 AZURE",
    60: "SMTP",
    70: "KDC KRB_NAMENODE KRB_NAMENODE_WEB KRB_DATANODE KRB_DATANODE_IPC KRB_DATANODE_WEB",
    80: "HA_A HA_A_WEB HA_B HA_B_WEB HA_DATANODE HA_DATANODE_IPC HA_DATANODE_WEB",
    90: "SPARE_A SPARE_B SPARE_C",
}
# The Kerberos cluster's YARN and Hive.
PORT_ROWS |= {
    100 + row: " ".join(f"KRB_{name}" for name in PORT_ROWS[row].split()) for row in (10, 20, 30)
}
PORT_OFFSETS = {
    name: row + column
    for row, names in PORT_ROWS.items()
    for column, name in enumerate(names.split())
}
RECORDED_BASE = DATA / "port-base"


class LabError(Exception):
    """A failure whose message is all that the user needs."""


def with_needs(parts: list[str]) -> list[str]:
    if unknown := [part for part in parts if part not in PARTS]:
        raise LabError(f"no part is called {unknown[0]}; the parts are {', '.join(PARTS)}")
    wanted = {*parts, *(need for part in parts for need in PARTS[part])}
    return [part for part in PARTS if part in wanted]


def port_base() -> int:
    recorded = RECORDED_BASE.read_text() if RECORDED_BASE.exists() else None
    base = os.environ.get("LAB_PORT_BASE") or recorded or "18000"
    if not base.isdecimal() or not 1024 <= int(base) <= 65300:
        raise LabError(f"LAB_PORT_BASE must be a number from 1024 to 65300, not {base}")
    if recorded and int(base) != int(recorded):
        # Hive's tables and the running daemons both hold the old addresses.
        raise LabError(
            f"this lab uses ports from {recorded}; to move it, unset LAB_PORT_BASE, "
            f"run `lab down`, and delete {DATA}"
        )
    return int(base)


def port(name: str) -> int:
    return port_base() + PORT_OFFSETS[name]


def address(name: str) -> str:
    return f"127.0.0.1:{port(name)}"


def exports() -> dict[str, str]:
    ours = [str(BIN), f"{HOME}/jdk/bin"]
    theirs = [entry for entry in os.environ.get("PATH", os.defpath).split(":") if entry not in ours]
    return {
        "PATH": ":".join(ours + theirs),
        "JAVA_HOME": f"{HOME}/jdk",
        "HADOOP_HOME": f"{HOME}/hadoop",
        "HADOOP_CONF_DIR": f"{CONF}/hadoop",
        "AWS_EC2_METADATA_DISABLED": "true",
        "LAB_HOME": str(HOME),
        "LAB_NAMENODE": f"hdfs://{address('NAMENODE')}",
        "LAB_NAMENODE_WEB": f"http://{address('NAMENODE_WEB')}",
        "LAB_RESOURCEMANAGER": address("RM"),
        "LAB_RESOURCEMANAGER_WEB": f"http://{address('RM_WEB')}",
        "LAB_HISTORY_WEB": f"http://{address('HISTORY_WEB')}",
        "LAB_EXAMPLES_JAR": f"{HOME}/hadoop/lib/hadoop-mapreduce-examples-3.3.6.jar",
        "LAB_METASTORE": f"thrift://{address('METASTORE')}",
        "LAB_HIVE_JDBC": f"jdbc:hive2://{address('HIVESERVER2')}/default",
        "LAB_POSTGRES_JDBC": f"jdbc:postgresql://{address('POSTGRES')}/postgres",
        "LAB_POSTGRES_URL": f"postgresql://lab:lab-password@{address('POSTGRES')}/postgres",
        "LAB_POSTGRES_USER": "lab",
        "LAB_POSTGRES_PASSWORD": "lab-password",
        "LAB_S3": "s3a://lab",
        "LAB_S3_ENDPOINT": f"http://{address('S3')}",
        "LAB_S3_ACCESS_KEY": "lab",
        "LAB_S3_SECRET_KEY": "lab-secret",
        "LAB_AZURE": f"wasb://lab@howdah.blob.localhost:{port('AZURE')}",
        "LAB_AZURE_ENDPOINT": f"http://{address('AZURE')}/howdah",
        "LAB_AZURE_ACCOUNT": "howdah",
        "LAB_AZURE_KEY": AZURE_KEY,
        "LAB_SMTP": address("SMTP"),
        "LAB_MAILDIR": f"{DATA}/mail",
        "LAB_HA_CONF_DIR": f"{CONF}/ha",
        "LAB_KERBEROS_NAMENODE": f"hdfs://localhost:{port('KRB_NAMENODE')}",
        "LAB_KERBEROS_RESOURCEMANAGER": address("KRB_RM"),
        "LAB_KERBEROS_RESOURCEMANAGER_WEB": f"http://{address('KRB_RM_WEB')}",
        "LAB_KERBEROS_METASTORE": f"thrift://localhost:{port('KRB_METASTORE')}",
        "LAB_KERBEROS_HIVE_JDBC": f"jdbc:hive2://localhost:{port('KRB_HIVESERVER2')}/default",
        "LAB_KERBEROS_HIVE_PRINCIPAL": "hive/localhost@HOWDAH.TEST",
        "LAB_KERBEROS_HIVE_CONF_DIR": f"{CONF}/kerberos-hive",
        "LAB_KERBEROS_SPARE_PORTS": f"{port('SPARE_A')} {port('SPARE_B')} {port('SPARE_C')}",
        "LAB_KERBEROS_CONF_DIR": f"{CONF}/kerberos",
        "LAB_KERBEROS_KRB5_CONFIG": f"{CONF}/kerberos/krb5.conf",
        "LAB_KERBEROS_KEYTABS": f"{DATA}/kdc",
    }


def clean_environment() -> dict[str, str]:
    """The exports alone: a stray HADOOP_USER_NAME would otherwise become HDFS's superuser."""
    return {"HOME": str(TMP), "TMPDIR": str(TMP), "USER": USER, "LANG": "C.UTF-8", **exports()}


def render_templates() -> None:
    """Copies templates/ into the lab, filling each @NAME@. X-site.properties becomes X-site.xml."""
    values = exports() | {f"{name}_PORT": str(port(name)) for name in PORT_OFFSETS}
    values |= {
        "USER": USER,
        "PYTHON": sys.executable,
        "JVM_FLAGS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xverify:none"
        " -Xms64m -Djava.net.preferIPv4Stack=true",
    }
    root = SOURCE / "templates"
    for template in (path for path in root.rglob("*") if path.is_file()):
        text = re.sub(r"@([A-Z][A-Z0-9_]+)@", lambda name: values[name[1]], whole(template))
        target = HOME / template.relative_to(root)
        if target.name.endswith(("-site.properties", "-scheduler.properties")):
            target, text = target.with_suffix(".xml"), as_hadoop_xml(text)
        # Replace whole files: a running command may be reading one.
        draft = TMP / "template"
        draft.write_text(text)
        draft.chmod(0o755 if text.startswith("#!") else 0o644)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)


def whole(template: Path) -> str:
    """With the file that its first line builds on before it, at the Kerberos cluster's ports."""
    text = template.read_text()
    if base := re.match(r"# Lines that are not here come from (\S+),", text):
        return re.sub(r"@(\w+_PORT)@", r"@KRB_\1@", (template.parent / base[1]).read_text()) + text
    return text


def as_hadoop_xml(properties: str) -> str:
    pairs = dict(re.findall(r"^([^#=\n]+)=(.*)$", escape(properties), re.MULTILINE)).items()
    rows = (f"  <property><name>{k}</name><value>{v}</value></property>\n" for k, v in pairs)
    return f'<?xml version="1.0"?>\n<configuration>\n{"".join(rows)}</configuration>\n'


@contextmanager
def exclusive() -> Iterator[None]:
    """Makes the lab's folders, and keeps two commands from changing them at once."""
    if not re.fullmatch(r"[\w./-]+", str(HOME)):
        raise LabError(f"LAB_HOME may hold only letters, digits and ._-/ but is {HOME}")
    for folder in (BIN, DATA, LOGS, TMP):
        folder.mkdir(parents=True, exist_ok=True)
    # Actions that run as their submitters use it too.
    TMP.chmod(0o1777)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
