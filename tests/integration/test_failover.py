"""Processes die or freeze, and others go on with their tasks."""

import signal

import pytest

from harness.fleet import (
    AT_LEAST_ONCE,
    EXACTLY_ONCE,
    Fleet,
    assignments,
    counting,
    events,
    restores,
    under,
)
from harness.kafka import Kafka, Settings
from harness.programs import Apps
from harness.waiting import wait_until


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_two_stages_survive_the_death_of_the_leader_under_load(
    apps: Apps, guarantee: Settings
) -> None:
    fleet = Fleet(apps, guarantee, topology="regroup", partitions=3)
    with fleet.traffic():
        leader, *others = (fleet.launch(name) for name in "abc")
        fleet.wait_for_balance(leader, *others)
        fleet.wait_for_progress()
        leader.stop(signal.SIGKILL)
        fleet.wait_for_balance(*others)
        fleet.wait_for_progress()
    fleet.check(guarantee)
    assert any(other.said("fenced") for other in others)


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_standby_follows_to_the_end_and_takes_over_with_nothing_to_read(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    fleet = Fleet(apps, {**guarantee, "num.standby.replicas": "1"})
    survivor, victim = fleet.start("a"), fleet.launch("b")
    fleet.wait_for_balance(survivor, victim)
    (lost,) = counting(victim)
    survivor.wait_until(lambda: assignments(survivor)[-1][1] == {f"0_{lost}"}, "a standby")
    for keys in (2000, 1):
        fleet.feed(keys)
        fleet.wait_for_commit()
    wait_until(
        lambda: fleet.copies_of("a").get(lost) == kafka.ends(fleet.changelog)[lost],
        "the standby to catch up",
    )

    victim.stop(signal.SIGKILL)
    # With the changelog's records gone, only the standby can know the counts.
    end = kafka.ends(fleet.changelog)[lost]
    kafka.trim(fleet.changelog, end, lost)
    fleet.feed(2000)
    fleet.check_exact()
    assert restores(survivor)[lost].start == end
    assert len(events(survivor, "close")) == 1, "its own task never stopped"


def test_a_process_that_is_killed_and_restarted_waits_for_no_timeout(
    kafka: Kafka, apps: Apps
) -> None:
    never = {"session.timeout.ms": "600000", "transaction.timeout.ms": "600000"}
    fleet = Fleet(apps, {**EXACTLY_ONCE, **never})
    fleet.feed(1000)
    process = fleet.start("a")
    fleet.wait_for_commit()
    process.stop()
    with fleet.traffic():
        process = fleet.start("a")
        fleet.wait_for_progress()
        process.stop(signal.SIGKILL)
        process = fleet.start("a")
        fleet.wait_for_progress()
    fleet.check_exact()
    assert [offsets.start >= 1000 for offsets in restores(process).values()] == [True, True]


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
@pytest.mark.parametrize("name", ["a", "c"], ids=["leader", "follower"])
def test_a_frozen_process_loses_its_tasks_and_rejoins_when_it_wakes(
    apps: Apps, guarantee: Settings, name: str
) -> None:
    fleet = Fleet(apps, guarantee)
    with fleet.traffic():
        other, zombie = fleet.launch("b"), fleet.launch(name)
        fleet.wait_for_balance(other, zombie)
        fleet.wait_for_progress()
        zombie.send(signal.SIGSTOP)
        fleet.wait_for_balance(other)
        fleet.wait_for_progress()

        started = len(events(zombie, "init"))
        zombie.send(signal.SIGCONT)
        zombie.wait_to_say("going back to the last commit")
        zombie.wait_until(lambda: len(events(zombie, "init")) > started, "a task")
        fleet.wait_for_balance(other, zombie)
        fleet.wait_for_progress()
    fleet.check(guarantee)


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_task_that_is_not_released_in_time_is_taken_and_its_holder_writes_no_more(
    apps: Apps, guarantee: Settings
) -> None:
    fleet = Fleet(apps, {**guarantee, "num.stream.threads": "2"}, partitions=1)
    holder = fleet.start("b", {"handover.timeout.ms": "600000"})
    heir = fleet.start("a", {"task.timeout.ms": "2000"})
    switch = fleet.order(holder, "block", 0)

    holder.send(signal.SIGTERM)
    fleet.wait_for_balance(heir)
    fleet.feed()
    fleet.wait_for_commit()
    holder.wait_to_say("going back to the last commit")
    switch.unlink()
    holder.wait_for_exit()
    fleet.check_exact()
