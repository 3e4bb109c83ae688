"""Runs the Nexmark queries on Weir and on Flink. A run counts only if the judge accepts it."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import duckdb

from bench.arena import Arena
from bench.watch import Watched, cpu_seconds
from harness.programs import executable, unique_id
from nexmark import events, flink
from nexmark.judge import Judge
from nexmark.queries import QUERIES

GUARANTEES = {"at-least-once": "at_least_once", "exactly-once": "exactly_once_v2"}
EVENTS_A_SECOND = 10_000


class Cost(NamedTuple):
    microseconds: float
    broker_microseconds: float
    per_second: float
    megabytes: float


class Reading(NamedTuple):
    time: float
    cpu: float
    broker_cpu: float


class Auctions:
    """One input, and the runs on it."""

    def __init__(self, arena: Arena, broker_pid: int, count: int) -> None:
        self._kafka, self._broker_pid, self._count = arena.kafka, broker_pid, count
        self._directory = arena.state.parent
        self._scratch = arena.state
        self._database = duckdb.connect(config={"temp_directory": str(self._directory / "duckdb")})
        start = (datetime.now(UTC) - timedelta(days=1)).replace(hour=12, minute=0, second=0)
        events.generate(self._database, count, EVENTS_A_SECOND, start)
        self._kafka.delete(*self._kafka.topics())
        events.publish(self._database, self._kafka, self._directory)

    def judge_of(self, name: str) -> Judge:
        return Judge(self._database, name, self._kafka.address, self._directory)

    def run_weir(self, name: str, judge: Judge, guarantee: str, program: str = "nexmark") -> Cost:
        """From its launch to its exit."""
        self._clear()
        output = self._make_output(name, "out")
        command = [str(executable(program)), "-b", self._kafka.address, "--query", name]
        command += ["--side-input", str(self._directory / "side.csv"), "--folder", str(output)]
        command += ["--application-id", unique_id(), "--state-dir", str(self._scratch / "state")]
        command += ["--until-end", "--input-complete", "-Xcommit.interval.ms=10000"]
        broker_cpu = cpu_seconds(self._broker_pid)
        with Watched([*command, f"-Xprocessing.guarantee={GUARANTEES[guarantee]}"]) as process:
            ended = Reading(*process.wait_for_exit(), cpu_seconds(self._broker_pid))
        problem = judge.problem_with(output)
        assert problem is None, f"{name} on Weir: {problem}"
        return self._cost(Reading(*process.launch, broker_cpu), ended, process)

    def run_flink(self, name: str, judge: Judge) -> Iterator[tuple[str, Cost]]:
        """After a first run in the same JVM, and without planning and the JIT's threads."""
        # At the end of its input Flink drops the wall clock's open windows, so q12 must run on.
        is_bounded = name != "q12"
        for guarantees in [[*GUARANTEES]] if is_bounded else [[each] for each in GUARANTEES]:
            self._clear()
            runs = ["warm-up", *guarantees]
            outputs = {run: self._make_output(name, unique_id()) for run in runs}
            for run, output in outputs.items():
                ends = is_bounded or run == "warm-up"
                state = self._scratch / "state"
                (self._scratch / run).write_text(
                    flink.script(
                        name, self._kafka.address, output, state, run == "exactly-once", ends
                    )
                )
            heap = 512 if QUERIES[name].is_bounded and name != "q7" else 3072
            scripts = [self._scratch / run for run in runs]
            costs = {}
            with Watched(flink.command(heap, self._directory / "side.csv", scripts)) as process:
                for run in guarantees:
                    began = self._await_line(process, f"started {run}")
                    if not is_bounded:
                        process.wait_until(lambda: not judge.problem_with(outputs[run]), 2)  # noqa: B023
                    ended = self._await_line(
                        process, f"{'finished' if is_bounded else 'started'} {run}"
                    )
                    costs[run] = self._cost(began, ended, process)
            for run, cost in costs.items():
                problem = judge.problem_with(outputs[run])
                assert problem is None, f"{name} on Flink: {problem}"
                yield run, cost

    def _await_line(self, process: Watched, text: str) -> Reading:
        process.wait_to_say(text)
        now = process.now()
        compiling = process.thread_seconds("CompilerThre")
        return Reading(now.time, now.cpu - compiling, cpu_seconds(self._broker_pid))

    def _cost(self, began: Reading, ended: Reading, process: Watched) -> Cost:
        seconds, cpu, broker_cpu = (last - first for first, last in zip(began, ended, strict=True))
        each = 1e6 / self._count
        return Cost(cpu * each, broker_cpu * each, self._count / seconds, process.peak_megabytes)

    def _clear(self) -> None:
        self._kafka.delete(*(self._kafka.topics().keys() - {events.TOPIC}))
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()

    def _make_output(self, name: str, output: str) -> str | Path:
        if name == "q10":
            return self._scratch / output
        self._kafka.create(output, partitions=events.PARTITIONS)
        return output
