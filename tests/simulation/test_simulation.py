"""The real placement, hand-over and commit logic, on a simulated site."""

import re
import subprocess

import pytest

from harness.programs import BUILD


def simulate(*arguments: str, status: int = 0) -> str:
    command = [str(BUILD / "tests/simulation/simulation"), *arguments]
    run = subprocess.run(command, capture_output=True, text=True, timeout=900)
    failures = [line for line in run.stdout.splitlines() if "FAILED" in line]
    assert run.returncode == status, (failures[:5], run.stderr)
    return run.stdout


def total(name: str, output: str) -> int:
    return sum(map(int, re.findall(rf" {name}=(\d+)", output)))


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_small_clusters_stay_safe_and_settle(first: int) -> None:
    output = simulate(f"--seed={first}", "--seeds=250")
    assert len(output.splitlines()) == 250
    assert total("faults", output) > 1000
    assert total("rival_plans", output) > 0
    assert total("trimmed", output) > 0


def test_two_hundred_processes_with_two_thousand_tasks() -> None:
    assert total("faults", simulate("--large", "--seed=1")) > 40


def test_without_fencing_it_fails_and_a_failing_seed_replays_exactly() -> None:
    lines = simulate("--no-fencing", "--seeds=40", status=1).splitlines()
    failure = next(line for line in lines if "two owners" in line)
    assert simulate("--no-fencing", "--" + failure.split()[0], status=1).strip() == failure


def test_a_seed_gives_the_same_run_alone_and_among_others() -> None:
    lines = simulate("--seeds=3").splitlines()
    assert simulate("--seed=2").strip() == lines[2]
    assert len({line.split("fingerprint")[1] for line in lines}) == 3
