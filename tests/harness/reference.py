"""The Java programs of subprojects/streams-reference, built on first use."""

import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from kafka_broker.java import QUICK_START

_PROJECT = Path(__file__).resolve().parents[2] / "subprojects/streams-reference"


@cache
def _class_path() -> str:
    subprocess.run(["mvn", "-q", "-B", "-f", _PROJECT / "pom.xml"], check=True)
    return f"{_PROJECT}/target/classes:{_PROJECT}/target/dependency/*"


def reference_command(name: str, *arguments: str, flags: Sequence[str] = QUICK_START) -> list[str]:
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    return ["java", *flags, quiet, "-cp", _class_path(), f"weir.reference.{name}", *arguments]
