"""What Weir leaves in Kafka is what Kafka Streams would."""

from dataclasses import replace

import pytest

from harness.formats import MINUTE, CommitMetadata, int64, now, window_changelog_key, windowed_key
from harness.kafka import Kafka, Record
from harness.programs import App, Apps


def without_offsets(records: list[Record]) -> list[Record]:
    """Transaction markers lie between them."""
    return [replace(record, offset=None) for record in records]


def test_internal_topics_have_kafka_streams_names_and_settings(kafka: Kafka, apps: Apps) -> None:
    app = apps.word_count(partitions=3)
    app.run({"topic.max.message.bytes": "2000000"})
    changelog, repartition = app.changelog("counts"), app.repartition("words")
    manifest = f"{app.id}-manifest"
    own = {name: count for name, count in kafka.topics().items() if name.startswith(app.id)}
    assert own == {changelog: 3, repartition: 3, manifest: 1} | {
        f"{app.id}-{name}": 1 for name in ("coordination", "heartbeats")
    }
    assert kafka.settings_of(manifest)["cleanup.policy"] == "compact"
    both = {"message.timestamp.type": "CreateTime", "max.message.bytes": "2000000"}
    compacted = {"cleanup.policy": "compact"}
    passing = {"cleanup.policy": "delete", "retention.ms": "-1", "segment.bytes": "52428800"}
    assert kafka.settings_of(changelog).items() >= (both | compacted).items()
    assert kafka.settings_of(repartition).items() >= (both | passing).items()


def test_a_stores_own_changelog_settings_win(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("sum")
    app.run({"topic.segment.ms": "456000", "topic.delete.retention.ms": "789000"})
    expected = {"segment.ms": "123000", "delete.retention.ms": "789000"}
    assert kafka.settings_of(app.changelog("sums")).items() >= expected.items()


def test_a_key_value_changelog_holds_bare_values_and_tombstones(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("table", partitions=2)
    time = now() - MINUTE
    kafka.write("in", [Record(b"a", b"7", time, partition=1, headers=[("trace", b"x")])])
    app.run()
    kafka.write("in", [Record(b"a", b"erase", time + 5, partition=1)])
    app.run()
    # The key's hash would choose partition 0; a changelog record goes to its task's.
    assert without_offsets(kafka.read(app.changelog("entries"))) == [
        Record(b"a", int64(7), time, partition=1),
        Record(b"a", None, time + 5, partition=1),
    ]


def test_windows_and_commit_metadata(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("windows")
    start = now() // MINUTE * MINUTE - 5 * MINUTE
    kafka.write("in", [Record(b"a", b"", start + 900), Record(b"b", b"", start + 300)])
    app.run()

    assert kafka.pairs("out") == [(windowed_key(key, start), int64(1)) for key in (b"a", b"b")]
    changelog = app.changelog("minutes")
    assert {(record.key, record.value, record.time) for record in kafka.read(changelog)} == {
        (window_changelog_key(b"a", start), int64(1), start + 900),
        (window_changelog_key(b"b", start), int64(1), start + 300),
    }
    settings = kafka.settings_of(changelog)
    assert set(settings["cleanup.policy"].split(",")) == {"compact", "delete"}
    assert settings["retention.ms"] == "-1"

    # The partition's time and the saved number come back from the commit alone.
    app.lose_state()
    kafka.write("in", [Record(b"c", b"", start + 100)])
    app.run()
    metadata = CommitMetadata.decode(kafka.commit_metadata(app.id, "in"))
    assert app.committed("in") == [3]
    assert metadata.partition_time == start + 900
    assert metadata.entries == {"seen": 3}


def test_null_and_empty_stay_distinct_and_times_and_headers_pass(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("copy")
    headers = [("twice", b"1"), ("null", None), ("empty", b""), ("twice", b"2")]
    forms = (None, b"", b"\x00\xff")
    kafka.write("in", [Record(k, v, now() - MINUTE, headers=headers) for k in forms for v in forms])
    app.run()
    assert kafka.pairs("out") == [(key, value) for key in forms for value in forms]
    assert without_offsets(kafka.read("out")) == without_offsets(kafka.read("in"))


def test_keys_land_where_a_java_producer_puts_them(kafka: Kafka, apps: Apps) -> None:
    keys = [f"{'é' * (number % 3)}{'k' * (number % 7)}{number}" for number in range(200)]
    kafka.create("in", partitions=1)
    kafka.create("out", "other", partitions=7)
    kafka.write("in", [Record(key.encode(), b"weir") for key in keys])
    apps.app("probe", "--topology", "copy").run()
    kafka.write_with_java("other", [f"{key}\tjava" for key in keys])

    by_weir = kafka.read("out")
    assert {r.key: r.partition for r in by_weir} == {
        r.key: r.partition for r in kafka.read("other")
    }

    kafka.delete("in", "out")
    join = apps.probe("join", partitions=7)
    kafka.write("in", [Record(r.key, r.value, now() + 1, r.partition) for r in by_weir])
    join.run()
    assert kafka.latest("out") == {key.encode(): b"weir+java" for key in keys}


def test_inputs_are_merged_by_timestamp(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("merge")
    kafka.create("other")
    times = range(now() - MINUTE, now())[:6000]
    # Small buffers make the task wait for an input that has lag, many times over.
    kafka.write("in", [Record(b"in", b"x" * 1000, time) for time in times if time % 3])
    kafka.write("other", [Record(b"other", b"", time) for time in times if not time % 3])
    app.run({"input.buffer.max.bytes": "524288"})
    merged = [record.time for record in kafka.read("out")]
    assert merged == list(times)


def test_a_task_waits_for_an_empty_input_as_long_as_it_is_told(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("join")
    kafka.create("other")
    time = now() - MINUTE
    kafka.write("in", [Record(b"k", b"order", time + 1)])
    process = app.start({"max.task.idle.ms": "600000"})
    kafka.write("other", [Record(b"k", b"earlier", time), Record(b"k", b"later", time + 2)])
    process.wait_until(lambda: kafka.read("out"), "the joined record")
    assert kafka.pairs("out") == [(b"k", b"order+earlier")]


@pytest.mark.parametrize("name", ["counts-changelog", "words-repartition"])
def test_an_internal_topic_with_the_wrong_partition_count_is_refused(
    kafka: Kafka, apps: Apps, name: str
) -> None:
    app = apps.word_count(partitions=3)
    topic = f"{app.id}-{name}"
    policy = "compact" if name.endswith("changelog") else "delete"
    kafka.create(topic, partitions=7, settings={"cleanup.policy": policy})
    assert app.run(status=1).said("error", topic, 3, 7)


@pytest.mark.parametrize(
    ("name", "policy"), [("counts-changelog", "delete"), ("words-repartition", "compact")]
)
def test_an_internal_topic_with_the_wrong_cleanup_policy_is_refused(
    kafka: Kafka, apps: Apps, name: str, policy: str
) -> None:
    app = apps.word_count(partitions=1)
    topic = f"{app.id}-{name}"
    kafka.create(topic, settings={"cleanup.policy": policy})
    assert app.run(status=1).said("error", topic, "compact", "delete")


def test_joined_inputs_must_have_equal_partition_counts(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("join", partitions=3)
    kafka.create("other", partitions=7)
    assert app.run(status=1).said("error", "other", 3, 7)


def test_a_store_gains_headers_keeps_them_through_a_reshard_and_loses_them_again(apps) -> None:
    kafka, plain = apps.kafka, apps.source_probe("no-headers", "in", "rows", partitions=2)
    keeping = replace(plain, command=(*plain.command[:-1], "headers"))
    keys = [b"k%d" % number for number in range(12)]
    headers = [("trace", b"7"), ("none", None)]

    def rows_seen(app: App) -> dict[bytes | None, tuple[bytes | None, object]]:
        kafka.write("in", [Record(key, b"") for key in keys])
        assert not app.run().said("warning")
        return {record.key: (record.value, record.headers) for record in kafka.read("out")}

    kafka.write("rows", [Record(keys[0], b"old", headers=headers)])
    plain.run()
    kafka.write("rows", [Record(key, b"new", headers=headers) for key in keys[1:]])
    expected = {keys[0]: (b"old", []), **dict.fromkeys(keys[1:], (b"new", headers))}
    assert rows_seen(keeping) == expected
    assert rows_seen(keeping) == expected
    for topic in ("in", "rows"):
        kafka.grow(topic, 3)
    keeping.launch("--reshard").wait_for_exit()
    keeping.launch("--check").wait_for_exit()
    keeping.lose_state()
    assert rows_seen(keeping) == expected
    assert rows_seen(plain) == {key: (value, []) for key, (value, _) in expected.items()}
