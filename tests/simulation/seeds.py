"""The seeds that CI runs."""

from harness.programs import BUILD

PROGRAMS = BUILD / "tests/simulation"
SEEDS_IN_CI = 600
REPLAYS_IN_CI = 200
