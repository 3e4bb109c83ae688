"""Standbys take over from a silent process long before the group misses it."""

import signal

import pytest

from harness.fleet import EXACTLY_ONCE, Fleet
from harness.programs import Apps

SETTINGS = {**EXACTLY_ONCE, "num.standby.replicas": "1", "session.timeout.ms": "600000"}


@pytest.mark.parametrize("victim", ["a", "b"], ids=["the leader", "a follower"])
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_tasks_move_while_the_group_still_has_their_owner(apps: Apps, victim, fault) -> None:
    fleet = Fleet(apps, SETTINGS, partitions=3)
    processes = {name: fleet.start(name) for name in "abc"}
    with fleet.traffic():
        fleet.wait_for_balance(*processes.values())
        fleet.wait_for_progress()
        fleet.wait_for_reports(12)
        lost = processes.pop(victim)
        lost.send(fault)
        fleet.wait_for_balance(*processes.values())
        fleet.wait_for_progress()
        assert len(fleet.kafka.members(fleet.app.id)) == 3
        if fault == signal.SIGSTOP:
            lost.send(signal.SIGCONT)
            lost.wait_to_say("going back to the last commit")
            fleet.wait_for_balance(lost, *processes.values())
            fleet.wait_for_progress()
    fleet.check_exact()
