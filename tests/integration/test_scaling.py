"""Processes come and go in good order."""

from contextlib import closing

import pytest

from harness.fleet import (
    AT_LEAST_ONCE,
    AT_MOST_ONCE,
    EXACTLY_ONCE,
    Fleet,
    assignments,
    counting,
    events,
    restores,
    under,
)
from harness.formats import int64
from harness.kafka import Kafka, Record, Settings
from harness.packs import rows_in
from harness.programs import Apps
from harness.slow_link import SlowLink
from harness.waiting import wait_until


@under(AT_LEAST_ONCE, AT_MOST_ONCE, EXACTLY_ONCE)
def test_scaling_out_and_back_under_load_counts_every_record_once(
    apps: Apps, guarantee: Settings
) -> None:
    fleet = Fleet(apps, guarantee, partitions=6)
    with fleet.traffic():
        first = fleet.start("b")
        fleet.wait_for_progress()
        # One newcomer takes the lead, and gives it back when it goes.
        others = [fleet.launch("a"), fleet.launch("c")]
        fleet.wait_for_balance(first, *others)
        kept = counting(first)
        fleet.wait_for_progress()
        for other in others:
            other.stop()
        fleet.wait_for_balance(first)
        fleet.wait_for_progress()
    fleet.check_exact()

    closed = sorted(int(partition) for (partition,) in events(first, "close"))
    assert closed == sorted(set(range(6)) - kept), "only the tasks that moved were stopped, once"
    for process in (first, *others):
        assert not process.said("warning")
        assert not process.said("fenced")


def test_a_task_moves_only_to_a_process_that_has_warmed_up(kafka: Kafka, apps: Apps) -> None:
    fleet = Fleet(apps, {"acceptable.recovery.lag": "0", "max.warmup.replicas": "1"}, partitions=4)
    first = fleet.start("a")
    fleet.feed(10_000)
    fleet.wait_for_commit()

    second = fleet.launch("b")
    fleet.wait_for_balance(first, second)
    moved = counting(second)
    assert fleet.records_restored(second) == dict.fromkeys(moved, range(10_000, 10_000))
    assert next(standby for _, standby in assignments(second) if standby) in [
        {f"0_{partition}"} for partition in moved
    ]

    # The first one's old copies fall behind, and a stopping process waits for them too.
    fleet.feed(10_000)
    fleet.wait_for_commit()
    second.stop()
    fleet.wait_for_balance(first)
    restored = fleet.records_restored(first)
    assert all(restored[partition].start == 20_000 for partition in moved)
    assert not first.said("rebuilding")
    fleet.feed(10)
    fleet.check_exact()


def test_a_restarted_process_gets_the_tasks_whose_files_it_has(apps: Apps) -> None:
    fleet = Fleet(apps, partitions=6)
    fleet.feed(10)
    first, second = fleet.start("a"), fleet.launch("b")
    fleet.wait_for_balance(first, second)
    # A third process leaves the second with a share that no fresh plan would give it.
    third = fleet.launch("c")
    fleet.wait_for_balance(first, second, third)
    share = counting(third)
    fleet.feed(10)
    fleet.wait_for_commit()

    third.stop()
    fleet.wait_for_balance(first, second)
    third = fleet.launch("c")
    fleet.wait_for_balance(first, second, third)
    assert counting(third) == share
    fleet.check_exact()


def test_processes_may_join_during_a_long_restore(kafka: Kafka, apps: Apps) -> None:
    fleet = Fleet(apps, partitions=4)
    kafka.create(fleet.changelog, partitions=4, settings={"cleanup.policy": "compact"})
    obstacles = [Record(b"aborted", int64(1), partition=partition) for partition in (1, 2, 3)]
    with fleet.traffic():
        # No restore can pass an open transaction.
        with kafka.transaction(fleet.changelog, obstacles, commit=False):
            first = fleet.launch("a")
            fleet.wait_for_progress(0)
            second = fleet.launch("b")
            second.wait_until(
                lambda: assignments(second) and len(assignments(second)[-1][0]) == 2, "two tasks"
            )
            fleet.wait_for_reports(10)
            fleet.wait_for_progress(0)
            assert counting(first) | counting(second) == {0}
        fleet.wait_for_balance(first, second)
    fleet.check_exact()
    assert restores(first).keys() - {0} == counting(first) - {0}, "revoked restores have stopped"
    assert not first.said("going back")
    assert not second.said("going back")


@pytest.mark.parametrize(("delay", "is_deleted"), [("100", True), ("600000", False)])
def test_the_files_of_a_task_that_moved_are_deleted_after_the_delay(
    apps: Apps, delay: str, is_deleted: bool
) -> None:
    fleet = Fleet(apps, {"state.cleanup.delay.ms": delay})
    fleet.feed()
    first = fleet.start("a")
    fleet.wait_for_balance(first, fleet.launch("b"))
    (kept,) = counting(first)
    if is_deleted:
        first.wait_to_say("deleted", f"0_{1 - kept}")
    else:
        fleet.wait_for_reports(3)
    assert (fleet.state_of("a") / f"0_{kept}").is_dir()
    assert (fleet.state_of("a") / f"0_{1 - kept}").exists() != is_deleted


def test_only_committed_records_are_purged_from_a_repartition(kafka: Kafka, apps: Apps) -> None:
    settings = {"repartition.purge.interval.ms": "100", "num.stream.threads": "2"}
    fleet = Fleet(apps, settings, topology="regroup", partitions=1)
    repartition = fleet.app.repartition("keys")
    process = fleet.start("a")
    fleet.feed(5)
    fleet.wait_for_commit()
    wait_until(lambda: not kafka.read(repartition), "a purge")

    switch = fleet.order(process, "block", 0)
    fleet.feed(5)
    wait_until(lambda: fleet.app.committed("in") == [11], "a commit of the first stage")
    fleet.wait_for_reports(2)
    assert len(rows_in(kafka.read(repartition))) == 6

    switch.unlink()
    wait_until(lambda: not kafka.read(repartition), "a purge of the rest")
    assert kafka.starts("in") == [0]
    fleet.check_exact()


def test_commits_resume_after_each_rebalance_on_a_slow_link(apps: Apps, cluster) -> None:
    broker = cluster.brokers[0]
    with closing(SlowLink(broker.proxy_port, broker.behind_proxy_port, 0.06)):
        settings = {"bootstrap.servers": cluster.proxy_address, "commit.interval.ms": "10"}
        fleet = Fleet(apps, {**AT_LEAST_ONCE, **settings}, partitions=3)
        running = []
        with fleet.traffic():
            for name in "abc":
                running.append(fleet.start(name))
                fleet.wait_for_balance(*running)
                fleet.wait_for_progress()
        for process in running:
            process.stop()
    fleet.check_exact()
