"""What follows when a task fails, and what the listeners hear."""

from datetime import datetime
from itertools import pairwise

from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, Fleet, counting, events, under
from harness.kafka import Kafka, Settings
from harness.programs import Apps


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_failed_task_stops_its_process_and_another_takes_over(
    apps: Apps, guarantee: Settings
) -> None:
    # Waiting for the session timeout would fail the test.
    fleet = Fleet(apps, {**guarantee, "session.timeout.ms": "600000"})
    failing, other = fleet.start("a"), fleet.launch("b")
    fleet.wait_for_balance(failing, other)
    (partition,) = counting(failing)
    fleet.feed()
    fleet.wait_for_commit()

    fleet.order(failing, "fail", partition)
    failing.wait_for_exit(1)
    assert failing.said("error", "told to fail", "counter", f"topic in, partition {partition}", 1)
    assert events(failing, "state")[-2:] == [["running", "stopping"], ["stopping", "failed"]]
    fleet.check_exact()
    assert other.running


def test_a_failed_task_can_stop_the_whole_application_until_it_is_started_again(apps: Apps) -> None:
    fleet = Fleet(apps, {"task.failure.action": "stop_application"})
    failing, other = fleet.start("a"), fleet.launch("b")
    fleet.wait_for_balance(failing, other)
    fleet.order(failing, "fail", *counting(failing))
    for process in (failing, other):
        process.wait_for_exit(1)
        assert process.said("error", "told to fail")

    fleet.start("b")
    fleet.check_exact()


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_failed_task_can_restart_with_growing_pauses_while_the_others_run(
    apps: Apps, guarantee: Settings
) -> None:
    fleet = Fleet(apps, {**guarantee, "task.failure.action": "restart_task"})
    process = fleet.start("a")
    fleet.feed()
    fleet.wait_for_commit()
    switch = fleet.order(process, "fail", 0)
    fleet.feed()
    process.wait_until(lambda: fleet.app.committed("in") == [1, 2], "the other task's commit")
    process.wait_until(lambda: len(process.said("0_0", "restarted", "told to fail")) >= 5, "tries")
    switch.unlink()
    fleet.check_exact()

    times = [datetime.fromisoformat(line.split()[0]) for line in process.said("restarted")]
    pauses = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
    assert all(pause >= 0.095 * 2**number for number, pause in enumerate(pauses))
    assert ["1"] not in events(process, "close")


def test_a_failure_handler_decides_in_place_of_the_setting(apps: Apps) -> None:
    fleet = Fleet(apps, {"task.failure.action": "restart_task"}, partitions=1)
    process = fleet.start("a", None, "--restarts", "2")
    fleet.order(process, "fail", 0)
    process.wait_for_exit(1)
    assert [" ".join(words[-3:]) for words in events(process, "failure")] == ["told to fail"] * 3


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_wedged_processor_holds_up_no_other_task_and_ends_its_process(
    apps: Apps, guarantee: Settings
) -> None:
    patient = {"task.timeout.ms": "4000", "session.timeout.ms": "600000"}
    fleet = Fleet(apps, {**guarantee, **patient, "num.stream.threads": "2"})
    process = fleet.start("a")
    fleet.order(process, "block", 0)
    fleet.feed()
    process.wait_until(lambda: fleet.app.committed("in") == [0, 1], "the other task's commit")
    process.wait_for_exit(1)
    assert process.said("error", "0_0", "task.timeout.ms")

    fleet.start("b")
    fleet.check_exact()


def test_a_wedged_processor_can_stop_the_whole_application(apps: Apps) -> None:
    fleet = Fleet(apps, {"task.failure.action": "stop_application"}, partitions=1)
    wedged = fleet.start("a", {"task.timeout.ms": "2000"})
    other = fleet.start("b")
    fleet.order(wedged, "block", 0)
    for process in (other, wedged):
        process.wait_for_exit(1)
        assert process.said("error", "0_0", "task.timeout.ms")


def test_listeners_hear_each_state_and_a_restore_from_its_start_to_its_end(
    kafka: Kafka, apps: Apps
) -> None:
    fleet = Fleet(apps, partitions=1)
    fleet.feed(500)
    fleet.launch("a", None, "--until-end").wait_for_exit()
    process = fleet.start("b")
    process.stop()

    states = ["created", "rebalancing", "running", "stopping", "stopped"]
    assert events(process, "state") == [list(change) for change in pairwise(states)]
    first, *_, last = events(process, "restore")
    (end,) = map(str, kafka.ends(fleet.changelog))
    assert len(kafka.read(fleet.changelog)) == 500
    assert first == ["counts", fleet.changelog, "0", "0", "0", end]
    assert last == ["counts", fleet.changelog, "0", "0", end, end]
    assert process.stdout.rindex("restore ") < process.stdout.index("init 0")
