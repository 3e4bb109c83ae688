"""State or input that is gone is never passed over."""

import os
import signal
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from harness.disks import first_segment, replace_in_place
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, Fleet, under
from harness.formats import MARKER, int64
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps, Programs
from harness.relay import COMMITS, Relay
from harness.waiting import wait_until
from kafka_broker import Cluster

SKIP_INPUT = {"lost.input.action": "skip"}


def numbered(prefix: str, count: int) -> list[Record]:
    return [Record(b"k", f"{prefix}{number}".encode()) for number in range(count)]


def values(kafka: Kafka) -> list[str]:
    return [(value or b"").decode() for _, value in kafka.pairs("out")]


@pytest.mark.parametrize("count", [2, 5, 8], ids=["shorter", "as_long", "longer"])
def test_an_input_that_is_re_created_under_a_running_process_is_read_whole(
    kafka: Kafka, apps: Apps, count: int
) -> None:
    app = apps.probe("copy")
    kafka.write("in", numbered("old", 5))
    settings = {"metadata.max.age.ms": "1000", "auto.offset.reset": "earliest"}
    process = app.start({**EXACTLY_ONCE, **SKIP_INPUT, **settings})
    app.wait_for_commit(process, "in")
    process.send(signal.SIGSTOP)
    kafka.delete("in")
    kafka.create("in")
    kafka.write("in", numbered("new", count))
    process.send(signal.SIGCONT)
    process.wait_until(lambda: len(values(kafka)) >= 5 + count, "the new records")
    assert values(kafka)[5:] == [f"new{number}" for number in range(count)]
    assert process.said("warning", "re-created")


def test_a_log_that_is_truncated_and_grows_again_is_lost_input(
    programs: Programs, tmp_path: Path
) -> None:
    with Cluster(tmp_path / "kafka") as cluster, closing(Kafka(cluster.address)) as kafka:
        app = Apps(programs, kafka).probe("copy")
        segment = first_segment(cluster, "in")
        kafka.write("in", numbered("kept", 2))
        kept_bytes = segment.stat().st_size
        kafka.write("in", numbered("lost", 3))
        process = app.start({"session.timeout.ms": "120000"})
        app.wait_for_commit(process, "in")

        process.send(signal.SIGSTOP)
        cluster.kill()
        os.truncate(segment, kept_bytes)
        cluster.start()
        kafka.write("in", numbered("new", 6))
        process.send(signal.SIGCONT)
        process.wait_for_exit(1)
        assert process.said("error", "truncated", "lost.input.action=skip")
        app.run(SKIP_INPUT)
        assert values(kafka)[5:] == [f"new{number}" for number in range(6)]


def test_offsets_that_have_expired_do_not_make_the_input_count_twice(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("count")
    kafka.write("in", numbered("", 3))
    app.run()
    kafka.forget_group(app.id)
    assert app.run(status=1).said("error", "expired", 3, "lost.input.action=skip")
    kafka.commit(app.id, "in", 3, "")
    kafka.write("in", numbered("", 1))
    app.run()
    assert kafka.latest("out") == {b"k": int64(4)}


def test_a_process_with_no_files_notices_that_offsets_are_gone(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("count")
    kafka.write("in", numbered("", 3))
    app.run()
    kafka.forget_group(app.id)
    app.lose_state()
    for _ in range(2):
        assert app.run(status=1).said("error", "in[0]", "count twice", "lost.input.action=skip")
    kafka.delete(f"{app.id}-manifest")
    assert app.run(status=1).said("error", "no committed offset", "count again")
    assert app.run(SKIP_INPUT).said("warning", "no committed offset", "count again")


def test_a_stateless_input_that_is_re_created_between_runs_is_lost(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("copy")
    kafka.write("in", numbered("read", 1))
    app.run()
    kafka.delete("in")
    kafka.create("in")
    kafka.write("in", numbered("new", 2))
    assert app.run(status=1).said("error", "in[0]", "re-created", "lost.input.action=skip")
    app.run({**SKIP_INPUT, "auto.offset.reset": "latest"})
    assert not app.run().said("warning")
    assert values(kafka) == ["read0", "new0", "new1"]


def test_a_repartition_that_is_deleted_between_runs_is_lost(kafka: Kafka, apps: Apps) -> None:
    app = apps.page_stats(partitions=1)
    app.run()
    kafka.delete(app.repartition("views"))
    app.lose_state()
    assert app.run(status=1).said("error", app.repartition("views"), "lost.input.action=skip")


def test_going_back_to_an_earlier_input_keeps_what_the_later_one_committed(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.fault_probe("count")
    later = replace(app, command=("fault-probe", "--topology", "count-other"))
    kafka.create("other")
    for version, topic in ((app, "in"), (later, "other"), (app, "in")):
        kafka.write(topic, numbered("", 2))
        version.run()
    assert kafka.latest("out") == {b"k": int64(6)}


def test_a_table_is_not_filled_from_a_source_that_has_lost_rows(kafka: Kafka, apps: Apps) -> None:
    optimized = {"topology.optimization": "all"}
    app = apps.fault_probe("enrich")
    kafka.create("other")
    kafka.write("other", [Record(b"a", b"gold"), Record(b"b", b"tin")])
    kafka.write("in", [Record(b"a", b"order")])
    app.run(optimized)
    kafka.trim("other", 1)
    kafka.commit(app.id, "in", 0, "")
    refused = app.run(optimized, status=1)
    assert refused.said("error", "'rows'", "topology.optimization=none", "lost.state.action=skip")
    app.run()
    assert values(kafka)[-1] == "order/gold"


def test_a_corrupt_batch_can_be_passed_over_by_a_setting(
    kafka: Kafka, apps: Apps, cluster: Cluster
) -> None:
    app = apps.probe("copy")
    for batch in ([b"first"], [b"second", *[b"in its batch"] * 20], [b"third"], [b"fourth"] * 9):
        kafka.write("in", [Record(b"k", value) for value in batch])
    replace_in_place(first_segment(cluster, "in"), b"second", b"sekond")
    assert app.run(SKIP_INPUT).said("warning", "corrupt", "offset 1")
    # The producer may have put some of those into a batch of their own.
    assert [v for v in values(kafka) if v != "in its batch"] == ["first", "third", *["fourth"] * 9]


def test_a_corrupt_changelog_is_not_restored(kafka: Kafka, apps: Apps, cluster: Cluster) -> None:
    app = apps.probe("count")
    kafka.write("in", [Record(b"account", MARKER)])
    app.run()
    app.lose_state()
    replace_in_place(first_segment(cluster, app.changelog("counts")), b"account", b"akkount")
    assert app.run(status=1).said("error", app.changelog("counts"), "corrupt", "lost.state.action")


def test_a_changelog_batch_with_a_corrupt_offset_ends_the_restore(
    kafka: Kafka, apps: Apps, cluster: Cluster
) -> None:
    app = apps.probe("count")
    kafka.write("in", [Record(b"account", MARKER)])
    app.run()
    app.lose_state()
    assert kafka.ends(app.changelog("counts")) == [2]
    # The last such bytes are the offset of the transaction's marker.
    replace_in_place(first_segment(cluster, app.changelog("counts")), int64(1), int64(9))
    assert app.run(status=1).said("error", app.changelog("counts"), "corrupt")


def test_latest_starts_before_a_transaction_that_is_still_open(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("copy")
    kafka.write("in", numbered("old", 2))
    with kafka.transaction("in", numbered("open", 2), commit=True):
        process = app.start({"auto.offset.reset": "latest"})
        process.wait_until(lambda: app.committed("in") != [0], "a commit of the start")
    app.wait_for_commit(process, "in")
    assert values(kafka) == ["open0", "open1"]


def test_files_that_are_all_zeros_are_set_aside_and_rebuilt(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("count")
    kafka.write("in", numbered("", 2))
    app.run()
    file = app.state_dir / app.id / "0_0" / "data.mdb"
    file.write_bytes(bytes(file.stat().st_size))
    kafka.write("in", numbered("", 1))
    assert app.run().said("warning", "0_0.damaged")
    assert kafka.latest("out") == {b"k": int64(3)}


def test_a_lost_changelog_is_written_again_only_from_a_copy_of_the_last_commit(
    kafka: Kafka, apps: Apps
) -> None:
    fleet = Fleet(apps, partitions=1)
    rewrite = {"lost.state.action": "rewrite"}
    for name in ("stale", "current"):
        fleet.feed(3000)
        fleet.launch(name, None, "--until-end").wait_for_exit()
    kafka.delete(fleet.changelog)
    kafka.create(fleet.changelog, settings={"cleanup.policy": "compact"})
    kafka.write(fleet.changelog, [Record(b"0-3000", int64(100))] * 7000)

    refused = fleet.launch("stale", rewrite, "--until-end")
    refused.wait_for_exit(1)
    assert refused.said("error", "does not have the committed state")
    fleet.launch("current", rewrite, "--until-end").wait_for_exit()
    for name in ("stale", "current"):
        fleet.feed(3001)
        fleet.launch(name, None, "--until-end").wait_for_exit()
    assert fleet.counts() == fleet.expected()


def test_a_standby_keeps_its_copy_of_a_lost_changelog(kafka: Kafka, apps: Apps) -> None:
    fleet = Fleet(apps, {"num.standby.replicas": "1"}, partitions=1)
    active, standby = fleet.start("a"), fleet.start("b")
    fleet.feed(3)
    wait_until(lambda: fleet.records_copied("b") == {0: 3}, "a copy")
    active.kill()
    kafka.delete(fleet.changelog)
    kafka.create(fleet.changelog, settings={"cleanup.policy": "compact"})
    standby.wait_for_exit(1)
    fleet.feed(3)
    fleet.launch("b", {"lost.state.action": "rewrite"}, "--until-end").wait_for_exit()
    assert fleet.counts() == fleet.expected()


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_standby_takes_over_from_the_last_commit_without_a_rebuild(
    apps: Apps, relay: Relay, guarantee: Settings
) -> None:
    fleet = Fleet(apps, {**guarantee, "num.standby.replicas": "1"}, partitions=1)
    active, standby = fleet.start("a", relay.settings), fleet.start("b")
    fleet.feed(3)
    wait_until(lambda: fleet.records_copied("b") == {0: 3}, "a copy")
    with relay.losing(*COMMITS) as loss:
        fleet.feed(3)
        wait_until(lambda: loss.count > 0, "a commit that is lost")
        fleet.wait_for_reports(2)
        active.kill()
    fleet.wait_for_commit()
    assert {key: counts[-1] for key, counts in fleet.counts().items()} == dict.fromkeys(
        fleet.expected(), 2
    )
    assert fleet.records_restored(standby)[0] == range(3, 3)
    assert not standby.said("rebuilding")


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_copy_of_the_last_commit_is_kept_however_old(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    app = apps.probe("count")
    settings = {**guarantee, "topic.delete.retention.ms": "1"}
    kafka.write("in", numbered("", 2))
    app.run(settings)
    kafka.write("in", numbered("", 1))
    assert not app.run(settings).said("rebuilding")
    assert kafka.latest("out") == {b"k": int64(3)}


def test_a_store_that_is_new_in_a_version_gets_no_warning(kafka: Kafka, apps: Apps) -> None:
    app = apps.fault_probe("count")
    kafka.create("other")
    kafka.write("in", numbered("", 2))
    app.run()
    kafka.write("in", numbered("", 1))
    newer = replace(app, command=("fault-probe", "--topology", "count-and-more"))
    assert not newer.run().said("warning")
    assert kafka.latest("out") == {b"k": int64(3)}
