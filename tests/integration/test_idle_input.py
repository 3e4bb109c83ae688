"""Stream time while no input comes."""

from harness.fleet import Fleet
from harness.formats import HOUR, MARKER, SECOND, from_int64, now
from harness.kafka import Kafka, Record
from harness.programs import Apps
from harness.relay import Api, Relay
from harness.waiting import wait_until

START = now() - HOUR
ADVANCING = {"idle.advance.ms": "200"}


def start_clocks(apps: Apps, *keys: bytes) -> Fleet:
    """One key for each partition."""
    fleet = Fleet(apps, topology="clock", partitions=len(keys))
    apps.kafka.write("in", [Record(key, MARKER, START, number) for number, key in enumerate(keys)])
    return fleet


def advance(kafka: Kafka, key: bytes) -> int:
    times = [from_int64(value) for each, value in kafka.pairs("out") if each == key]
    return max(times, default=START - 1) - START


def test_time_stands_still_unless_it_is_told_to_advance(kafka: Kafka, apps: Apps) -> None:
    fleet = start_clocks(apps, b"quiet")
    fleet.start("a")
    fleet.wait_for_commit()
    fleet.wait_for_reports(2)
    assert advance(kafka, b"quiet") == 0


def test_time_advances_only_in_a_task_that_has_no_lag(kafka: Kafka, apps: Apps) -> None:
    fleet = start_clocks(apps, b"quiet", b"lagging")
    with kafka.transaction("in", [Record(b"lagging", MARKER, START, 1)], commit=True):
        fleet.start("a", {**ADVANCING, "isolation.level": "read_committed"})
        wait_until(lambda: advance(kafka, b"quiet") >= SECOND, "a second of stream time")
        assert advance(kafka, b"lagging") == 0
    wait_until(lambda: advance(kafka, b"lagging") > 0, "time to advance once the lag is gone")


def test_time_stands_still_while_the_broker_confirms_nothing(
    kafka: Kafka, apps: Apps, relay: Relay
) -> None:
    fleet = start_clocks(apps, b"quiet")
    process = fleet.start("a", {**ADVANCING, **relay.settings})
    wait_until(lambda: advance(kafka, b"quiet") > 0, "time to advance")
    with relay.losing(Api.LIST_OFFSETS) as loss:
        process.wait_until(lambda: loss.count, "a question")
        fleet.wait_for_reports(2)
        reached = advance(kafka, b"quiet")
        fleet.wait_for_reports(2)
        assert advance(kafka, b"quiet") == reached
    wait_until(lambda: advance(kafka, b"quiet") > reached, "time to advance again")
