"""The last good copy of the state is never lost, and a bad one is never believed."""

import os
import random
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from change.shop import Shop
from harness.disks import change_a_byte, replace_in_place
from harness.endpoint import Endpoint
from harness.formats import DAY, MARKER, int64, now
from harness.kafka import Kafka, Record
from harness.programs import App, Apps, Programs, executable
from harness.waiting import wait_until
from kafka_broker import Cluster

YEAR_2018 = 1_520_000_000_000
CHANGED_BYTES = int(os.environ.get("WEIR_CHANGED_BYTES", "10"))


@pytest.fixture
def app(kafka: Kafka, apps: Apps) -> App:
    """It has counted one key 1,235 times."""
    app = apps.probe("count")
    kafka.write("in", [Record(b"k", MARKER)] * 1235)
    app.run()
    return app


def next_count(app, settings=None):
    app.kafka.write("in", [Record(b"k", MARKER)])
    app.run(settings)
    return app.kafka.latest("out")[b"k"]


def test_a_cluster_that_knows_nothing_of_the_files_gets_them_only_by_a_setting(
    kafka: Kafka, app: App
) -> None:
    kafka.delete(*kafka.topics())
    kafka.forget_group(app.id)
    kafka.create("in", "out")
    assert app.run(status=1).said("error", "bootstrap.servers", "lost.state.action=rewrite")
    assert kafka.topics().keys() == {"in", "out"}
    app.run({"lost.state.action": "rewrite"})
    app.lose_state()
    assert next_count(app) == int64(1236)


@pytest.mark.parametrize(
    ("version", "partitions", "cure"),
    [
        ("direct", 1, "as many partitions as they had"),
        ("direct", 3, "as many partitions as they had"),
        ("in-memory", 2, "'counts' is in memory"),
    ],
)
def test_files_that_cannot_give_all_of_the_state_are_not_written_to_a_new_cluster(
    kafka: Kafka, apps: Apps, version: str, partitions: int, cure: str
) -> None:
    shop = Shop(apps, {}, partitions=2)
    shop.feed()
    shop.run(version)
    kafka.delete(*kafka.topics())
    kafka.forget_group(shop.app.id)
    kafka.create("in", "out", partitions=partitions)
    refused = shop.run(version, "--until-end", "-Xlost.state.action=rewrite", status=1)
    assert refused.said("error", cure)


def test_a_reset_needs_no_setting_on_the_old_files(app: App, programs: Programs) -> None:
    reset = ["reset", "-b", app.kafka.address, "--application-id", app.id, "--execute"]
    programs.run("weir", *reset)
    assert next_count(app) == int64(1236)
    assert len(app.kafka.read("out")) == 1235 + 1236


def test_changelogs_that_outlast_all_else_are_not_counted_into_again(app: App) -> None:
    app.kafka.delete(*(t for t in app.kafka.topics() if t.endswith(("manifest", "coordination"))))
    app.kafka.forget_group(app.id)
    app.lose_state()
    assert app.run(status=1).said("error", "'counts'", "count again", "lost.input.action=skip")
    app.kafka.commit(app.id, "in", 1235, "")
    assert next_count(app) == int64(1236)


def test_a_changed_bit_in_a_value_makes_a_rebuild(app: App) -> None:
    replace_in_place(app.state_dir / app.id / "0_0" / "data.mdb", int64(1235), int64(1_049_811))
    assert next_count(app) == int64(1236)


def test_no_changed_byte_in_the_files_gives_a_wrong_result_or_answer(
    kafka: Kafka, apps: Apps
) -> None:
    kafka.create("other")
    app = apps.probe("queried")
    keys = [b"key-%d" % number for number in range(400)]
    counts = Counter(keys)
    kafka.write("in", [Record(key, MARKER) for key in keys])
    app.run()
    for seed in range(CHANGED_BYTES):
        chance = random.Random(seed)
        change_a_byte(app.state_dir / app.id, chance)
        batch = chance.sample(keys, 20)
        counts.update(batch)
        kafka.write("in", [Record(key, MARKER) for key in batch])
        endpoint = Endpoint()
        process = app.start(endpoint.settings)
        app.wait_for_commit(process, "in")

        def answers(endpoint=endpoint):
            rows = [row for page in endpoint.pages("counts") for row in page]
            return {row["key"].encode(): int(row["value"]) for row in rows}

        process.wait_until(lambda: answers().keys() == counts.keys(), "all keys")
        # An answer may be from before the last commit, but never from nowhere.
        assert all(counts[k] - (k in batch) <= n <= counts[k] for k, n in answers().items()), seed
        process.wait_until(lambda: answers() == counts, f"the right answers for seed {seed}")
        process.stop()
    results = [(key, int64(n + 1)) for key, count in counts.items() for n in range(count)]
    assert sorted(kafka.pairs("out")) == sorted(results)


def test_another_lmdb_is_refused_and_the_files_stay(app: App, tmp_path: Path) -> None:
    source = 'char* mdb_version(int* a, int* b, int* c) { *a = 1; *b = *c = 0; return ""; }'
    shim = tmp_path / "lmdb-1.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=source.encode(), check=True
    )
    command = [executable("probe"), "--topology", "count", "-b", app.kafka.address, "--until-end"]
    command += ["--application-id", app.id, "--state-dir", app.state_dir]
    process = app.programs.start_command(command, environment={"LD_PRELOAD": str(shim)})
    process.wait_for_exit(1)
    assert process.said("error", "LMDB 0.9", "1.0.0")
    assert not app.run().said("rebuilding")
    assert not list(app.state_dir.glob("*/*.damaged"))


def test_internal_topics_are_as_safe_as_the_input(programs: Programs, tmp_path: Path) -> None:
    lax = {"default.replication.factor": "1", "min.insync.replicas": "1"}
    with (
        Cluster(tmp_path / "kafka", nodes=2, settings=lax) as two,
        closing(Kafka(two.address)) as kafka,
    ):
        kafka.create("in", "out", replicas=2, settings={"min.insync.replicas": "2"})
        Apps(programs, kafka).app("probe", "--topology", "regroup").run()
        topics = kafka.topics()
        assert len(topics) == 7
        assert {kafka.replicas_of(topic) for topic in topics} == {2}
        assert {kafka.settings_of(topic)["min.insync.replicas"] for topic in topics} == {"2"}


def test_the_history_of_old_events_outlasts_compaction(apps: Apps) -> None:
    eager = {"topic.segment.ms": "1", "topic.min.cleanable.dirty.ratio": "0"}
    shop = Shop(apps, eager, partitions=1)
    kafka = shop.kafka
    for number in range(3):
        kafka.write("other", [Record(b"k", int64(number + 1), YEAR_2018 + number * 1000)])
        shop.run("as-of")
    # The cleaner has passed once it has been through a topic that was written later.
    kafka.create(
        "witness", settings={"cleanup.policy": "compact", **{k[6:]: v for k, v in eager.items()}}
    )

    def has_compacted() -> bool:
        kafka.write("witness", [Record(b"k", MARKER)])
        return kafka.read("witness")[0].offset != 0

    wait_until(has_compacted, "compaction")
    shop.lose_state()
    kafka.write("in", [Record(b"k", int64(0), YEAR_2018 + 500)])
    shop.run("as-of")
    assert shop.results("as-of") == {"k": ["1"]}


def test_a_history_that_an_outage_has_left_to_compaction_is_not_restored(apps: Apps) -> None:
    shop = Shop(apps, {}, partitions=1)
    shop.kafka.write("other", [Record(b"k", int64(1), now() - 30 * DAY)])
    shop.run("as-of")

    def pass_three_weeks() -> None:
        """As if the last process had fitted the lag back then, and had been killed."""
        shop.kafka.configure(shop.app.changelog("versions"), "min.compaction.lag.ms", str(9 * DAY))

    pass_three_weeks()
    shop.run("as-of")
    pass_three_weeks()
    shop.lose_state()
    assert shop.run("as-of", status=1).said("error", "'versions'", "lost.state.action=skip")
    shop.run("as-of", "--until-end", "-Xlost.state.action=skip")


def test_results_that_retention_would_delete_at_once_are_refused(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("copy")
    kafka.configure("out", "retention.ms", str(7 * DAY))
    kafka.write("in", [Record(b"k", b"old", YEAR_2018 + n) for n in range(100)])
    assert app.run(status=1).said("error", "retention.ms", "2018", "lost.output.action=skip")
    assert kafka.ends("out") == [0]
    kafka.configure("out", "retention.ms", "-1")
    app.run()
    assert len(kafka.read("out")) == 100


@pytest.mark.parametrize("place", [0, 50, 99])
def test_a_stray_old_record_needs_no_setting(kafka: Kafka, apps: Apps, place: int) -> None:
    app = apps.probe("copy")
    kafka.configure("out", "retention.ms", str(7 * DAY))
    kafka.write(
        "in", [Record(b"k", MARKER, YEAR_2018 if n == place else now()) for n in range(100)]
    )
    app.run()
    assert len(kafka.read("out")) == 100


def test_a_patterns_topic_that_is_deleted_unread_is_lost_input(kafka: Kafka, apps: Apps) -> None:
    app = apps.source_probe("copy-matches", "in-a", "in-b")
    endpoint = Endpoint()
    process = app.start({"metadata.max.age.ms": "200", **endpoint.settings})
    (process.directory / "pause").touch()
    process.wait_to_say("paused")
    kafka.write("in-b", [Record(b"k", b"unread")])
    process.wait_until(lambda: endpoint.metric("weir_input_lag_records") == 1, "the lag to show")
    kafka.delete("in-b")
    process.wait_for_exit(1)
    assert process.said("error", "'in-b'", "not been processed", "lost.input.action=skip")


def test_a_global_store_does_not_pass_over_what_its_topic_has_lost(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("lookup")
    kafka.create("other")
    kafka.write("other", [Record(b"a", b"gold")])
    app.run()
    kafka.write("other", [Record(b"b", b"tin"), Record(b"c", b"lead")])
    kafka.trim("other", 2)
    assert app.run(status=1).said("error", "other", "lost.input.action=skip")
    kafka.write("in", [Record(b"c", MARKER)])
    app.run({"lost.input.action": "skip"})
    assert kafka.latest("out") == {b"c": b"lead"}
