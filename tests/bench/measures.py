"""The sections of the report. They give samples, by the figure's name and then by contestant."""

import os
import shutil
import signal
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from bench import backups, beyond_memory, interfaces, large_state, queries, scaling
from bench.arena import BARE, EXACTLY_ONCE, FLINK, JAVA, WEIR, Arena, Run, Workload
from bench.auctions import BARE_QUERIES, Auctions, Cost
from bench.calls import lookups_a_second
from bench.event_time import closing_delays, ordered_replay_peak, ordering_delays, replay_peaks
from bench.inputs import LOAD
from bench.watch import Moment, Watched
from harness.programs import BUILD
from harness.relay import Relay
from kafka_broker.cluster import Broker
from nexmark.queries import QUERIES

WORKLOADS = {
    "copy": Workload("copy", "few-keys"),
    "count, 10,000 keys": Workload("count", "few-keys"),
    "count, 1 million keys": Workload("count", "many-keys"),
    "count, 10,000 keys, exactly-once": Workload("count", "few-keys", EXACTLY_ONCE),
    "count, 1 million keys, exactly-once": Workload("count", "many-keys", EXACTLY_ONCE),
    "join": Workload("join", "many-keys"),
    "page-stats": Workload("page-stats", "views"),
    "page-stats, with subtotals": Workload(
        "page-stats", "views", weir_options=("--repartition", "subtotals")
    ),
}
GROWTH = {
    "count, a tenth of the input": Workload("count", "few-keys-short"),
    "count, the whole input": Workload("count", "few-keys"),
    "count, 10 million keys, 80 MB cache": Workload(
        "count", "most-keys", {"statestore.cache.max.bytes": "80000000"}
    ),
    "count, 256 partitions": Workload("count", "wide"),
    "count, one hot key": Workload(
        "count", "hot", {"commit.interval.ms": "100"}, keeps_running=True
    ),
    "copy, 10 KB values": Workload("copy", "large"),
    "join, a limit of 128 MB": Workload("join", "many-keys", {"memory.max.bytes": str(128 << 20)}),
    "page-stats, 4 million views": Workload("page-stats", "views-long"),
}
LIMITED = {"memory.max.bytes": str(256 << 20)}
UNDER_A_LIMIT = {
    "10 million keys": Workload("count", "most-keys", LIMITED),
    "20 stores on 64 partitions": Workload("counts", "spread", LIMITED),
    "2 million rows from one callback": Workload("burst", "one-partition", LIMITED),
    "2 million rows from one callback, exactly-once": Workload(
        "burst", "one-partition", LIMITED | EXACTLY_ONCE
    ),
}
CPU, RATE, MEMORY = "µs of CPU a record", "records a second", "peak MB"
BROKER_CPU = "µs of the broker's CPU a record"


@dataclass
class Measures:
    arena: Arena
    broker: Broker
    repeats: int
    seconds: int
    contestants: list[str]
    is_wanted: Callable[[str], bool]

    def __post_init__(self) -> None:
        self.samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.missed_targets: list[str] = []
        self._rivals = [who for who in self.contestants if who != BARE]

    def _note(self, figure: str, who: str, value: float) -> None:
        print(f"  {figure}, {who}: {value:.4g}", flush=True)
        self.samples[figure][who].append(value)

    def _note_run(self, name: str, who: str, run: Run) -> None:
        for unit, value in zip((CPU, RATE, MEMORY), run, strict=True):
            self._note(f"{name}: {unit}", who, value)

    def throughput(self) -> None:
        for name, workload in WORKLOADS.items():
            has_bare = workload.job in ("copy", "count") and not workload.settings
            for _ in range(self.repeats * self.is_wanted(name)):
                for who in self.contestants if has_bare else self._rivals:
                    self._note_run(name, who, self.arena.run(who, workload))

    def compare(self, other: Path) -> None:
        """Runs pairs that alternate in order, since the machine's speed drifts."""
        for name in filter(self.is_wanted, WORKLOADS):
            if WORKLOADS[name].weir_options:
                continue
            pairs = []
            for pair in range(self.repeats):
                runs = {}
                for build in (BUILD, other) if pair % 2 else (other, BUILD):
                    self.arena.build = build
                    runs[build] = self.arena.run(WEIR, WORKLOADS[name])
                pairs.append((runs[BUILD], runs[other]))
            cpu = statistics.median(new.microseconds / old.microseconds for new, old in pairs)
            wall = statistics.median(old.per_second / new.per_second for new, old in pairs)
            print(f"{name}: {cpu:.3f} of its CPU, and {wall:.3f} of its time", flush=True)

    def tuning(self) -> None:
        """Whether another store or collector would serve Java better."""
        for name in filter(self.is_wanted, WORKLOADS):
            workload = WORKLOADS[name]
            for label, variant in {
                "RocksDB": replace(workload, java_store="rocksdb"),
                "G1": replace(workload, java_collector="G1"),
            }.items():
                self._note_run(f"{name}, with {label}", JAVA, self.arena.run(JAVA, variant))

    def heap(self) -> None:
        """Grows Java's heap until it keeps nine tenths of its speed."""
        for name in filter(self.is_wanted, WORKLOADS):
            workload = WORKLOADS[name]
            usual = self.samples[f"{name}: {RATE}"][JAVA] or [
                self.arena.run(JAVA, workload).per_second
            ]
            for heap in (64, 128, 256, 512, 768, 1024, 1536, 2048):
                if run := self._keeps_up(replace(workload, heap_megabytes=heap), 0.9 * min(usual)):
                    self._note(f"{name}: Java's smallest heap, MB", JAVA, heap)
                    figure = f"{name}: {MEMORY}, Java on that heap"
                    self._note(figure, JAVA, run.megabytes)
                    self.samples[figure][WEIR] = self.samples[f"{name}: {MEMORY}"][WEIR]
                    break

    def _keeps_up(self, workload: Workload, rate: float) -> Run | None:
        try:
            return self.arena.run(JAVA, workload, rate)
        except TimeoutError:
            return None
        except AssertionError as failure:
            if "OutOfMemoryError" not in str(failure):
                raise
            return None

    def starting(self) -> None:
        arena = self.arena
        workload = WORKLOADS["count, 1 million keys"]
        for who in self._rivals * self.repeats:
            arena.run(WEIR, workload)
            shutil.rmtree(arena.state)
            with arena.launch(who, workload, workload.input) as process:
                began = process.wait_to_say("tasks:")
                self._note(
                    "restore 1 million keys: s",
                    who,
                    process.wait_to_say("state: running").time - began.time,
                )
            arena.clear()
            with arena.launch(who, WORKLOADS["copy"], workload.input) as process:
                first = process.wait_until(lambda: any(arena.kafka.ends("out")), 0.01)
                self._note("first record after launch: s", who, first.time - process.launch.time)

    def latency(self) -> None:
        for guarantee, settings in {"at-least-once": {}, "exactly-once": EXACTLY_ONCE}.items():
            for who in self._rivals * self.repeats:
                self.arena.clear()
                with self.arena.launch(who, Workload("copy", "live", settings), "live") as process:
                    process.wait_to_say("state: running")
                    delays = self._flow(self.seconds, 10_000).communicate()[0].split()
                    for label, delay in zip(("p50", "p99"), delays, strict=True):
                        self._note(f"latency, {guarantee}, {label}: ms", who, float(delay))
                    if not settings:
                        began = process.now()
                        ended = self._watch_awhile(process)
                        self._note(
                            "idle: % of a core",
                            who,
                            100 * (ended.cpu - began.cpu) / (ended.time - began.time),
                        )

    def closing(self) -> None:
        cases = product(("at_least_once", "exactly_once_v2"), ((1, 1), (2, 1), (1, 6)))
        for guarantee, (repartitions, processes) in [*cases] * self.repeats:
            name = f"later close, {guarantee}, {repartitions} repartitions, {processes} processes"
            if self.is_wanted(name):
                delays = closing_delays(
                    self.arena, guarantee, repartitions, processes, self.seconds
                )
                self._note(f"{name}, median: ms", WEIR, statistics.median(delays))
                self._note(f"{name}, worst: ms", WEIR, max(delays))

    def scaling(self) -> None:
        for processes in (2, 8) * self.repeats * self.is_wanted("coordination"):
            with closing(Relay(self.broker)) as relay:
                received = scaling.coordination_bytes(self.arena, relay, processes, self.seconds)
            for name, value in scaling.summary(received).items():
                self._note(
                    f"coordination, {processes} processes, {name}: bytes a second", WEIR, value
                )
        if self.is_wanted("coordination"):
            two, eight = (
                statistics.median(
                    self.samples[f"coordination, {count} processes, mean: bytes a second"][WEIR]
                )
                for count in (2, 8)
            )
            if eight > 1.5 * two:
                self.missed_targets.append(
                    f"a process of eight receives {eight / two:.2f} times the coordination of a "
                    "process of two, and the limit is 1.5"
                )
        for tasks in (256, 1024, 4096) * self.repeats:
            if self.is_wanted(name := f"{tasks} tasks"):
                for figure, value in scaling.many_tasks(self.arena, tasks, self.seconds):
                    self._note(f"{name}, {figure}", WEIR, value)
        for deputies in (1, 3) * self.repeats:
            if self.is_wanted(name := f"takeover from the leader and {deputies} more"):
                self._note(f"{name}: s", WEIR, scaling.takeover(self.arena, deputies))

    def queries(self) -> None:
        for keys, processes in [(10_000, 1), (2_000_000, 1), (10_000, 2)] * self.repeats:
            if self.is_wanted(name := f"queries, {keys:,} keys, {processes} processes"):
                size = max(keys // self.arena.shrink, 10_000)
                for figure, value in queries.measure(self.arena, size, processes, self.seconds):
                    self._note(f"{name}, {figure}", WEIR, value)

    def ordering(self) -> None:
        for processes, repartitions in [(1, 0), (1, 1), (3, 1)] * self.repeats:
            name = f"ordered record, {repartitions} repartitions, {processes} processes"
            if self.is_wanted(name):
                delays = ordering_delays(self.arena, processes, repartitions, self.seconds)
                self._note(f"{name}, median: ms", WEIR, statistics.median(delays))
                self._note(f"{name}, worst: ms", WEIR, max(delays))
        name = "ordered replay of 30 days in 128 MB"
        for _ in range(self.repeats * self.is_wanted(name)):
            peak = ordered_replay_peak(self.arena, 30, 200_000, 128 << 20)
            self._note(f"{name}: {MEMORY}", WEIR, peak)

    def replay(self) -> None:
        """At the lower rate, three days are too few for any task to reach the limit of its lead."""
        for rate, days in [*product((200_000, 1_000_000), (3, 30))] * self.repeats:
            name = f"replay of {days} days, {rate:,} records a day"
            if self.is_wanted(name):
                memory, files = replay_peaks(self.arena, days, rate)
                self._note(f"{name}: {MEMORY}", WEIR, memory)
                self._note(f"{name}: LMDB MB", WEIR, files)

    def calls(self) -> None:
        for _ in range(self.repeats * self.is_wanted("calls")):
            self._note("calls to a 20 ms service: records/s", WEIR, lookups_a_second(self.arena))

    def _note_cost(self, name: str, who: str, cost: Cost) -> None:
        for unit, value in zip((CPU, BROKER_CPU, RATE, MEMORY), cost, strict=True):
            self._note(f"{name}: {unit}", who, value)

    def nexmark(self) -> None:
        auctions = Auctions(self.arena, self.broker.pid, 5_000_000 // self.arena.shrink)
        for name in filter(self.is_wanted, QUERIES):
            judge = auctions.judge_of(name)
            has_flink = JAVA in self.contestants and QUERIES[name].flink_sql != ""
            with auctions.warm_flink(name) if has_flink else nullcontext() as jvm:
                for _ in range(self.repeats):
                    self._note_cost(name, WEIR, auctions.run_weir(name, judge))
                    if jvm:
                        self._note_cost(name, FLINK, auctions.run_flink(jvm, name, judge))
                    if name in BARE_QUERIES:
                        self._note_cost(name, BARE, auctions.run_bare(name, judge))

    def nexmark_growth(self) -> None:
        """Three queries whose state grows with the input, and one whose state does not."""
        for count in (5_000_000, 50_000_000):
            auctions = Auctions(self.arena, self.broker.pid, count // self.arena.shrink)
            for name in filter(self.is_wanted, ("q4", "q5", "q9", "q20")):
                judge = auctions.judge_of(name)
                for _ in range(self.repeats):
                    self._note_cost(
                        f"{name}, {count:,} events", WEIR, auctions.run_weir(name, judge)
                    )

    def growth(self) -> None:
        for name in [*filter(self.is_wanted, GROWTH)] * self.repeats:
            self._note_run(name, WEIR, self.arena.run(WEIR, GROWTH[name]))
        for threads in (1, 2) * self.repeats * self.is_wanted("workers"):
            command = [str(BUILD / "tests/bench/workers"), str(threads), str(self.seconds * 1000)]
            self._note(
                f"no broker, {threads} workers: {RATE}",
                WEIR,
                float(subprocess.check_output(command)),
            )

    def memory(self) -> None:
        """Peaks under a `memory.max.bytes` of 256 MB."""
        arena = self.arena
        for name in [*filter(self.is_wanted, UNDER_A_LIMIT)] * self.repeats:
            workload = UNDER_A_LIMIT[name]
            self._note(f"limited, {name}: {MEMORY}", WEIR, arena.run(WEIR, workload).megabytes)
            if workload.job == "burst":
                continue
            shutil.rmtree(arena.state)
            with arena.launch(WEIR, workload, workload.input, "--until-end") as process:
                process.wait_for_exit()
            self._note(f"limited, a restore of {name}: {MEMORY}", WEIR, process.peak_megabytes)
        if self.is_wanted("stalled"):
            self._stall(Workload("copy", "few-keys", LIMITED))
            self._stall(Workload("count", "many-keys", LIMITED))

    def collections(self) -> None:
        arena = self.arena
        for _ in range(self.repeats):
            for size in (10, large_state.MILLION) * self.is_wanted("elements"):
                cpu, logged = large_state.element_changes(arena, size, self.seconds)
                self._note(f"one of {size:,} elements: {CPU}", WEIR, cpu)
                self._note(f"one of {size:,} elements: changelog bytes a record", WEIR, logged)
            if self.is_wanted("clearing"):
                self._note(f"clearing: {MEMORY}", WEIR, large_state.clearing_peak(arena))
            for members, policy in product(
                (1, 10, 10_000), ("fail", "skip") * self.is_wanted("policy")
            ):
                cost = large_state.policy_cost(arena, members, policy)
                self._note(f"sets of {members:,}, policy {policy}: {CPU}", WEIR, cost)
            for kind in filter(self.is_wanted, ("tumbling", "hopping")):
                peak = large_state.crowded_windows_peak(arena, kind)
                self._note(f"a million {kind} windows: {MEMORY}", WEIR, peak)

    def backups(self) -> None:
        for _ in range(self.repeats):
            for figure, value in backups.figures(self.arena, 10_000_000 // self.arena.shrink):
                self._note(figure, WEIR, value)

    def beyond_memory(self) -> None:
        for who in [each for each in self.contestants if each != BARE] * self.repeats:
            for keys, cpu, rate in beyond_memory.figures(self.arena, who):
                self._note(f"beyond memory, {keys} keys: {CPU}", who, cpu)
                self._note(f"beyond memory, {keys} keys: {RATE}", who, rate)

    def steps(self) -> None:
        """Each stock step and store with no broker, on some records and on ten times as many."""
        program = str(BUILD / "tests/bench/steps")
        for step in filter(self.is_wanted, subprocess.check_output([program], text=True).split()):
            for keys, records in product(("one", "own"), (100_000, 1_000_000)):
                if (step, keys) == ("sliding-10s", "one"):
                    continue  # Each record would change 10,000 windows.
                command = [
                    program,
                    step,
                    keys,
                    str(records // self.arena.shrink),
                    str(self.arena.state),
                ]
                for _ in range(self.repeats):
                    shutil.rmtree(self.arena.state, ignore_errors=True)
                    figure = f"{step}, {keys} key, {records:,} records: {CPU}"
                    self._note(figure, WEIR, float(subprocess.check_output(command)))

    def interfaces(self) -> None:
        for name, trial in interfaces.trials(self.arena):
            for who in [WEIR, BARE] * self.repeats * self.is_wanted(name):
                self._note(f"{name}: {CPU}", who, trial(who))

    def compiling(self) -> None:
        """Compiling and linking at -O2, as a multiple of a file of standard headers."""
        found = {"PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled")}
        flags = subprocess.check_output(
            ["/usr/bin/pkgconf", "--cflags", "--libs", "weir"], env=found, text=True
        )

        def seconds(name: str) -> float:
            source = Path(__file__).parent / "compiling" / f"{name}.cpp"
            before = os.times()
            command = [
                "g++",
                "-std=c++20",
                "-O2",
                str(source),
                "-o",
                str(self.arena.state.parent / name),
            ]
            subprocess.run([*command, *flags.split()], check=True)
            return sum(os.times()[2:4]) - sum(before[2:4])

        for name in ("one_processor", "fluent_topology") * self.repeats:
            ratio = seconds(name) / seconds("standard_headers")
            self._note(f"compiling {name}: times the standard headers", WEIR, ratio)

    def _stall(self, workload: Workload) -> None:
        arena = self.arena
        topic = arena.inputs.prepare(workload.input)
        arena.clear()
        with arena.launch(WEIR, workload, topic, "--until-end") as process:
            process.wait_until(lambda: any(arena.kafka.ends("out")))
            os.kill(self.broker.pid, signal.SIGSTOP)
            try:
                self._watch_awhile(process)
            finally:
                os.kill(self.broker.pid, signal.SIGCONT)
            process.wait_for_exit()
        arena.inputs.check(workload.job, topic)
        self._note(
            f"limited, {workload.job}, stalled broker: {MEMORY}", WEIR, process.peak_megabytes
        )

    def soak(self) -> None:
        """Twenty minutes of hopping windows over 10,000 keys, with a reading every two."""
        arena = self.arena
        arena.clear()
        with arena.launch(WEIR, Workload("windows", "live"), "live") as process:
            process.wait_to_say("state: running")
            changelog = f"{arena.id}-counts-changelog"
            for _ in range(10):
                self._flow(120, 5000).communicate()
                files = sum(path.stat().st_size for path in arena.state.rglob("data.mdb"))
                kept = sum(arena.kafka.ends(changelog)) - sum(arena.kafka.starts(changelog))
                for figure, value in {
                    "memory MB": process.megabytes(),
                    "LMDB MB": files / 2**20,
                    "changelog offsets": kept,
                }.items():
                    self._note(f"soak: {figure}", WEIR, value)

    def _watch_awhile(self, process: Watched) -> Moment:
        end = time.monotonic() + self.seconds / 2
        return process.wait_until(lambda: time.monotonic() > end, 0.1)

    def _flow(self, seconds: int, per_second: int) -> subprocess.Popen[str]:
        command = [LOAD, self.arena.kafka.address, "live", "flow", str(seconds), str(per_second)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
