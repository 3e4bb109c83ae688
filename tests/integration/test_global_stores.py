"""Every process holds all partitions of a global store's topic."""

import signal

import pytest

from harness.endpoint import Endpoint
from harness.fleet import Fleet, assignments, events
from harness.formats import MARKER
from harness.kafka import Kafka, Record
from harness.programs import Apps
from harness.relay import Relay
from harness.waiting import wait_until

Entries = dict[bytes, bytes | None]


@pytest.fixture
def fleet(kafka: Kafka, apps: Apps) -> Fleet:
    kafka.create("other", partitions=3, settings={"cleanup.policy": "compact"})
    return Fleet(apps, topology="lookup")


def put(kafka: Kafka, entries: Entries) -> None:
    kafka.write("other", [Record(key, value) for key, value in entries.items()])


def ask(kafka: Kafka, entries: Entries) -> list[tuple[bytes, bytes]]:
    """Asks each task for each key, and gives the right answers."""
    kafka.write("in", [Record(key, MARKER, partition=p) for key in entries for p in (0, 1)])
    return sorted([(key, value or b"none") for key, value in entries.items()] * 2)


def all_tasks_answer(fleet: Fleet, entries: Entries) -> bool:
    before = fleet.kafka.ends("out")
    right = ask(fleet.kafka, entries)
    fleet.wait_for_commit()
    news = [r for r in fleet.kafka.read("out") if (r.offset or 0) >= before[r.partition or 0]]
    return sorted((record.key or b"", record.value) for record in news) == right


def test_no_record_is_processed_until_all_partitions_are_loaded(kafka: Kafka, fleet: Fleet) -> None:
    entries: Entries = {b"key-%d" % number: b"%d" % number for number in range(30)}
    right = ask(kafka, entries)
    with kafka.transaction("other", [Record(b"key-0", b"aborted", partition=2)], commit=False):
        put(kafka, entries)
        process = fleet.launch("a")
        process.wait_until(lambda: assignments(process), "tasks")
        fleet.wait_for_reports(2)
        assert kafka.ends("out") == [0, 0]
        assert not process.said("state: running")
    fleet.wait_for_commit()
    assert sorted(kafka.pairs("out")) == right


def test_every_process_follows_later_changes_and_a_restart_reads_only_the_rest(
    kafka: Kafka, fleet: Fleet
) -> None:
    entries: Entries = {b"key-%d" % number: b"old" for number in range(30)}
    put(kafka, entries)
    processes = [fleet.start("a"), fleet.start("b")]
    wait_until(
        lambda: (
            [len(assignments(each)[-1][0]) for each in processes if assignments(each)] == [1, 1]
        ),
        "a task each",
    )
    assert all_tasks_answer(fleet, entries)

    changes: Entries = {b"key-1": b"new", b"key-2": None, b"added": b"new"}
    put(kafka, changes)
    wait_until(lambda: all_tasks_answer(fleet, entries | changes), "the changes")
    for process in processes:
        process.stop()

    ends = kafka.ends("other")
    put(kafka, {b"key-3": None})
    process = fleet.start("a")
    assert all_tasks_answer(fleet, entries | changes | {b"key-3": None})
    starts = {int(words[2]): int(words[3]) for words in events(process, "restore")}
    assert starts == dict(enumerate(ends))


def test_a_setting_rebuilds_a_global_store_from_a_new_topic(kafka: Kafka, fleet: Fleet) -> None:
    put(kafka, {b"old-%d" % number: b"old" for number in range(10)})
    fleet.start("a").stop()
    kafka.delete("other")
    kafka.create("other", partitions=3)
    put(kafka, {b"new-%d" % number: b"new" for number in range(100)})
    fleet.launch("a").wait_for_exit(1)
    process = fleet.start("a", {"lost.input.action": "skip"})
    assert all_tasks_answer(fleet, {b"old-0": None, b"new-0": b"new", b"new-99": b"new"})
    assert process.said("rebuilding store entries")


def test_a_global_store_that_was_cut_off_for_long_misses_no_deletion(
    kafka: Kafka, fleet: Fleet, relay: Relay
) -> None:
    for key in ("segment.ms", "delete.retention.ms"):
        kafka.configure("other", key, "1")
    kafka.configure("other", "min.cleanable.dirty.ratio", "0.0")
    kafka.write("other", [Record(b"gone", b"old", partition=0)])
    process = fleet.start("a", relay.settings)

    def is_forgotten() -> bool:
        kafka.write("other", [Record(b"filler", MARKER, partition=0)])
        return b"gone" not in kafka.latest("other")

    with relay.losing():
        kafka.write("other", [Record(b"gone", None, partition=0)])
        wait_until(is_forgotten, "compaction to remove the tombstone")
        process.wait_for_exit(1)
    assert process.said("error", "a deletion may have been missed")
    fleet.start("a")
    assert all_tasks_answer(fleet, {b"gone": None})


def test_global_stores_alone_run_and_a_processor_sees_each_record_once(apps: Apps) -> None:
    kafka, app = apps.kafka, apps.source_probe("globals", "in", "rows", partitions=3)
    endpoint = Endpoint()
    kafka.write("rows", [Record(b"a", b"gold")])

    def votes() -> list[Record]:
        return [Record(b"%d" % number, b"yes") for number in range(50)]

    def shows(store: str, key: str, value: object) -> bool:
        return [row["value"] for row in endpoint.query(store, key=key)["rows"]] == [str(value)]

    app.run()
    with kafka.traffic("in", votes):
        for _ in range(3):
            process = app.start(endpoint.settings)
            process.wait_until(lambda: endpoint.query("counts", key="yes")["rows"], "a count")
            process.stop(signal.SIGKILL)
    for _ in range(2):
        process = app.start(endpoint.settings)
        assert shows("rows", "a", "gold")
        assert shows("counts", "yes", sum(kafka.ends("in")))
        kafka.write("in", votes())
        process.wait_until(lambda: shows("counts", "yes", sum(kafka.ends("in"))), "the new count")
        process.stop()
        app.lose_state()
