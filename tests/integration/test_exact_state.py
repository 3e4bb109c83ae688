"""State is exact after any stop: by default, when output is too, and under at-least-once."""

import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import pytest
from confluent_kafka import Producer

from change.shop import Shop
from harness.fleet import AT_LEAST_ONCE, Fleet, assignments, counting, events
from harness.formats import MARKER, from_int64, int64
from harness.gate import Gate
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps
from harness.waiting import PATIENCE_SECONDS, wait_until
from kafka_broker import Cluster

DEFAULT: Settings = {}
by_default_and_at_least_once = pytest.mark.parametrize(
    "guarantee", [DEFAULT, AT_LEAST_ONCE], ids=["default", "at_least_once"]
)


@pytest.fixture
def gate(cluster: Cluster) -> Iterator[Gate]:
    with closing(Gate(cluster.brokers[0])) as running:
        yield running


def stored_counts(kafka: Kafka, changelog: str) -> dict[bytes | None, int]:
    return {key: from_int64(value) for key, value in kafka.latest(changelog).items() if value}


def check_state(fleet: Fleet) -> None:
    fleet.wait_for_commit()
    counts = {key: each[-1] for key, each in fleet.expected().items()}
    wait_until(lambda: stored_counts(fleet.kafka, fleet.changelog) == counts, "exact state")


def check_fleet(fleet: Fleet, guarantee: Settings) -> None:
    check_state(fleet)
    if guarantee == DEFAULT:
        fleet.check_exact()
    else:
        fleet.check_nothing_lost()


def check_shop(shop: Shop, guarantee: Settings, counts: Counter[bytes | None]) -> None:
    stored = stored_counts(shop.kafka, shop.app.changelog("counts"))
    assert sum(stored.values()) == counts.total()
    assert stored == counts
    for key, written in shop.results("counts").items():
        expected = [str(number + 1) for number in range(counts[key.encode()])]
        assert (written if guarantee == DEFAULT else list(dict.fromkeys(written))) == expected
    assert len(shop.results("counts")) == len(counts)


def write_backlog(shop: Shop) -> Counter[bytes | None]:
    backlog = [Record(b"k%d" % (number % 20), int64(number)) for number in range(30_000)]
    shop.kafka.write("in", backlog)
    return Counter(record.key for record in backlog)


@by_default_and_at_least_once
def test_a_count_behind_a_repartition_is_exact_after_a_bad_record_has_stopped_it_three_times(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    shop = Shop(apps, guarantee, partitions=1)
    counts = write_backlog(shop)
    kafka.write("in", [Record(b"bad", b"no number")])
    for _ in range(3):
        assert shop.run("first", status=1).said("error", "offset", counts.total())

    kafka.create("letters")
    cure = ["-X", "deserialization.exception.handler=dead_letter"]
    cure += ["-X", "errors.dead.letter.queue.topic.name=letters"]
    shop.run("first", "--until-end", *cure)
    check_shop(shop, guarantee, counts)
    assert kafka.pairs("letters") == [(b"bad", b"no number")]


@by_default_and_at_least_once
def test_a_count_behind_a_repartition_is_exact_after_a_kill(
    kafka: Kafka, apps: Apps, gate: Gate, guarantee: Settings
) -> None:
    shop = Shop(apps, {**guarantee, **gate.settings}, partitions=1)
    process = shop.start("first", "a")
    gate.hold_the_commit_after_a_write_to(shop.app.repartition("keys"))
    counts = write_backlog(shop)
    process.wait_until(lambda: gate.delayed, "a commit")
    process.stop(signal.SIGKILL)
    assert kafka.read(shop.app.repartition("keys"), uncommitted=True)

    gate.delay(lambda _: False)
    shop.run("first")
    check_shop(shop, guarantee, counts)


@pytest.mark.parametrize(
    ("guarantee", "on_its_way"),
    [(DEFAULT, "output"), (DEFAULT, "state"), (AT_LEAST_ONCE, "state")],
    ids=["default-output", "default-state", "at_least_once-state"],
)
def test_what_a_frozen_process_was_writing_counts_for_nothing_when_it_wakes(
    apps: Apps, gate: Gate, guarantee: Settings, on_its_way: str
) -> None:
    fleet = Fleet(apps, guarantee, partitions=1)
    zombie = fleet.start("a", gate.settings)
    topic = "out" if on_its_way == "output" else fleet.changelog
    # The gate stands for the buffers of the frozen machine.
    gate.delay(lambda request: request.writes_to(topic))
    fleet.feed(50)
    zombie.wait_until(lambda: gate.delayed, "a write")
    zombie.send(signal.SIGSTOP)

    successor = fleet.start("b")
    fleet.feed(50)
    check_state(fleet)

    gate.open()
    wait_until(lambda: gate.answered, "the broker's answer to the late write")
    zombie.send(signal.SIGCONT)
    zombie.wait_until(lambda: events(zombie, "close"), "the end of its task")
    zombie.stop()
    successor.stop()
    check_fleet(fleet, guarantee)


@by_default_and_at_least_once
def test_aborted_input_is_not_counted(kafka: Kafka, apps: Apps, guarantee: Settings) -> None:
    app = apps.probe("count")
    for commit in (False, True):
        kafka.write_transaction("in", [Record(b"k", MARKER)] * 100, commit=commit)
    app.run(guarantee)
    assert stored_counts(kafka, app.changelog("counts")) == {b"k": 100}
    assert kafka.pairs("out") == [(b"k", int64(number + 1)) for number in range(100)]


@by_default_and_at_least_once
def test_compaction_takes_no_committed_count_after_a_kill_between_changelog_and_offsets(
    kafka: Kafka, apps: Apps, gate: Gate, guarantee: Settings
) -> None:
    keys = 200
    fleet = Fleet(apps, guarantee, partitions=1)
    process = fleet.start("a", gate.settings)
    fleet.feed(keys)
    check_fleet(fleet, guarantee)
    gate.hold_the_commit_after_a_write_to(fleet.changelog)
    fleet.feed(keys)
    process.wait_until(lambda: gate.delayed, "a commit")
    process.stop(signal.SIGKILL)

    def logged() -> int:
        return sum(r.key != b"roll" for r in kafka.read(fleet.changelog, uncommitted=True))

    assert logged() > keys
    if name := gate.delayed[0].transaction_that_it_ends:
        # Aborts it, as the broker would after its timeout. Until then nothing is compacted.
        Producer({"bootstrap.servers": kafka.address, "transactional.id": name}).init_transactions(
            PATIENCE_SECONDS
        )
    kafka.configure(fleet.changelog, "segment.ms", "1")
    kafka.configure(fleet.changelog, "min.cleanable.dirty.ratio", "0.0")

    def is_compacted() -> bool:
        # Only a write closes the segment, and an aborted one adds no state.
        kafka.write_transaction(fleet.changelog, [Record(b"roll", int64(0))], commit=False)
        return logged() == keys

    wait_until(is_compacted, "compaction")
    fleet.start("b")
    check_fleet(fleet, guarantee)


@by_default_and_at_least_once
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_warm_standby_takes_over_with_exact_state_while_the_group_still_has_the_owner(
    kafka: Kafka, apps: Apps, guarantee: Settings, fault: signal.Signals
) -> None:
    fleet = Fleet(apps, {**guarantee, "num.standby.replicas": "1", "session.timeout.ms": "600000"})
    survivor, victim = fleet.start("a"), fleet.start("b")
    with fleet.traffic():
        fleet.wait_for_balance(survivor, victim)
        (lost,) = counting(victim)
        survivor.wait_until(lambda: assignments(survivor)[-1][1] == {f"0_{lost}"}, "a standby")
        fleet.wait_for_progress()
        victim.send(fault)
        fleet.wait_for_balance(survivor)
        fleet.wait_for_progress()
        assert len(kafka.members(fleet.app.id)) == 2
        if fault == signal.SIGSTOP:
            started = len(events(victim, "init"))
            victim.send(signal.SIGCONT)
            victim.wait_until(lambda: len(events(victim, "init")) > started, "a task")
            fleet.wait_for_balance(survivor, victim)
            fleet.wait_for_progress()
    check_fleet(fleet, guarantee)
