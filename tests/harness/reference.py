"""The Java programs that Weir is compared with, built on first use."""

import fcntl
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from kafka_broker.java import QUICK_START


@cache
def class_path_of(subproject: str) -> str:
    project = Path(__file__).resolve().parents[2] / "subprojects" / subproject
    with (project / "pom.xml").open() as pom:
        # Tests that run side by side must not build it at once.
        fcntl.flock(pom, fcntl.LOCK_EX)
        subprocess.run(["mvn", "-q", "-B", "-f", pom.name], check=True)
    return f"{project}/target/classes:{project}/target/dependency/*"


def reference_command(name: str, *arguments: str, flags: Sequence[str] = QUICK_START) -> list[str]:
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    classes = class_path_of("streams-reference")
    return ["java", *flags, quiet, "-cp", classes, f"weir.reference.{name}", *arguments]
