"""The seeds that CI runs."""

from harness.programs import BUILD

PROGRAMS = BUILD / "tests/simulation"

# By the options that choose a scenario: how many seeds it gets, from 0 on.
SEEDS_IN_CI: dict[tuple[str, ...], int] = {
    (): 400,
    ("--recreate",): 200,
    ("--reshard",): 100,
    ("--replay",): 150,
    ("--snapshot",): 100,
}
