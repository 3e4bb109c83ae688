"""Measures how long output stops when processes with a million keys of state fail or restart."""

import argparse
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from chaos.audit import audit
from chaos.faults import NAMES
from chaos.fleet import LEDGER, SECOND_VERSION, Fleet, placements
from chaos.run import GUARANTEES
from chaos.traffic import PARTITIONS, PAYMENTS, RECEIPTS, Traffic
from harness.kafka import Kafka
from harness.reference import reference_command
from kafka_broker import DIE_WITH_PARENT, Cluster

KEYS = 1_000_000
PER_SECOND = 2000
LOADING_SECONDS = 300
#: A killed process may not have written its last few seconds of changes to its own disk.
LONGEST_TAIL = 10 * 2 * PER_SECOND
#: As short as two shared cores allow. A dead process's transaction holds up readers until it ends.
JAVA_SETTINGS = {
    "processing.guarantee": "exactly_once_v2",
    "num.standby.replicas": "1",
    "consumer.session.timeout.ms": "1500",
    "consumer.heartbeat.interval.ms": "200",
    "producer.transaction.timeout.ms": "2000",
    "producer.linger.ms": "5",
    "poll.ms": "20",
    "acceptable.recovery.lag": "10000000",
}


@dataclass(frozen=True)
class Figure:
    what: str
    target: float
    runs: list[float]
    unit: str = "s"
    median_target: float | None = None

    @property
    def is_met(self) -> bool:
        median = statistics.median(self.runs)
        return max(self.runs) <= self.target and median <= (self.median_target or self.target)

    def __str__(self) -> str:
        runs = ", ".join(f"{round(run, 2):g}" for run in self.runs)
        verdict = "met" if self.is_met else "MISSED"
        median = f"; median {statistics.median(self.runs):.2f}" if len(self.runs) > 1 else ""
        target = f"{self.target:g}" + (
            f", median {self.median_target:g}" if self.median_target else ""
        )
        return f"{self.what}: {runs} {self.unit}{median} (target {target}): {verdict}"


class Bench:
    """Each figure is that of the worst route: a partition of the input, then one of the output."""

    def __init__(self, fleet: Fleet, traffic: Traffic) -> None:
        self._fleet = fleet
        self._traffic = traffic

    def restart_alone(self, runs: int) -> list[Figure]:
        waits, replays = [], []
        for _ in range(runs):
            self._settle()
            self._fleet.stop(NAMES[0], signal.SIGKILL)
            killed = time.monotonic()
            process = self._fleet.start(NAMES[0])
            waits.append(self._resumed(killed))
            spans = re.findall(r"restored .* offsets (\d+) to (\d+)", process.stderr)
            replays.append(float(sum(int(end) - int(start) for start, end in spans)))
        return [
            Figure("Restart on its own files after kill -9", 2, waits),
            Figure("Changelog replayed by that restart", LONGEST_TAIL, replays, "records"),
        ]

    def grow_to_three(self) -> None:
        for name in NAMES[1:3]:
            self._fleet.start(name).wait_to_say("tasks:")

    def roll(self, runs: int, *, changes_topology: bool) -> Figure:
        pauses = []
        for run in range(2 * runs if changes_topology else runs):
            self._settle()
            is_second = changes_topology and run % 2 == 0
            self._fleet.command = [LEDGER, SECOND_VERSION] if is_second else [LEDGER]
            began = time.monotonic()
            for name in NAMES[:3]:
                self._fleet.stop(name)
                self._fleet.start(name).wait_to_say("state: running")
                self._settle(is_balanced=not changes_topology)
            pauses.append(
                max(
                    after - before
                    for times in self._receipt_times(began - 1)
                    for before, after in pairwise(times)
                )
            )
        what = "a rollout or rollback of a topology" if changes_topology else "a rolling restart"
        return Figure(f"Longest pause in {what}", 1, pauses)

    def take_over(self, runs: int, fault: signal.Signals) -> Figure:
        """Each process in turn, so at least every third is the group's leader."""
        waits = []
        for run in range(runs):
            self._settle()
            name = NAMES[run % 3]
            victim = self._fleet.processes.pop(name)
            victim.send(fault)
            waits.append(self._resumed(time.monotonic()))
            victim.kill()
            self._fleet.start(name).wait_to_say("state: running")
        what = "kill -9" if fault == signal.SIGKILL else "a freeze"
        return Figure(f"Output resumes after {what}, on a standby", 2.5, waits, median_target=2)

    def stall_broker(self, broker: int) -> Figure:
        def stall() -> None:
            os.kill(broker, signal.SIGSTOP)
            try:
                time.sleep(10)
            finally:
                os.kill(broker, signal.SIGCONT)

        return Figure("A broker stalled for 10 s", 0, [self._count_moves(stall)], "moves")

    def saturate(self, seconds: int) -> Figure:
        def spin() -> None:
            command = [*DIE_WITH_PARENT, "timeout", str(seconds), "sha256sum", "/dev/zero"]
            for spinner in [subprocess.Popen(command) for _ in range(2 * (os.cpu_count() or 1))]:
                spinner.wait()

        return Figure(
            f"Every core saturated for {seconds} s", 0, [self._count_moves(spin)], "moves"
        )

    def idle(self) -> Figure:
        """Call it once the traffic has ended."""
        seconds = 20

        def cpu() -> list[float]:
            texts = (
                Path(f"/proc/{p.pid}/stat").read_text() for p in self._fleet.processes.values()
            )
            return [sum(map(int, text.split()[13:15])) / os.sysconf("SC_CLK_TCK") for text in texts]

        time.sleep(5)
        before = cpu()
        time.sleep(seconds)
        shares = [100 * (now - then) / seconds for then, now in zip(before, cpu(), strict=True)]
        return Figure("Idle CPU of each process", 2, shares, "% of a core")

    def _count_moves(self, trouble: Callable[[], None]) -> float:
        def given() -> int:
            return sum(len(placements(process)) for process in self._fleet.processes.values())

        self._settle()
        before = given()
        trouble()
        self._settle()
        return given() - before

    def _settle(self, *, is_balanced: bool = True) -> None:
        fleet = self._fleet
        if is_balanced:
            fleet.wait_until(lambda: fleet.is_balanced(1), "a balanced placement", LOADING_SECONDS)
        # Steady work, so that there are changes in flight and on their way to disk.
        time.sleep(3)
        fleet.wait_for_recovery(self._traffic)

    def _resumed(self, since: float) -> float:
        """Seconds until every route has delivered a payment that was sent after `since`."""
        time.sleep(1)
        self._fleet.wait_for_recovery(self._traffic)
        return max(times[0] for times in self._receipt_times(since)) - since

    def _receipt_times(self, sent_since: float) -> list[list[float]]:
        routes = defaultdict(list)
        for arrival in list(self._traffic.arrivals):
            if arrival.sent >= sent_since:
                routes[arrival.route].append(arrival.received)
        assert len(routes) == PARTITIONS**2, "a route carried nothing"
        return list(routes.values())


@contextmanager
def loaded(kafka: Kafka, fleet: Fleet) -> Iterator[Traffic]:
    """One process holds every key, and payments flow."""
    traffic = Traffic(kafka, payers=KEYS, per_second=PER_SECOND, seed=1)
    traffic.pay_once_each()
    fleet.start(NAMES[0])
    for topic in (PAYMENTS, f"{fleet.id}-debits-repartition"):
        fleet.wait_until(_is_consumed(kafka, fleet.id, topic), "the keys to load", LOADING_SECONDS)
    with traffic:
        yield traffic
        traffic.finish()
        fleet.wait_for_recovery(traffic)


def _is_consumed(kafka: Kafka, group: str, topic: str) -> Callable[[], bool]:
    """A repartition's offsets count packs, and its last may be a transaction's marker."""
    return lambda: (
        topic in kafka.topics()
        and all(
            end > 0 and committed >= end - 1
            for committed, end in zip(kafka.committed(group, topic), kafka.ends(topic), strict=True)
        )
    )


def measure_weir(bench: Bench, cluster: Cluster, options: argparse.Namespace) -> Iterator[Figure]:
    yield from bench.restart_alone(options.runs)
    bench.grow_to_three()
    yield bench.roll(options.runs, changes_topology=False)
    yield bench.roll(1, changes_topology=True)
    for fault in (signal.SIGKILL, signal.SIGSTOP):
        yield bench.take_over(options.takeovers, fault)
    yield bench.stall_broker(cluster.brokers[0].pid)
    if options.saturate:
        yield bench.saturate(options.saturate)


def measure_java(bench: Bench, options: argparse.Namespace) -> Iterator[Figure]:
    bench.grow_to_three()
    yield bench.take_over(options.takeovers, signal.SIGKILL)


def measure(directory: Path, options: argparse.Namespace) -> bool:
    figures: list[Figure] = []

    def report(figure: Figure) -> None:
        print(figure, flush=True)
        figures.append(figure)

    guarantee = options.guarantee
    settings = {"processing.guarantee": guarantee, "num.standby.replicas": "1"}
    command = [str(LEDGER)]
    if options.java:
        is_transactional = str(options.java == "transactional").lower()
        settings = {**JAVA_SETTINGS, "enable.transactional.statestores": is_transactional}
        command = reference_command("Ledger", flags=["-XX:+UseSerialGC"])
    settings |= {key: value for key, _, value in (text.partition("=") for text in options.X)}
    with (
        Cluster(directory / "kafka") as cluster,
        closing(Kafka(cluster.address)) as kafka,
        closing(Fleet(directory, kafka, settings, command)) as fleet,
    ):
        with loaded(kafka, fleet) as traffic:
            bench = Bench(fleet, traffic)
            for figure in (
                measure_java(bench, options)
                if options.java
                else measure_weir(bench, cluster, options)
            ):
                report(figure)
        if not options.java:
            report(bench.idle())
        fleet.close()
        is_exact = guarantee == "exactly_once"
        verdict = audit(kafka.read(PAYMENTS), kafka.read(RECEIPTS), exactly_once=is_exact)
    print(f"Audit of {verdict.payments} records: {len(verdict.problems)} problems")
    for problem in verdict.problems[:10]:
        print(problem)
    return not verdict.problems and (bool(options.java) or all(figure.is_met for figure in figures))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/failover", description=__doc__)
    add = parser.add_argument
    add("--guarantee", choices=GUARANTEES, default="exactly_once", help="(exactly_once)")
    add("--runs", type=int, default=3, help="of the restarts; the worst counts (3)")
    add("--takeovers", type=int, default=20, help="after a kill, and after a freeze (20)")
    add("--saturate", type=int, default=300, metavar="SECONDS", help="keep every core busy (300)")
    add("--java", choices=("plain", "transactional"), help="Kafka Streams, with such stores")
    add("-X", action="append", default=[], metavar="KEY=VALUE", help="any other setting")
    add("--keep", action="store_true", help="keep the logs even if all is well")
    options = parser.parse_args()
    directory = Path(tempfile.mkdtemp(prefix="weir-failover-"))
    print(f"{KEYS} keys, {PER_SECOND} records a second, {options.guarantee}.")
    print(f"Logs are in {directory}, and stay there after a failure.", flush=True)
    if not measure(directory, options):
        return 1
    if not options.keep:
        shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    sys.exit(main())
