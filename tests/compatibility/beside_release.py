"""This build and the real programs of 1.1.0 never work on one application at once.

scripts/beside-release runs these tests. They are not in CI, which would have to build that release.
"""

import os
import signal
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import pytest

from compatibility.earlier import EarlierPrograms
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.kafka import Record, Settings
from harness.programs import App, Apps, Process


@dataclass(frozen=True)
class Ledger:
    """One application of tests/chaos/ledger.cpp, in both builds."""

    today: App
    earlier: App
    _ids: Iterator[int] = field(default_factory=count)

    def round(self) -> list[Record]:
        ids = (next(self._ids) for _ in range(10))
        return [Record(b"payer-%d" % (n % 7), b"%d payee-%d" % (n, n % 5)) for n in ids]

    def pay(self) -> None:
        self.today.kafka.write("payments", self.round())

    def wait_for_progress(self, process: Process) -> None:
        before = len(self.today.kafka.read("payments"))
        process.wait_until(lambda: len(self.today.kafka.read("receipts")) > before, "progress")

    def wait_for_rest(self, process: Process) -> None:
        kafka, debits = self.today.kafka, self.today.repartition("debits")

        def is_committed(topic: str) -> bool:
            offsets = self.today.committed(topic)
            return all((r.offset or 0) < offsets[r.partition or 0] for r in kafka.read(topic))

        process.wait_until(
            lambda: (
                len(kafka.read("receipts")) >= len(kafka.read("payments"))
                and is_committed("payments")
                and is_committed(debits)
            ),
            "a commit of all payments",
        )

    def check_exact(self) -> None:
        by_payer: Counter[bytes | None] = Counter()
        expected = []
        for payer, payment in self.today.kafka.pairs("payments"):
            by_payer[payer] += 1
            number, payee = (payment or b"").split()
            expected.append((int(number), payee, by_payer[payer]))
        actual = []
        to_payee = defaultdict(list)
        for key, receipt in self.today.kafka.pairs("receipts"):
            identity, payers_count, payees_count = map(int, (receipt or b"").split())
            actual.append((identity, key, payers_count))
            to_payee[key].append(payees_count)
        assert expected
        assert sorted(actual) == sorted(expected)
        assert all(counts == list(range(1, len(counts) + 1)) for counts in to_payee.values())

    def stored(self) -> object:
        """All but the coordination topic, in which a process may announce itself."""
        app, kafka = self.today, self.today.kafka
        topics = kafka.topics().keys() - {f"{app.id}-coordination"}
        inputs = ("payments", app.repartition("debits"))
        return (
            {topic: (kafka.starts(topic), kafka.ends(topic)) for topic in topics},
            [(app.committed(topic), kafka.commit_metadata(app.id, topic)) for topic in inputs],
            {path: path.read_bytes() for path in app.state_dir.rglob("data.mdb")},
        )


@pytest.fixture
def ledger(apps: Apps, tmp_path: Path) -> Iterator[Ledger]:
    apps.kafka.create("payments", "receipts", partitions=2)
    today = apps.app("ledger")
    build = Path(os.environ["WEIR_EARLIER_BUILD"])
    with closing(EarlierPrograms(tmp_path / "earlier", build)) as programs:
        yield Ledger(today, replace(today, programs=programs, state_dir=tmp_path / "other-state"))


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
@pytest.mark.parametrize("has_files", [True, False], ids=["on_these_files", "on_a_new_disk"])
def test_the_release_stops_without_harm_on_what_this_build_has_written(
    ledger: Ledger, guarantee: Settings, has_files: bool
) -> None:
    ledger.pay()
    ledger.today.run()
    ledger.pay()
    before = ledger.stored()
    state_dir = (ledger.today if has_files else ledger.earlier).state_dir
    assert replace(ledger.earlier, state_dir=state_dir).run(guarantee, status=1).said("format")
    assert ledger.stored() == before

    ledger.today.run()
    ledger.check_exact()


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_the_release_stops_without_harm_while_this_build_runs(
    ledger: Ledger, guarantee: Settings
) -> None:
    process = ledger.today.start()
    with ledger.today.kafka.traffic("payments", ledger.round):
        ledger.wait_for_progress(process)
        intruder = ledger.earlier.launch(settings=guarantee)
        intruder.wait_for_exit(1)
        assert intruder.said("format")
        assert not intruder.said("tasks: active [0")
        ledger.wait_for_progress(process)
    ledger.wait_for_rest(process)
    process.stop()
    ledger.check_exact()


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_this_build_waits_for_the_release_and_then_takes_over(
    ledger: Ledger, guarantee: Settings, ending: signal.Signals
) -> None:
    kafka = ledger.today.kafka
    earlier = ledger.earlier.start(guarantee)
    # Without transactions, what a killed process had sent through a repartition counts twice.
    ends_at_rest = guarantee == AT_LEAST_ONCE and ending == signal.SIGKILL
    with kafka.traffic("payments", ledger.round):
        ledger.wait_for_progress(earlier)
        process = ledger.today.launch()
        process.wait_to_say("earlier release")
        for _ in range(3):
            ledger.wait_for_progress(earlier)
        assert not process.said("state: running")
        if not ends_at_rest:
            earlier.stop(ending)
            ledger.wait_for_progress(process)
    if ends_at_rest:
        ledger.wait_for_rest(earlier)
        earlier.stop(ending)
    ledger.pay()
    ledger.wait_for_rest(process)
    process.stop()
    ledger.check_exact()
