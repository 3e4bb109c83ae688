"""Inputs and tasks that bring little or nothing, beside a partition that never pauses."""

import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from harness.formats import from_int64
from harness.kafka import Kafka, Record
from harness.programs import App, Apps


def busy(kafka: Kafka, value: Callable[[int], bytes]) -> AbstractContextManager[None]:
    """Partition 0 gets a record each round, a tenth of a window later than the last."""
    rounds = itertools.count()

    def one_round() -> list[Record]:
        number = next(rounds)
        return [Record(b"busy", value(number), time=1000 + 100 * number, partition=0)]

    return kafka.traffic("in", one_round)


def counts(kafka: Kafka) -> list[int]:
    return [from_int64(value) for _, value in kafka.pairs("out")]


def quiet_inputs(kafka: Kafka, apps: Apps) -> App:
    kafka.create("in", "rows", "out", partitions=3)
    kafka.write("rows", [Record(b"busy", b"row", time=1, partition=0)])
    return apps.app("quiet-inputs", "-Xlate.record.action=fail", "-Xidle.after.ms=0")


def test_a_table_that_never_changes_holds_up_no_window(kafka: Kafka, apps: Apps) -> None:
    process = quiet_inputs(kafka, apps).start()
    with busy(kafka, lambda _: b"kept"):
        process.wait_until(lambda: len(counts(kafka)) >= 3, "windows to close")
    assert counts(kafka)[:3] == [10, 10, 10]


def test_a_filter_that_drops_nearly_all_holds_up_no_window(kafka: Kafka, apps: Apps) -> None:
    process = quiet_inputs(kafka, apps).start()
    kafka.write("in", [Record(b"quiet", b"kept", time=5, partition=1)])
    with busy(kafka, lambda number: b"kept" if number == 25 else b"dropped"):
        process.wait_until(lambda: counts(kafka) == [1], "the quiet partition's window to close")


def test_a_task_that_is_away_holds_the_others_until_it_has_been_restored(
    kafka: Kafka, apps: Apps
) -> None:
    app = quiet_inputs(kafka, apps)
    settings = {"processing.guarantee": "exactly_once_v2", "session.timeout.ms": "6000"}
    stays = app.start(settings)
    leaves = replace(app, state_dir=app.state_dir / "other").start(settings)
    leaves.wait_until(lambda: leaves.said("tasks:", "active", "0_"), "a share of the first stage")
    leaves.kill()
    # Whichever of them it had, these wait unread while partition 0 goes on.
    for partition in (1, 2):
        kafka.write("in", [Record(b"k%d" % partition, b"kept", 1001, partition)])
    with busy(kafka, lambda _: b"kept"):
        stays.wait_until(lambda: len(counts(kafka)) >= 2, "windows to close")
    assert counts(kafka)[:2] == [12, 10]
