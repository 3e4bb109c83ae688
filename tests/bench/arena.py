"""Runs one contestant on one workload, and checks its output."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bench.inputs import SHAPES, Inputs
from bench.watch import Moment, Watched
from harness.kafka import Kafka
from harness.programs import BUILD, unique_id
from harness.reference import reference_command

WEIR, JAVA, FLINK, BARE = "Weir", "Kafka Streams", "Flink", "bare loop"
AT_LEAST_ONCE = {"processing.guarantee": "at_least_once"}
EXACTLY_ONCE = {"processing.guarantee": "exactly_once_v2", "commit.interval.ms": "100"}


@dataclass(frozen=True)
class Workload:
    job: str
    input: str
    settings: dict[str, str] = field(default_factory=dict)
    #: Running to the end would stop the fetches of partitions that have no more.
    keeps_running: bool = False
    heap_megabytes: int = 3072
    java_store: str = "in_memory"
    java_collector: str = "Parallel"
    weir_options: tuple[str, ...] = ()


class Run(NamedTuple):
    microseconds: float
    per_second: float
    megabytes: float


class Arena:
    def __init__(
        self, kafka: Kafka, directory: Path, shrink: int, jvm_flags: Sequence[str]
    ) -> None:
        self.kafka = kafka
        self.shrink = shrink
        self.jvm_flags = jvm_flags
        self.inputs = Inputs(kafka, shrink)
        self.state = directory / "state"
        self.id = unique_id()
        #: Where Weir's programs are taken from.
        self.build = BUILD
        #: For workloads that name none. It is always given, since the contestants' defaults differ.
        self.guarantee = AT_LEAST_ONCE
        #: A command through which Weir and Java are started.
        self.wrapper: list[str] = []

    def clear(self) -> None:
        """Leaves only the inputs."""
        self.kafka.delete(*(self.kafka.topics().keys() - {*SHAPES, "pageaccess", "views-short"}))
        self.kafka.create("out", "pagestat-output", "bare-changelog", "live", partitions=4)
        shutil.rmtree(self.state, ignore_errors=True)
        self.id = unique_id()

    def launch(self, who: str, workload: Workload, topic: str, *extra: str) -> Watched:
        settings = {
            "bootstrap.servers": self.kafka.address,
            "application.id": self.id,
            "state.dir": str(self.state),
            **self.guarantee,
            **workload.settings,
        }
        pairs = [f"{key}={value}" for key, value in settings.items()]
        if who == BARE:
            return Watched(
                [str(BUILD / "tests/bench/bare-loop"), self.kafka.address, workload.job, topic]
            )
        if who == JAVA:
            flags = [
                f"-Xmx{workload.heap_megabytes}m",
                f"-XX:+Use{workload.java_collector}GC",
                "-XX:+ExitOnOutOfMemoryError",
                *self.jvm_flags,
            ]
            return Watched(
                self.wrapper
                + reference_command(
                    "Bench", workload.job, topic, workload.java_store, *pairs, *extra, flags=flags
                )
            )
        program = [
            str(self.build / "tests/bench/workloads"),
            "--workload",
            workload.job,
            "--topic",
            topic,
        ]
        if workload.job == "page-stats":
            program = [str(self.build / "apps/page-stats/page-stats"), *workload.weir_options]
        return Watched([*self.wrapper, *program, *(f"-X{pair}" for pair in pairs), *extra])

    def run(self, who: str, workload: Workload, least_rate: float = 0) -> Run:
        """Java counts from its first record, after a warm-up; the others from their launch.

        Raises TimeoutError as soon as `least_rate` records a second are out of reach.
        """
        topics = [self.inputs.prepare("rows")] if workload.job == "join" else []
        topics.append(self.inputs.prepare(workload.input))
        exits = who != JAVA and not workload.keeps_running
        extra = ["--until-end"] if exits else []
        extra += ["--input-complete"] if workload.job == "burst" else []
        if who == JAVA:
            extra = [f"warm.up={self.inputs.warm_up_topic(workload.job)}"]
        self.clear()
        records = sum(sum(self.kafka.ends(topic)) for topic in topics)
        with self.launch(who, workload, topics[-1], *extra) as process:
            began = process.wait_to_say("first record") if who == JAVA else process.launch
            if least_rate:
                process.deadline = began.time + records / least_rate
            ended = process.wait_for_exit() if exits else self._await_commits(process, topics)
        self.inputs.check(workload.job, workload.input)
        return Run(
            (ended.cpu - began.cpu) * 1e6 / records,
            records / (ended.time - began.time),
            process.peak_megabytes,
        )

    def _await_commits(self, process: Watched, topics: list[str]) -> Moment:
        repartitions = [
            topic for topic in self.kafka.topics() if topic == f"{self.id}-views-repartition"
        ]
        for topic in topics + repartitions:
            ends = self.kafka.ends(topic)
            ended = process.wait_until(lambda: self.kafka.committed(self.id, topic) == ends, 0.1)  # noqa: B023
        return ended
