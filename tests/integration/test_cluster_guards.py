"""The group, the coordination log and the inputs change under running processes."""

import signal
from dataclasses import replace

import pytest

from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, Fleet, assignments, counting, events, under
from harness.formats import MARKER, int64
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps
from harness.relay import Api, Relay
from harness.waiting import wait_until

WATCHFUL = {"metadata.max.age.ms": "200"}


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_deleted_coordination_log_is_made_again_and_all_start_afresh(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    fleet = Fleet(apps, guarantee)
    with fleet.traffic():
        processes = [fleet.launch("a"), fleet.launch("b")]
        fleet.wait_for_balance(*processes)
        fleet.wait_for_progress()
        kafka.delete(fleet.coordination, wait=False)
        for process in processes:
            process.wait_to_say("going back to the last commit")
        fleet.wait_for_progress()
        fleet.wait_for_balance(*processes)
    fleet.check(guarantee)


def test_a_rebalance_that_misses_the_coordination_log_is_repeated(kafka: Kafka, apps: Apps) -> None:
    fleet = Fleet(apps, EXACTLY_ONCE)
    with fleet.traffic():
        processes = [fleet.launch("a"), fleet.launch("b")]
        fleet.wait_for_balance(*processes)
        # Its leaving makes the group rebalance.
        with kafka.member(fleet.app.id, "out", "range"):
            kafka.delete(fleet.coordination, wait=False)
        for process in processes:
            process.wait_to_say("going back to the last commit")
        fleet.wait_for_progress()
        fleet.wait_for_balance(*processes)
    fleet.check_exact()


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_leader_that_finds_no_plan_gives_out_no_task_that_is_still_running(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    fleet = Fleet(apps, guarantee)
    with fleet.traffic():
        old = fleet.start("b")
        fleet.wait_for_progress()
        fleet.wait_for_reports(1)
        kafka.trim(fleet.coordination, kafka.ends(fleet.coordination)[0] - 1)
        new = fleet.launch("a")
        new.wait_until(lambda: events(new, "init"), "a task")
        fleet.wait_for_balance(old, new)
        fleet.wait_for_progress()
    fleet.check(guarantee)


def test_a_late_plan_of_another_log_does_not_displace_this_logs_own(apps: Apps) -> None:
    fleet = Fleet(apps, EXACTLY_ONCE)
    with fleet.traffic():
        processes = [fleet.launch("a"), fleet.launch("b")]
        fleet.wait_for_balance(*processes)
        fleet.append_to_coordination("format: 1 plan { log_id: 7 epoch: 2 }")
        fleet.wait_for_reports(4)
        fleet.wait_for_progress()
        fleet.wait_for_balance(*processes)
    fleet.check_exact()
    assert not any(process.said("going back") for process in processes)


def test_a_stray_coordination_record_is_ignored_and_a_newer_format_is_refused(
    kafka: Kafka, apps: Apps
) -> None:
    fleet = Fleet(apps)
    process = fleet.start("a")
    kafka.write(fleet.coordination, [Record(None, b"\xff not Protobuf")])
    process.wait_to_say("ignoring", fleet.coordination)
    fleet.feed()
    fleet.check_exact()
    fleet.append_to_coordination("format: 99")
    process.wait_for_exit(1)
    assert process.said("error", "format", 99)


def test_a_topology_that_cannot_roll_says_why_and_waits(kafka: Kafka, apps: Apps) -> None:
    fleet = Fleet(apps, EXACTLY_ONCE)
    old = fleet.start("b")
    fleet.app = replace(fleet.app, command=("probe", "--topology", "regroup"))
    new = fleet.launch("a")
    new.wait_to_say("waiting", "another topology", "counts-changelog")
    fleet.feed()
    fleet.check_exact()
    assert counting(old) == {0, 1}
    assert not events(new, "init")
    assert not new.said("state: running")

    old.stop()
    fleet.wait_for_balance(new)
    kafka.write("in", [Record(b"new", MARKER)])
    fleet.check_exact()


def test_growth_of_a_stateful_input_stops_every_process_with_both_counts(
    kafka: Kafka, apps: Apps
) -> None:
    fleet = Fleet(apps)
    processes = [fleet.launch("a", {"metadata.max.age.ms": "600000"}), fleet.launch("b", WATCHFUL)]
    fleet.wait_for_balance(*processes)
    kafka.grow("in", 5)
    for process in processes:
        process.wait_for_exit(1)
        assert process.said("error", "'in'", 2, 5)


def test_growth_of_a_joined_input_stops_the_application(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("join", partitions=2)
    kafka.create("other", partitions=2)
    process = app.start(WATCHFUL)
    kafka.grow("other", 3)
    process.wait_for_exit(1)
    assert process.said("error", "'other'", 2, 3)


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_growth_of_a_stateless_input_adds_tasks(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    fleet = Fleet(apps, guarantee, topology="regroup")
    # The leader learns of it from the other.
    processes = [fleet.launch("a", {"metadata.max.age.ms": "600000"}), fleet.launch("b", WATCHFUL)]
    fleet.wait_for_balance(*processes)
    fleet.feed()
    fleet.wait_for_commit()
    kafka.grow("in", 6)
    kafka.write("in", [Record(b"%d" % number, MARKER, partition=number) for number in range(6)])
    fleet.check_exact()
    assert [len(assignments(process)[-1][0]) for process in processes] == [4, 4]


def test_a_group_that_cannot_be_described_is_not_taken_for_empty(apps: Apps, relay: Relay) -> None:
    fleet = Fleet(apps, EXACTLY_ONCE, partitions=3)
    leader, other = fleet.launch("a", relay.settings), fleet.launch("b", relay.settings)
    fleet.wait_for_balance(leader, other)
    with fleet.traffic():
        with relay.losing(Api.DESCRIBE_GROUPS) as loss:
            newcomer = fleet.launch("c")
            fleet.wait_for_reports(3)
            leader.wait_until(lambda: loss.count >= 3, "three failures")
            fleet.wait_for_progress()
            assert not assignments(newcomer)
        fleet.wait_for_balance(leader, other, newcomer)
    fleet.check_exact()
    assert not leader.said("fenced")
    assert not other.said("going back")


# Kafka Streams' members offer only their own assignor, so the broker refuses Weir's. It admits
# both if they have one in common, as with a plain consumer.
@pytest.mark.parametrize("assignor", ["roundrobin", "range"])
def test_members_that_are_not_weirs_are_waited_for_and_named(
    kafka: Kafka, apps: Apps, assignor: str
) -> None:
    fleet = Fleet(apps)
    fleet.feed()
    with kafka.member(fleet.app.id, "in", assignor):
        process = fleet.launch("a")
        process.wait_to_say("waiting", "not Weir's", fleet.app.id)
        assert not events(process, "init")
    fleet.check_exact()


def test_a_restarted_process_does_not_plan_for_itself_past_a_java_application(
    kafka: Kafka, apps: Apps
) -> None:
    fleet = Fleet(apps, {"session.timeout.ms": "2000"}, partitions=1)
    fleet.start("a").stop(signal.SIGKILL)
    wait_until(lambda: not kafka.members(fleet.app.id), "the session timeout")
    fleet.feed()
    with kafka.member(fleet.app.id, "in", "roundrobin"):
        process = fleet.launch("a")
        process.wait_to_say("waiting", "Java")
        fleet.wait_for_reports(3)
        assert not events(process, "init")
    fleet.check_exact()
    assert kafka.latest("out") == {b"0-0": int64(1)}
