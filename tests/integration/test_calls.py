"""The stock step for calls, in the company of windows and reshards."""

import random
import signal
from collections import Counter

import pytest

from harness.fleet import EXACTLY_ONCE
from harness.formats import MARKER, now
from harness.kafka import Kafka, Record
from harness.programs import Apps


def test_windows_after_calls_count_every_record_of_a_backlog(kafka: Kafka, apps: Apps) -> None:
    app = apps.source_probe("windows-after-calls", "in", partitions=3)
    chance, start = random.Random(3), now() // 1000 * 1000 - 600_000
    # The longer a key, the slower its calls.
    keys = [b"k" * size for size in range(1, 40)]
    records = [
        Record(chance.choice(keys), b"v%d" % (n % 3), start + 100 * n + chance.randrange(100))
        for n in range(1500)
    ]
    kafka.write("in", records)
    settings = {**EXACTLY_ONCE, "late.record.action": "fail"}
    killed = app.launch(settings=settings)
    killed.wait_until(lambda: kafka.read("out"), "the first window")
    killed.stop(signal.SIGKILL)
    app.launch("--input-complete", settings=settings).wait_for_exit()
    counts = Counter(b"%s %d" % (r.value or b"", (r.time or 0) // 1000 * 1000) for r in records)
    assert sorted(kafka.pairs("out")) == sorted((key, b"%d" % n) for key, n in counts.items())


def test_a_reshard_moves_the_records_that_wait_for_calls(kafka: Kafka, apps: Apps) -> None:
    app = apps.source_probe("calls", "in", partitions=2)
    app.run(EXACTLY_ONCE)
    records = [Record(b"k%d" % (n % 20), b"%d" % n) for n in range(600)]
    kafka.write("in", records[:200])
    kafka.grow("in", 3)
    kafka.write("in", records[200:400])
    app.launch("--reshard", settings=EXACTLY_ONCE).wait_for_exit()
    assert 200 < len(kafka.read("out")) < 400
    app.lose_state()
    kafka.write("in", records[400:])
    app.run(EXACTLY_ONCE)
    in_order_of_key = sorted(kafka.pairs("out"), key=lambda pair: pair[0] or b"")
    assert in_order_of_key == sorted(((r.key, r.value) for r in records), key=lambda p: p[0] or b"")


@pytest.mark.parametrize("topology", ["key-windows-after-calls", "subtotals"])
def test_a_reshard_closes_windows_behind_held_rows_equally_far(kafka, apps, topology) -> None:
    app = apps.source_probe(topology, "in", partitions=2)
    start = now() // 1000 * 1000 - 600_000
    # The keys' partitions end far apart in time.
    records = [Record(b"k%d" % n, MARKER, start + 3000 * n) for n in range(12)]
    kafka.write("in", records[:6])
    app.run(EXACTLY_ONCE)
    kafka.write("in", records[6:])
    kafka.grow("in", 3)
    app.launch("--reshard", settings=EXACTLY_ONCE).wait_for_exit()
    app.launch("--input-complete", settings=EXACTLY_ONCE).wait_for_exit()
    assert sorted(kafka.pairs("out")) == sorted((b"%s %d" % (r.key, r.time), b"1") for r in records)
