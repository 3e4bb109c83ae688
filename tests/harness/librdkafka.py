"""Runs Weir's programs on conda-forge's librdkafka, in place of the one they were built with."""

import os
import subprocess
from functools import cache
from pathlib import Path

import pytest

NEWEST = Path(__file__).resolve().parents[2] / ".deps/librdkafka/lib/librdkafka.so.1"

_CHOICE = os.environ.get("WEIR_TEST_LIBRDKAFKA", "system")
assert _CHOICE in ("system", "newest"), f"WEIR_TEST_LIBRDKAFKA is {_CHOICE}, not system or newest"
NEWEST_BY_DEFAULT = _CHOICE == "newest"


@cache
def environment_for_newest(program: Path) -> dict[str, str]:
    """Checks that the program then really loads it."""
    assert NEWEST.exists(), f"{NEWEST} is missing: run scripts/install-deps newest-librdkafka"
    environment = {"LD_LIBRARY_PATH": str(NEWEST.parent)}
    listing = {**environment, "LD_TRACE_LOADED_OBJECTS": "1"}
    loaded = subprocess.check_output([program], env=listing, text=True)
    assert f"{NEWEST.name} => {NEWEST} " in loaded, f"{program} does not load {NEWEST}:\n{loaded}"
    return environment


def system_version() -> str:
    return subprocess.check_output(["pkgconf", "--modversion", "rdkafka"], text=True).strip()


def system_is_at_least(*version: int) -> bool:
    return tuple(map(int, system_version().split(".")[:3])) >= version


re_creates_a_topic_in_use = pytest.mark.skipif(
    not NEWEST_BY_DEFAULT and system_is_at_least(2, 4) and not system_is_at_least(2, 10),
    reason="librdkafka 2.4 to 2.8 use freed memory when a topic's id changes",
)
