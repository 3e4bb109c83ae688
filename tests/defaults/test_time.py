"""No record is lost to lateness, to a loader or to a wrong clock, and no quiet task is left."""

import random
import signal
from collections import Counter
from dataclasses import replace

import pytest

from harness.endpoint import Endpoint
from harness.formats import DAY, HOUR, MARKER, MINUTE, SECOND, now
from harness.kafka import Kafka, Record
from harness.programs import App, Apps

YESTERDAY = (now() - DAY) // MINUTE * MINUTE


def counts(kafka: Kafka) -> Counter[int]:
    """By the start of a window."""
    found: Counter[int] = Counter()
    for key, value in kafka.pairs("out"):
        assert key is not None
        found[int(key.split()[1])] += int(value or b"")
    return found


def late(app: App) -> list[Record]:
    return app.kafka.read(f"{app.id}-late")


def finish(app: App) -> None:
    app.launch("--input-complete").wait_for_exit()


@pytest.mark.parametrize("guarantee", ["exactly_once_v2", "at_least_once"])
def test_counted_and_kept_records_add_up_through_kills(
    kafka: Kafka, apps: Apps, guarantee: str
) -> None:
    app = apps.source_probe("windows", "in", partitions=3)
    settings = {"idle.after.ms": "0", "processing.guarantee": guarantee}
    chance = random.Random(1)
    written: Counter[int] = Counter()
    for batch in range(3):
        process = app.start(settings)
        for part in range(4):
            reached = YESTERDAY + (4 * batch + part) * 4 * SECOND
            times = [reached - chance.randrange(8 * SECOND) for _ in range(500)]
            kafka.write("in", [Record(b"%d" % t, b"%d" % (t % 7), t) for t in times])
            written.update(t // SECOND * SECOND for t in times)
            if part == 2:
                app.wait_for_commit(process, "in")
        process.stop(signal.SIGKILL)
    finish(app)
    kept = [int(dict(record.headers)["__weir.late.time"]) for record in late(app)]
    assert len(kept) > 500
    rows = kafka.pairs("out")
    found = Counter(time // SECOND * SECOND for time in kept)
    for key, value in dict(rows).items():
        found[int(key.split()[1])] += int(value)
    if guarantee == "exactly_once_v2":
        assert len(rows) == len(dict(rows))
        assert found == written
    else:
        # A result that went out before a kill may have counted what the next run finds late.
        assert found >= written


def test_a_late_record_keeps_its_bytes_and_outlasts_retention(kafka: Kafka, apps: Apps) -> None:
    app = apps.source_probe("key-windows", "in")
    start = now()
    kafka.write("in", [Record(b"k", MARKER, start)])
    app.run()
    assert late(app) == []
    kafka.write("in", [Record(b"slow", MARKER, start - 400 * DAY, headers=[("trace", b"7")])])
    assert app.run().said("warning", f"{app.id}-late")
    (letter,) = late(app)
    assert (letter.key, letter.value) == (b"slow", MARKER)
    assert letter.time >= start
    origin = {"step": b"counts", "topic": b"in", "partition": b"0", "offset": b"1"}
    expected = {"trace": b"7"} | {f"__weir.late.{name}": text for name, text in origin.items()}
    assert expected.items() <= dict(letter.headers).items()


def test_a_topology_with_no_windows_gets_the_topic_only_with_a_late_record(apps: Apps) -> None:
    app = apps.source_probe("impatient", "in")
    app.run()
    assert f"{app.id}-late" not in apps.kafka.topics()
    apps.kafka.write("in", [Record(b"k", MARKER)])
    app.run()
    assert [letter.value for letter in late(app)] == [MARKER]


def test_a_loader_that_fills_one_partition_after_another_makes_none_late(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.source_probe("windows", "in", partitions=4)
    process = app.start()
    for partition in range(4):
        times = range(YESTERDAY, YESTERDAY + MINUTE, 100)
        kafka.write("in", [Record(b"k", b"group", time, partition) for time in times])
        app.wait_for_commit(process, "in", app.repartition("windows"))
    process.wait_until(lambda: len(counts(kafka)) == 59, "all windows but the last")
    assert set(counts(kafka).values()) == {40}
    assert late(app) == []


@pytest.mark.parametrize("error", [50 * MINUTE, 20 * HOUR])
@pytest.mark.parametrize("topology", ["windows", "key-windows"])
def test_a_stray_in_a_backlog_costs_no_other_record(
    kafka: Kafka, apps: Apps, topology: str, error: int
) -> None:
    app = apps.source_probe(topology, "in")
    times = list(range(YESTERDAY, YESTERDAY + 2 * MINUTE, 100))
    # The task takes 512 records at a time, so the second has no next record in hand.
    for place in (100, 511):
        times.insert(place, times[place] + error)
    kafka.write("in", [Record(b"k", b"group", time) for time in times])
    finish(app)
    assert counts(kafka) == Counter(time // SECOND * SECOND for time in times)
    assert late(app) == []


def test_a_live_stray_costs_no_other_record(kafka: Kafka, apps: Apps) -> None:
    app = apps.source_probe("windows", "in", partitions=2)
    process = app.start()
    times = []
    for error in (0, 50 * MINUTE, 0, 0):
        times.append(now() + error)
        kafka.write("in", [Record(b"k", b"group", times[-1])])
        app.wait_for_commit(process, "in", app.repartition("windows"))
    process.stop()
    finish(app)
    assert counts(kafka) == Counter(time // SECOND * SECOND for time in times)


def test_timers_fire_in_quiet_tasks_of_any_process(kafka: Kafka, apps: Apps) -> None:
    app = apps.source_probe("deadlines", "in", partitions=6)
    processes = [replace(app, state_dir=app.state_dir / name).start() for name in "abc"]
    start = now() - 30 * SECOND
    kafka.write("in", [Record(b"%d" % n, b"order", start, n) for n in range(1, 6)])
    kafka.write("in", [Record(b"3", b"reply", start + SECOND, 3)])
    kafka.write("in", [Record(b"busy", b"reply", start + 11 * SECOND, 0)])
    processes[0].wait_until(lambda: len(kafka.read("out")) == 4, "the quiet partitions' timers")
    assert dict(kafka.pairs("out")) == dict.fromkeys((b"1", b"2", b"4", b"5"), b"order")


def test_gauges_tell_how_many_timers_wait_and_for_how_long(kafka: Kafka, apps: Apps) -> None:
    app = apps.source_probe("deadlines", "in")
    endpoint = Endpoint()
    settings = {**endpoint.settings, "processing.exception.handler": "skip"}
    start = now() - HOUR

    def await_timers(count: int) -> None:
        app.wait_for_commit(process, "in")
        process.wait_until(
            lambda: endpoint.metric("weir_timers_pending") == count, f"{count} timers"
        )

    kafka.write("in", [Record(key, b"order", start) for key in (b"a", b"b", b"c", b"c")])
    process = app.start(settings)
    await_timers(3)
    assert 3590 <= endpoint.metric("weir_timer_overdue_seconds", store="timers") < 3700
    kafka.write("in", [Record(b"a", b"reply", start), Record(b"d", b"bad", start)])
    await_timers(2)
    process.stop()
    process = app.start(settings)
    await_timers(2)
    kafka.write("in", [Record(b"e", b"order", now())])
    await_timers(1)
