"""Records that cannot be read, processed or written."""

import random

import pytest

from harness.fleet import AT_LEAST_ONCE
from harness.formats import DAY, HOUR, MARKER, MINUTE, int64, now
from harness.kafka import Kafka, Record
from harness.programs import Apps

YEAR_2099 = 4070908800000
DEAD_LETTERS = {"errors.dead.letter.queue.topic.name": "dead"}


def amounts(*numbers: int) -> list[Record]:
    return [Record(b"k", int64(number)) for number in numbers]


@pytest.mark.parametrize(
    ("value", "facts"),
    [(b"short", ["in"]), (int64(-5), ["adder", "negative amount"])],
    ids=["decoding", "processing"],
)
def test_by_default_a_bad_record_stops_the_program_and_is_not_committed(
    kafka: Kafka, apps: Apps, value: bytes, facts: list[str]
) -> None:
    app = apps.probe("sum")
    kafka.write("in", [*amounts(*[1] * 23), Record(b"k", value), *amounts(1)])
    assert app.run(status=1).said("error", *facts, 23)
    assert app.committed("in")[0] <= 23


def test_skipped_records_leave_no_trace_and_are_counted_by_reason(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("sum")
    undecodable = [Record(None, int64(1)), Record(b"k", None), Record(b"k", MARKER)]
    kafka.write("in", [*amounts(10, -3), *undecodable, *amounts(-4, 5), Record(b"", int64(1))])
    run = app.run(
        {"deserialization.exception.handler": "skip", "processing.exception.handler": "skip"}
    )
    assert kafka.pairs("out") == [(b"k", int64(10)), (b"k", int64(15)), (b"", int64(1))]
    assert kafka.latest(app.changelog("sums")) == {b"k": int64(15), b"": int64(1)}
    assert app.committed("in") == [8]
    assert run.said("decoding error", 3)
    assert run.said("processing error", 2)


def test_dead_letters_keep_their_bytes_and_get_kafka_streams_headers(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("sum", partitions=2)
    kafka.create("dead")
    time = now() - MINUTE
    values = [int64(1), b"short", int64(-1), int64(2)]
    kafka.write("in", [Record(b"k", v, time, 1, headers=[("trace", b"x")]) for v in values])
    # With a topic named, "skip" also means a dead letter.
    policies = {
        "deserialization.exception.handler": "dead_letter",
        "processing.exception.handler": "skip",
    }
    app.run(DEAD_LETTERS | policies)

    assert kafka.pairs("out") == [(b"k", int64(1)), (b"k", int64(3))]
    letters = kafka.read("dead")
    assert [(r.key, r.value, r.time) for r in letters] == [(b"k", v, time) for v in values[1:3]]
    for letter, offset in zip(letters, (b"1", b"2"), strict=True):
        headers = {name.removeprefix("__streams.errors."): v for name, v in letter.headers}
        place = {"trace": b"x", "topic": b"in", "partition": b"1", "offset": offset}
        assert headers.items() >= place.items()
        assert headers["exception"]
        assert headers["message"]
        assert "stacktrace" in headers
    assert b"negative amount" in dict(letters[1].headers)["__streams.errors.message"]


@pytest.mark.parametrize(
    ("size", "settings"),
    [(2_000_000, {}), (50_000, {"topic.max.message.bytes": "10000"})],
    ids=["for the producer", "for the broker"],
)
def test_a_stored_value_may_outgrow_a_record_up_to_a_limit_that_is_named(
    kafka: Kafka, apps: Apps, size: int, settings: dict[str, str]
) -> None:
    app = apps.probe("grow")
    kafka.write("in", [Record(b"swollen", int64(size))])
    app.run(settings)
    app.lose_state()
    kafka.write("in", [Record(b"swollen", int64(64 << 20)), Record(b"small", int64(1))])
    run = app.run(settings, status=1)
    assert run.said("error", "texts", "swollen", str(size + (64 << 20)), "64 MiB")
    assert app.committed("in") == [1]


def test_output_that_the_broker_refuses_leaves_no_state_and_no_commit(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("count")
    kafka.configure("out", "max.message.bytes", "1000")
    key = random.Random(1).randbytes(5000)
    kafka.write("in", [Record(key, MARKER)])
    assert app.run(status=1).said("error", "out")
    assert kafka.pairs(app.changelog("counts")) == []
    assert app.committed("in") == [0]

    kafka.configure("out", "max.message.bytes", "1000000")
    app.run()
    assert kafka.pairs("out") == [(key, int64(1))]


def test_old_output_that_a_setting_lets_through_gets_one_warning(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("copy", partitions=2)
    kafka.configure("out", "retention.ms", str(HOUR))
    kafka.write("in", [Record(b"%d" % number, MARKER, now() - DAY) for number in range(100)])
    # Retention takes the output at once. Without markers, its offsets still count it.
    run = app.run({**AT_LEAST_ONCE, "lost.output.action": "skip"})
    assert len(run.said("warning", "out", "retention")) == 1
    assert sum(kafka.ends("out")) == 100


def write_from_the_future(kafka: Kafka) -> None:
    kafka.configure("in", "message.timestamp.after.max.ms", str(2**63 - 1))
    kafka.write("in", [Record(b"future", MARKER, YEAR_2099), Record(b"present", MARKER)])


def test_output_dated_too_far_ahead_fails_with_its_time_and_the_limit(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("copy")
    write_from_the_future(kafka)
    run = app.run(status=1)
    assert any(
        run.said("error", time, limit)
        for time in ("2099-01-01", str(YEAR_2099))
        for limit in ("message.timestamp.after.max.ms", str(HOUR))
    )
    assert app.committed("in") == [0]


def test_a_bound_drops_input_from_the_future_before_it_expires_any_window(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("windows")
    write_from_the_future(kafka)
    assert app.run({"max.timestamp.ahead.ms": str(HOUR)}).said("future time", 1)
    assert [(key or b"")[:-8] for key, _ in kafka.pairs("out")] == [b"present"]
