"""Assembles each part from Maven Central, conda-forge, PyPI and npm."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .settings import BIN, HOME, LOGS, SOURCE, TMP, LabError

DOWNLOADS = HOME / "downloads"


@dataclass(frozen=True)
class Package:
    """A command that fills one folder of the lab, and runs again when it or its input changes."""

    folder: str
    command: list[str]
    source: Path | None = None

    def fingerprint(self) -> str:
        # Not the source's path, so that two copies of this folder can share one lab.
        words = " ".join(self.command).replace(str(SOURCE), "")
        content = self.source.read_bytes() if self.source else b""
        return hashlib.sha256(words.encode() + content).hexdigest()


def maven(name: str) -> Package:
    pom = SOURCE / "poms" / f"{name}.xml"
    command = [
        *("mvn", "-B", "-q", "-f", str(pom)),
        "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies",
        f"-Dmaven.repo.local={DOWNLOADS}/maven",
        f"-DoutputDirectory={HOME}/{name}/lib",
        "-DincludeScope=runtime",
        "-Dmaven.artifact.threads=16",
    ]
    return Package(name, command, pom)


def conda(folder: str, spec: str) -> Package:
    command = ["micromamba", "create", "-y", "-q", "-p", f"{HOME}/{folder}", "-c", "conda-forge"]
    return Package(folder, [*command, spec])


def pip(folder: str, *specs: str) -> Package:
    command = [sys.executable, "-m", "pip", "install", "-q", "--no-cache-dir", "--no-compile"]
    return Package(folder, [*command, "--target", f"{HOME}/{folder}", *specs])


def npm(folder: str, spec: str) -> Package:
    command = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"]
    places = ["--cache", f"{DOWNLOADS}/npm", "--prefix", f"{HOME}/{folder}"]
    return Package(folder, [*command, *places, spec])


LOOPBACK = Package(
    "loopback",
    ["cc", "-shared", "-fPIC", "-O", "-o", "loopback.so", f"{SOURCE}/loopback.c", "-ldl"],
    SOURCE / "loopback.c",
)
PLAIN_IO = Package(
    "plain-io",
    [
        *(f"{HOME}/jdk/bin/javac", "-proc:none", "-d", ".", "-cp", f"{HOME}/hadoop/lib/*"),
        f"{SOURCE}/SecureIOUtils.java",
    ],
    SOURCE / "SecureIOUtils.java",
)
HADOOP = [conda("jdk", "openjdk=8"), LOOPBACK, maven("hadoop")]
PACKAGES: dict[str, list[Package]] = {
    "hadoop": HADOOP,
    "hive": [maven("hive")],
    "pig": [maven("pig")],
    "sqoop": [maven("sqoop")],
    "spark": [pip("spark", "pyspark==3.5.7"), maven("spark-s3")],
    "s3": [maven("s3"), pip("moto", "moto[s3]==5.2.5", "flask", "flask-cors")],
    "azure": [maven("azure"), npm("azurite", "azurite@3.35.0")],
    "smtp": [pip("aiosmtpd", "aiosmtpd==1.4.6")],
    "ha": HADOOP,
    "kerberos": [*HADOOP, maven("hive"), conda("krb5", "krb5=1.22")],
}


def install(parts: list[str]) -> None:
    # One queue for each installer: Maven cannot share its repository between processes.
    queues: dict[str, list[Package]] = {}
    for package in (package for part in parts for package in PACKAGES[part]):
        queues.setdefault(package.command[0], []).append(package)
    with ThreadPoolExecutor() as pool:
        list(pool.map(install_in_turn, queues.values()))
    if "kerberos" in parts:
        # It needs what two of the queues have brought.
        install_in_turn([PLAIN_IO])


def install_in_turn(packages: list[Package]) -> None:
    for package in packages:
        folder = HOME / package.folder
        stamp = folder / ".installed"
        if stamp.exists() and stamp.read_text() == package.fingerprint():
            continue
        started = time.monotonic()
        shutil.rmtree(folder, ignore_errors=True)
        fill(folder, package.command)
        finish(package.folder)
        stamp.write_text(package.fingerprint())
        print(f"installed {package.folder} in {time.monotonic() - started:.0f} s", flush=True)


def fill(folder: Path, command: list[str]) -> None:
    if not shutil.which(command[0]):
        raise LabError(f"installing {folder.name} needs `{command[0]}` on PATH")
    environment = os.environ | {"TMPDIR": str(TMP), "XDG_CACHE_HOME": str(DOWNLOADS)}
    if command[0] == "micromamba":
        # It refuses a folder that exists, and keeps a list of its folders in the user's home.
        environment |= {"HOME": str(DOWNLOADS), "MAMBA_ROOT_PREFIX": f"{DOWNLOADS}/mamba"}
    else:
        folder.mkdir()
    log = LOGS / f"install-{folder.name}.log"
    with log.open("w") as output:
        cwd = folder if folder.exists() else TMP
        done = subprocess.run(
            command, cwd=cwd, env=environment, stdout=output, stderr=output, check=False
        )
    if done.returncode:
        raise LabError(f"installing {folder.name} failed; see {log}")


def finish(name: str) -> None:
    """What Apache's tarballs have and the packages lack."""
    if name == "hadoop":
        (HOME / "hadoop/bin").symlink_to(BIN)  # Hive runs $HADOOP_HOME/bin/hadoop.
    elif name == "krb5":
        for command in ("kinit", "klist", "kdestroy"):
            (BIN / command).unlink(missing_ok=True)
            (BIN / command).symlink_to(HOME / "krb5/bin" / command)
