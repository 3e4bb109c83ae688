"""Equal keys meet, whoever has written the input, or nothing is committed."""

from dataclasses import replace

import pytest

from harness.formats import MARKER, from_int64
from harness.kafka import Kafka, Record
from harness.programs import Apps
from harness.waiting import wait_until

KEYS = [f"key-{number}" for number in range(500)]


def write(kafka, topic, partitioner):
    if partitioner == "crc32":
        kafka.write_with_kcat(topic, [f"{key}\t{topic}" for key in KEYS], keyed=True)
        return
    places = {"murmur2": lambda _: None, "own": lambda key: int(key[-1]) % 4}[partitioner]
    kafka.write(topic, [Record(key.encode(), topic.encode(), None, places(key)) for key in KEYS])


def counts(kafka):
    return {key: from_int64(value) for key, value in kafka.pairs("out")}


@pytest.mark.parametrize("rows", ["crc32", "own"])
def test_a_join_of_topics_that_are_placed_differently_gives_no_result(apps: Apps, rows) -> None:
    app = apps.fault_probe("enrich", partitions=4)
    apps.kafka.create("other", partitions=4)
    write(apps.kafka, "other", rows)
    write(apps.kafka, "in", "murmur2")
    assert app.run(status=1).said("error", "equal keys do not meet", "Read 'other' through a")
    assert apps.kafka.read("out") == []


@pytest.mark.parametrize("partitioner", ["crc32", "murmur2", "own"])
def test_a_join_of_topics_that_are_placed_alike_needs_no_setting(apps: Apps, partitioner) -> None:
    app = apps.fault_probe("enrich", partitions=4)
    apps.kafka.create("other", partitions=4)
    write(apps.kafka, "other", partitioner)
    write(apps.kafka, "in", partitioner)
    assert not app.run().said("warning")
    assert [value for _, value in apps.kafka.pairs("out")] == [b"in/other"] * len(KEYS)


def test_a_topic_that_grew_before_the_first_start_needs_a_repartition(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("count", partitions=2)
    write(kafka, "in", "murmur2")
    kafka.grow("in", 5)
    write(kafka, "in", "murmur2")
    assert app.run(status=1).said("error", "equal keys do not meet", "repartition")
    assert kafka.read("out") == []
    apps.app("probe", "--topology", "regroup").run()
    assert counts(kafka) == {key.encode(): 2 for key in KEYS}


def test_keys_that_move_after_the_first_start_stop_each_later_one(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("count", partitions=4)
    write(kafka, "in", "murmur2")
    kafka.grow("in", 6)
    app.run()
    write(kafka, "in", "murmur2")
    for _ in range(2):
        assert app.run(status=1).said("error", "over 4 partitions", "repartition")
    assert len(set(kafka.pairs("out"))) == len(kafka.pairs("out"))


def test_a_key_that_leaves_what_was_the_only_partition_is_not_counted_afresh(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("count", partitions=1)
    write(kafka, "in", "murmur2")
    kafka.grow("in", 4)
    app.run()
    kafka.write("in", [Record(b"new", MARKER, partition=2)])
    app.run()
    kafka.write("in", [Record(key.encode(), MARKER) for key in KEYS[:10]])
    assert app.run(status=1).said("error", "in partition 0 too", "repartition")
    assert len(set(kafka.pairs("out"))) == len(kafka.pairs("out"))


def test_a_finished_reshard_needs_no_setting(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("count", partitions=4)
    write(kafka, "in", "murmur2")
    app.run()
    write(kafka, "in", "murmur2")
    kafka.grow("in", 6)
    write(kafka, "in", "murmur2")
    app.launch("--reshard").wait_for_exit()
    for _ in range(2):
        write(kafka, "in", "murmur2")
        app.run()
    assert counts(kafka) == {key.encode(): 5 for key in KEYS}


@pytest.mark.parametrize("has_grown", [False, True])
def test_a_new_table_is_not_filled_from_a_misplaced_topic(apps: Apps, has_grown: bool) -> None:
    app, kafka = apps.probe("merge", partitions=4), apps.kafka
    kafka.create("other", partitions=2 if has_grown else 4)
    write(kafka, "other", "murmur2" if has_grown else "crc32")
    if has_grown:
        kafka.grow("other", 4)
    app.run()
    joining = replace(app, command=("fault-probe", "--topology", "enrich"))
    joining.run()
    write(kafka, "in", "murmur2")
    assert joining.run(status=1).said("error", "Read 'other' through a repartition")
    assert b"in/none" not in dict(kafka.pairs("out")).values()


def test_a_producer_that_changes_its_partitioner_stops_a_running_process(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("count", partitions=4)
    process = app.start()
    write(kafka, "in", "murmur2")
    app.wait_for_commit(process, "in")
    write(kafka, "in", "crc32")
    process.wait_for_exit(1)
    assert process.said("error", "belongs in partition", "repartition")
    assert len(set(kafka.pairs("out"))) == len(kafka.pairs("out"))


def test_a_compacted_input_with_an_empty_partition_needs_no_setting(
    kafka: Kafka, apps: Apps
) -> None:
    eager = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    kafka.create("in", partitions=3, settings=eager)
    kafka.create("out")

    def has_gaps() -> bool:
        kafka.write("in", [Record(b"%d" % n, MARKER, partition=n % 2) for n in range(300)])
        return len(kafka.read("in")) < sum(kafka.ends("in"))

    wait_until(has_gaps, "compaction")
    assert not apps.app("probe", "--topology", "count").run().said("warning")
    assert len(counts(kafka)) == 300
