"""Runs each doctest case as a test of its own, so that one report holds every result."""

import re
import subprocess

import pytest

from harness.programs import BUILD

UNIT_TESTS = BUILD / "tests" / "unit-tests"


def case_names() -> list[str]:
    listing = subprocess.run(
        [UNIT_TESTS, "--list-test-cases"], check=True, capture_output=True, text=True
    ).stdout
    return listing.split("=" * 79)[1].strip().splitlines()


@pytest.mark.parametrize("position", range(len(names := case_names())), ids=names)
def test_case(position: int) -> None:
    place = position + 1
    run = subprocess.run(
        [UNIT_TESTS, f"--first={place}", f"--last={place}"],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"assertions: +[1-9]", run.stdout), "it asserts nothing"
