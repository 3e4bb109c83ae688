"""A local store is trusted only while it is a copy of its changelog."""

import pytest

from harness.fleet import EXACTLY_ONCE, Fleet
from harness.formats import MARKER, int64
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps, Process
from harness.waiting import wait_until

COMPACTED = {"cleanup.policy": "compact"}


@pytest.fixture
def fleet(apps: Apps) -> Fleet:
    """The state directory "a" has counted three keys once."""
    fleet = Fleet(apps, partitions=1)
    fleet.feed(3)
    run(fleet, "a")
    return fleet


def run(fleet: Fleet, name: str, settings: Settings | None = None) -> Process:
    process = fleet.launch(name, settings, "--until-end")
    process.wait_for_exit()
    return process


def commit_as_java(fleet: Fleet) -> None:
    """All that the changelog holds then counts as committed, as after a run of Kafka Streams."""
    metadata = fleet.kafka.commit_metadata(fleet.app.id, "in")
    fleet.kafka.write("in", [Record(b"0-java", MARKER)])
    fleet.kafka.commit(fleet.app.id, "in", 4, metadata)


def next_counts(fleet: Fleet, settings: Settings | None = None) -> tuple[list[int], Process]:
    """Has "a" count the three keys again."""
    fleet.feed(3)
    process = run(fleet, "a", settings)
    counts = fleet.counts()
    return [counts[record.key][-1] for record in fleet.round(3)], process


@pytest.mark.parametrize("length", [1, 3, 10], ids=["shorter", "as_long", "longer"])
def test_a_store_is_rebuilt_from_a_re_created_changelog_only_by_a_setting(
    kafka: Kafka, fleet: Fleet, length: int
) -> None:
    kafka.delete(fleet.changelog)
    kafka.create(fleet.changelog, settings=COMPACTED)
    kafka.write(fleet.changelog, [Record(b"0-0", int64(100))] * length)
    refused = fleet.launch("a", None, "--until-end")
    refused.wait_for_exit(1)
    assert refused.said("error", "re-created", "lost.state.action=skip")
    counts, process = next_counts(fleet, {"lost.state.action": "skip"})
    assert counts == [101, 1, 1]
    assert process.said("warning", "rebuilding store counts", "re-created")


def test_a_store_is_rebuilt_on_new_topics_even_if_the_new_log_has_the_same_last_record(
    kafka: Kafka, fleet: Fleet
) -> None:
    last = kafka.read(fleet.changelog)[-1].key
    kafka.delete(*kafka.topics())
    kafka.create("in", "out")
    elsewhere = fleet.start("b")
    for key in (b"x", b"y", last, b"z"):
        kafka.write("in", [Record(key, MARKER)])
        fleet.wait_for_commit()
    elsewhere.stop()

    _, process = next_counts(fleet, {"lost.state.action": "skip"})
    assert fleet.counts() == fleet.expected()
    assert process.said("warning", "rebuilding store counts", "re-created")


def test_a_store_is_rebuilt_if_its_offset_has_left_the_log(kafka: Kafka, fleet: Fleet) -> None:
    copied = (kafka.read(fleet.changelog)[-1].offset or 0) + 1
    (end,) = kafka.ends(fleet.changelog)
    kafka.write(fleet.changelog, [Record(b"0-1", None), Record(b"0-0", int64(100))])
    kafka.trim(fleet.changelog, end + 1)
    commit_as_java(fleet)
    counts, process = next_counts(fleet)
    assert counts == [101, 1, 1]
    assert process.said("warning", "rebuilding store counts", copied, end + 1, end + 2)


def test_a_store_that_may_have_missed_a_deletion_is_rebuilt(kafka: Kafka, fleet: Fleet) -> None:
    for key in ("segment.ms", "delete.retention.ms"):
        kafka.configure(fleet.changelog, key, "1")
    kafka.configure(fleet.changelog, "min.cleanable.dirty.ratio", "0.0")
    kafka.write(fleet.changelog, [Record(b"0-1", None)])

    def is_forgotten() -> bool:
        kafka.write(fleet.changelog, [Record(b"filler", int64(0))])
        return b"0-1" not in kafka.latest(fleet.changelog)

    wait_until(is_forgotten, "compaction to remove the tombstone")
    commit_as_java(fleet)
    counts, process = next_counts(fleet)
    assert counts == [2, 1, 2]
    assert process.said("warning", "rebuilding store counts", "delete.retention.ms")


def test_a_store_that_is_only_a_little_behind_reads_the_rest(kafka: Kafka, fleet: Fleet) -> None:
    kafka.write(fleet.changelog, [Record(b"0-1", None)])
    commit_as_java(fleet)
    counts, process = next_counts(fleet)
    assert counts == [2, 1, 2]
    assert fleet.records_restored(process) == {0: range(3, 4)}
    assert not process.said("rebuilding")


@pytest.mark.parametrize("guarantee", ["at_least_once", "exactly_once_v2"])
def test_start_positions_are_committed_at_once(kafka: Kafka, apps: Apps, guarantee: str) -> None:
    fleet = Fleet(apps, {"processing.guarantee": guarantee, "auto.offset.reset": "latest"})
    fleet.feed(3)
    process = fleet.start("a", {"commit.interval.ms": "600000"})
    fleet.wait_for_commit()
    process.kill()

    fleet.feed()
    run(fleet, "a")
    assert fleet.counts() == {b"0-0": [1], b"1-0": [1]}


def test_a_standby_notices_that_its_changelog_was_trimmed_past_it(kafka: Kafka, apps: Apps) -> None:
    fleet = Fleet(apps, {**EXACTLY_ONCE, "num.standby.replicas": "1"}, partitions=1)
    active, standby = fleet.start("a"), fleet.start("b")
    fleet.feed(3)
    fleet.wait_for_commit()
    wait_until(lambda: fleet.copies_of("b").get(0), "a copy")
    standby.stop()
    for _ in range(2):
        (start,) = kafka.ends(fleet.changelog)
        fleet.feed(3)
        fleet.wait_for_commit()
    kafka.trim(fleet.changelog, start)

    standby = fleet.start("b")
    standby.wait_to_say("rebuilding store counts", "outside the log")
    active.stop()
    fleet.feed(3)
    fleet.check_exact()
