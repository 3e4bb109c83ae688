"""The shipped actors on a simulated clock, and the contract that keeps its broker true to Kafka."""

import os
import re
import subprocess
from collections.abc import Iterable

import pytest

from harness.kafka import Kafka
from simulation.seeds import PROGRAMS, SEEDS_IN_CI

GUARANTEES = ("exactly_once", "at_least_once", "at_most_once")
FAULTS = (
    "busy_disk",
    "cut_off",
    "kill",
    "lost_and_late_replies",
    "lost_coordination_log",
    "lost_disk",
    "lost_heartbeats",
    "pause",
    "stale_disk",
    "stalled_broker",
    "stop",
)


def simulate(*arguments: str) -> str:
    run = subprocess.run(
        [PROGRAMS / "simulation", *arguments], capture_output=True, text=True, timeout=900
    )
    failures = [line for line in run.stdout.splitlines() if not line.endswith("passed")]
    assert run.returncode == 0, (failures[-5:], run.stderr)
    return run.stdout


def simulate_as_in_ci(scenario: str) -> str:
    seeds = SEEDS_IN_CI[(scenario,)]
    output = simulate(scenario, f"--seeds={seeds}")
    assert output.count("passed") == seeds
    return output


def runs_with(word: str, output: str) -> str:
    return "\n".join(line for line in output.splitlines() if word in line)


def values(name: str, output: str) -> list[int]:
    return [int(number) for number in re.findall(rf" {name}=(\d+)", output)]


def missing(kinds: Iterable[str], output: str, least: int = 1) -> list[str]:
    """Those that have happened in fewer runs than that."""
    return [kind for kind in kinds if sum(count > 0 for count in values(kind, output)) < least]


@pytest.mark.parametrize("first", range(0, SEEDS_IN_CI[()], 200))
def test_each_guarantee_holds_through_every_kind_of_fault(first: int) -> None:
    output = simulate(f"--seed={first}", "--seeds=200")
    assert output.count("passed") == 200
    assert min(values("records", output)) >= 200
    assert min(values("faults", output)) >= 3
    assert set(values("processes", output)) == {1, 2, 3, 4, 5}
    for guarantee in GUARANTEES:
        assert missing((*FAULTS, "calls_cut_off"), runs_with(guarantee, output)) == []
    assert sum(values("suspects", output)) >= 3
    assert sum(count > 0 for count in values("mixed_plans", output)) >= 10


def test_a_reshard_that_is_killed_at_any_stage_keeps_each_guarantee() -> None:
    output = simulate_as_in_ci("--reshard")
    assert min(values("reshard_runs", output)) >= 1
    stages = ("outside", "processing", "copying", "erasing")
    assert missing([f"reshard_killed_{stage}" for stage in stages], output, least=3) == []
    for guarantee in GUARANTEES:
        kinds = ("reshard_killed_processing", "calls_at_reshard")
        assert missing(kinds, runs_with(guarantee, output), least=3) == []


def test_a_topic_that_is_created_again_costs_no_record_of_the_new_one() -> None:
    output = simulate_as_in_ci("--recreate")
    kinds = ("recreated_input", "recreated_match", "during_commit", "refused", "rewritten")
    for guarantee in GUARANTEES:
        assert missing(kinds, runs_with(guarantee, output), least=3) == []


def test_a_replay_gives_the_result_of_a_batch() -> None:
    output = simulate_as_in_ci("--replay")
    kinds = ["hopping", "sliding", "sessions", "stream-join", "versioned-join", "in-time-order"]
    kinds += ["foreign-key-join", "own-topic", "cycle", "filter", "pause", "kill", "lost_disk"]
    kinds += ["deadlines", "rolling", "merge", "call", "backlog", "live", "loaded"]
    assert missing(kinds, output, least=5) == []
    assert missing(["kill", "lost_disk"], runs_with("at_least_once", output), least=5) == []


def test_a_snapshot_among_faults_restores_to_the_result_of_a_batch() -> None:
    output = simulate_as_in_ci("--snapshot")
    kinds = ["snapshot_killed", "snapshot_paused", "restore_killed", "another_id", "kill"]
    kinds += ["rows_on_their_way", "results_undone", "foreign-key-join", "own-topic", "call"]
    assert missing(kinds, output, least=3) == []


def test_coordination_grows_with_the_work_and_settles_after_a_rolling_restart() -> None:
    (few,), (many,) = (values("steady_bytes", simulate(f"--scale={count}")) for count in (5, 10))
    assert few < many < 2.5 * few


def test_a_seed_gives_the_same_trace_alone_and_among_others() -> None:
    lines = simulate("--seeds=6").splitlines()
    assert len({line.split("fingerprint")[1] for line in lines}) == 6
    for seed in (3, 4, 5):
        log = simulate(f"--seed={seed}", "--log")
        assert simulate(f"--seed={seed}", "--log") == log
        assert lines[seed].endswith(log.splitlines()[-1])
        assert all(word in log for word in ("FAULT", "plan 1:", "has committed offset"))


def keeps_the_contract(program: str, broker: str = "") -> None:
    environment = {**os.environ, "WEIR_TEST_BROKER": broker}
    run = subprocess.run(
        [PROGRAMS / program], capture_output=True, text=True, timeout=600, env=environment
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"assertions: +[1-9]", run.stdout)


def test_the_broker_in_memory_keeps_the_contract() -> None:
    keeps_the_contract("contract-in-memory")


def test_kafka_keeps_the_contract(kafka: Kafka) -> None:
    keeps_the_contract("contract-on-kafka", kafka.address)
