"""Measures how long output stops when processes with a million keys of state fail or restart."""

import argparse
import re
import shutil
import signal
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
from chaos.fleet import Fleet
from chaos.run import GUARANTEES
from chaos.traffic import PARTITIONS, PAYMENTS, RECEIPTS, Traffic
from harness.kafka import Kafka
from kafka_broker import Cluster

KEYS = 1_000_000
PER_SECOND = 2000
SESSION_SECONDS = 10
LOADING_SECONDS = 300
#: A killed process may not have written its last few seconds of changes to its own disk.
LONGEST_TAIL = 10 * 2 * PER_SECOND


@dataclass(frozen=True)
class Figure:
    what: str
    target: float
    runs: list[float]
    unit: str = "s"

    @property
    def is_met(self) -> bool:
        return max(self.runs) <= self.target

    def __str__(self) -> str:
        runs = ", ".join(f"{round(run, 2):g}" for run in self.runs)
        verdict = "met" if self.is_met else "MISSED"
        return f"{self.what}: {runs} {self.unit} (target {self.target:g}): {verdict}"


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

    def roll(self, runs: int) -> Figure:
        pauses = []
        for _ in range(runs):
            self._settle()
            began = time.monotonic()
            for name in NAMES[:3]:
                self._fleet.stop(name)
                self._fleet.start(name).wait_to_say("state: running")
                self._settle()
            pauses.append(
                max(
                    after - before
                    for times in self._receipt_times(began - 1)
                    for before, after in pairwise(times)
                )
            )
        return Figure("Longest pause in a rolling restart", 1, pauses)

    def kill_with_standby(self, runs: int) -> Figure:
        waits = []
        for run in range(runs):
            self._settle()
            name = NAMES[run % 3]
            self._fleet.stop(name, signal.SIGKILL)
            waits.append(self._resumed(time.monotonic()))
            self._fleet.start(name).wait_to_say("state: running")
        return Figure("Output resumes after kill -9, on a standby", SESSION_SECONDS + 2, waits)

    def _settle(self) -> None:
        fleet = self._fleet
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
    return lambda: topic in kafka.topics() and sum(kafka.committed(group, topic)) >= KEYS


def measure(directory: Path, guarantee: str, runs: int, settings: dict[str, str]) -> bool:
    figures: list[Figure] = []

    def report(*new: Figure) -> None:
        print(*new, sep="\n", flush=True)
        figures.extend(new)

    settings = {"processing.guarantee": guarantee, "num.standby.replicas": "1", **settings}
    with (
        Cluster(directory / "kafka") as cluster,
        closing(Kafka(cluster.address)) as kafka,
        closing(Fleet(directory, kafka, settings)) as fleet,
    ):
        with loaded(kafka, fleet) as traffic:
            bench = Bench(fleet, traffic)
            # Only transactions let a process commit while its last life is still in the group.
            if guarantee == "exactly_once":
                report(*bench.restart_alone(runs))
            bench.grow_to_three()
            report(bench.roll(runs))
            report(bench.kill_with_standby(runs))
        fleet.close()
        is_exact = guarantee == "exactly_once"
        verdict = audit(kafka.read(PAYMENTS), kafka.read(RECEIPTS), exactly_once=is_exact)
    print(f"Audit of {verdict.payments} records: {len(verdict.problems)} problems")
    for problem in verdict.problems[:10]:
        print(problem)
    return not verdict.problems and all(figure.is_met for figure in figures)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/failover", description=__doc__)
    add = parser.add_argument
    add("--guarantee", choices=GUARANTEES, default="exactly_once", help="(exactly_once)")
    add("--runs", type=int, default=3, help="of each measurement; the worst counts (3)")
    add("-X", action="append", default=[], metavar="KEY=VALUE", help="any other setting")
    add("--keep", action="store_true", help="keep the logs even if all is well")
    options = parser.parse_args()
    settings = {key: value for key, _, value in (text.partition("=") for text in options.X)}
    directory = Path(tempfile.mkdtemp(prefix="weir-failover-"))
    print(f"{KEYS} keys, {PER_SECOND} records a second, {options.guarantee}.")
    print(f"Logs are in {directory}, and stay there after a failure.", flush=True)
    if not measure(directory, options.guarantee, options.runs, settings):
        return 1
    if not options.keep:
        shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    sys.exit(main())
