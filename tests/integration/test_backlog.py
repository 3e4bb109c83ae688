"""A partition that falls far behind, beside one that is idle."""

import pytest

from harness.formats import MARKER
from harness.kafka import Kafka, Record
from harness.programs import Apps


def write_numbers(kafka: Kafka, numbers: range, size: int) -> None:
    kafka.write("in", (Record(b"%d" % n, b"x" * size, partition=0) for n in numbers))


def numbers_read(kafka: Kafka) -> list[int]:
    return sorted(int(key or b"") for key, _ in kafka.pairs("out"))


@pytest.mark.parametrize(("count", "size"), [(90_000, 50), (1500, 50_000)], ids=["small", "large"])
def test_an_idle_partition_does_not_hold_up_a_backlog(
    kafka: Kafka, apps: Apps, count: int, size: int
) -> None:
    app = apps.probe("copy", partitions=2)
    write_numbers(kafka, range(count), size)
    # With a wait after each queueful, this would take several minutes.
    process = app.start({"main.consumer.fetch.wait.max.ms": "5000", "input.buffer.max.bytes": "1"})
    process.wait_until(lambda: app.committed("in")[0] == count, "the backlog to be done")
    assert numbers_read(kafka) == list(range(count))


def test_falling_behind_and_catching_up_skip_and_repeat_nothing(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("copy", partitions=2)
    process = app.start(
        {"input.buffer.max.bytes": "1", "isolation.level": "read_committed", "log.level": "debug"}
    )
    burst = 20_000
    for turn in range(2):
        # One transaction, so that all of it shows at once.
        numbers = range(turn * burst, (turn + 1) * burst)
        kafka.write_transaction(
            "in", [Record(b"%d" % n, MARKER, partition=0) for n in numbers], commit=True
        )
        process.wait_until(lambda: len(process.said("in[0] has caught up")) > turn, "a calm")  # noqa: B023
    write_numbers(kafka, range(2 * burst, 2 * burst + 1), 0)
    app.wait_for_commit(process, "in")
    assert numbers_read(kafka) == list(range(2 * burst + 1))
