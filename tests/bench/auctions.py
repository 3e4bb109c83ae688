"""Runs the Nexmark queries on Weir and on Flink. A run counts only if the judge accepts it."""

import shutil
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import duckdb

from bench.arena import Arena
from bench.watch import Watched, cpu_seconds
from harness.programs import BUILD, executable, unique_id
from nexmark import events, flink
from nexmark.judge import Judge
from nexmark.queries import QUERIES

EVENTS_A_SECOND = 10_000
BARE_QUERIES = ("q0", "q2", "q17")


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

    def run_weir(self, name: str, judge: Judge) -> Cost:
        """With its default settings."""
        output = self._prepare(name)
        command = [str(executable("nexmark")), "-b", self._kafka.address, "--query", name]
        command += ["--side-input", str(self._directory / "side.csv")]
        command += ["--folder", str(self._scratch / "files"), "--application-id", unique_id()]
        command += ["--state-dir", str(self._scratch / "state"), "--until-end", "--input-complete"]
        return self._run(command, judge, output)

    def run_bare(self, name: str, judge: Judge) -> Cost:
        output = self._prepare(name)
        self._kafka.create("bare-packs", partitions=events.PARTITIONS)
        command = [str(BUILD / "tests/bench/bare-nexmark"), self._kafka.address, name]
        return self._run(command, judge, output)

    def _run(self, command: list[str], judge: Judge, output: str | Path) -> Cost:
        """From its launch to its exit."""
        broker_cpu = cpu_seconds(self._broker_pid)
        with Watched(command) as process:
            ended = Reading(*process.wait_for_exit(), cpu_seconds(self._broker_pid))
        problem = judge.problem_with(output)
        assert problem is None, f"{command}: {problem}"
        return self._cost(Reading(*process.launch, broker_cpu), ended, process)

    def warm_flink(self, name: str) -> AbstractContextManager[Watched]:
        """A JVM that has run the query on a fifth of the events."""
        heap = 2048 if QUERIES[name].is_bounded and name != "q7" else 8192
        jvm = Watched(flink.command(heap, self._directory / "side.csv"))
        run, _ = self._start_flink(jvm, name, self._count // 5)
        jvm.wait_to_say(f"finished {run}")
        return jvm

    def run_flink(self, jvm: Watched, name: str, judge: Judge) -> Cost:
        """Without planning and the JIT's threads."""
        # At the end of its input Flink drops the wall clock's open windows, so q12 must run on.
        is_bounded = name != "q12"
        run, output = self._start_flink(jvm, name, self._count if is_bounded else None)
        began = self._await_line(jvm, f"started {run}")
        if is_bounded:
            ended = self._await_line(jvm, f"finished {run}")
        else:
            jvm.wait_until(lambda: not judge.problem_with(output), 2)
            ended = self._await_line(jvm, f"started {run}")
            jvm.tell("")
            jvm.wait_to_say(f"finished {run}")
        problem = judge.problem_with(output)
        assert problem is None, f"{name} on Flink: {problem}"
        return self._cost(began, ended, jvm)

    def _start_flink(self, jvm: Watched, name: str, count: int | None) -> tuple[str, str | Path]:
        run = unique_id()
        output = self._prepare(name, run)
        script = self._scratch / f"{run}.sql"
        script.write_text(
            flink.script(name, self._kafka.address, output, self._scratch / "state", count)
        )
        jvm.tell(str(script))
        return run, output

    def _await_line(self, process: Watched, text: str) -> Reading:
        process.wait_to_say(text)
        now = process.now()
        compiling = process.thread_seconds("CompilerThre")
        return Reading(now.time, now.cpu - compiling, cpu_seconds(self._broker_pid))

    def _cost(self, began: Reading, ended: Reading, process: Watched) -> Cost:
        seconds, cpu, broker_cpu = (last - first for first, last in zip(began, ended, strict=True))
        each = 1e6 / self._count
        return Cost(cpu * each, broker_cpu * each, self._count / seconds, process.peak_megabytes)

    def _prepare(self, name: str, topic: str = "out") -> str | Path:
        """Leaves only the input, and gives the place for the output."""
        self._kafka.delete(*(self._kafka.topics().keys() - {events.TOPIC}))
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        if name == "q10":
            return self._scratch / "files"
        self._kafka.create(topic, partitions=events.PARTITIONS)
        return topic
