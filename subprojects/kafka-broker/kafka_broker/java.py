"""Kafka's jars, and the command lines that run their classes."""

import fcntl
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from kafka_broker.errors import run_tool

_POM = Path(__file__).resolve().parents[1] / "pom.xml"
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"

HOME = _POM.parents[2] / ".deps" / "kafka"

# These trade peak throughput for a quicker start and less CPU spent on compiling.
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xshare:auto")


def jars() -> Path:
    """The folder of jars, which Maven fills on first use and whenever the POM changes."""
    folder = HOME / "jars"
    resolved_pom = folder / "pom.xml"
    HOME.mkdir(parents=True, exist_ok=True)
    with (HOME / "jars.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not resolved_pom.exists() or resolved_pom.read_bytes() != _POM.read_bytes():
            print("Fetching Apache Kafka with Maven (about 130 MB, once)", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            run_tool(["mvn", "-q", "-B", "-f", _POM, _COPY_JARS, f"-DoutputDirectory={folder}"])
            shutil.copyfile(_POM, resolved_pom)
    return folder


def java_command(main_class: str, *arguments: str, flags: Sequence[str] = QUICK_START) -> list[str]:
    """The command that runs one of Kafka's classes, logging only warnings and errors."""
    return [
        "java",
        *flags,
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-Dorg.slf4j.simpleLogger.showDateTime=true",
        "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
        "-cp",
        str(jars() / "*"),
        main_class,
        *arguments,
    ]
