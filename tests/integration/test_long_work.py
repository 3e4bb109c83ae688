"""Work that outlasts a transaction, the memory limit or a stop's patience is still done whole."""

import random
import signal
from contextlib import closing

import pytest

from harness.fleet import EXACTLY_ONCE
from harness.formats import MARKER, MINUTE, now
from harness.gate import Gate
from harness.kafka import Kafka, Record
from harness.programs import Apps
from harness.quota import produce_quota
from harness.waiting import PATIENCE_SECONDS
from kafka_broker import Cluster

MIB = 1 << 20


def test_transactions_are_sized_to_fit_a_produce_quota(
    cluster: Cluster, kafka: Kafka, apps: Apps
) -> None:
    app = apps.fault_probe("routed")
    # A throttled write can reach its topic after a failed test, so no other test may share it.
    copies = f"copies-of-{app.id}"
    kafka.create(copies)
    chance = random.Random(1)
    backlog = [Record(copies.encode(), chance.randbytes(16 << 10)) for _ in range(16 * 64)]
    kafka.write("in", backlog)
    # The broker lets ten seconds' worth through at once, and the rest takes three timeouts.
    settings = {**EXACTLY_ONCE, "transaction.timeout.ms": "2000"}
    with produce_quota(cluster.brokers[0], MIB):
        app.launch("--until-end", settings=settings).wait_for_exit(0, 3 * PATIENCE_SECONDS)
    copied = [hash(value) for _, value in kafka.pairs(copies)]
    assert copied == [hash(record.value) for record in backlog]


@pytest.mark.parametrize("option", ["--until-end", "--input-complete"])
def test_all_timers_that_are_due_fire_before_the_end_under_a_memory_limit(
    kafka: Kafka, apps: Apps, option: str
) -> None:
    records, each = 300, 1000
    app = apps.fault_probe("timers", "--size", str(each))
    start = now() - MINUTE
    kafka.write("in", [Record(b"%d" % number, MARKER, start) for number in range(records)])
    kafka.write("in", [Record(b"later", MARKER, start + MINUTE)])
    app.launch(option, settings={"memory.max.bytes": str(64 * MIB)}).wait_for_exit()
    fired = [key for key, _ in kafka.pairs("out") if not key.startswith(b"later")]
    assert len(fired) == records * each
    assert len(set(fired)) == len(fired)


def test_a_clean_stop_waits_for_a_commit_that_makes_progress(
    cluster: Cluster, kafka: Kafka, apps: Apps
) -> None:
    """A slow link stands for thousands of tasks. One record's work cannot be split."""
    timers = 400
    app = apps.fault_probe("timers", "--size", str(timers))
    changelog = app.changelog("timers")
    settings = {"producer.batch.num.messages": "10", "transaction.timeout.ms": "60000"}
    with closing(Gate(cluster.brokers[0])) as gate:
        process = app.start({**settings, **gate.settings})
        # Ten seconds in all, which is over three session timeouts.
        gate.delay(lambda request: request.writes_to(changelog), seconds=0.25)
        kafka.write("in", [Record(b"k", MARKER)])
        process.wait_until(lambda: gate.delayed, "the start of a commit")
        process.stop(signal.SIGTERM)
    assert len(gate.answered) >= timers / 10
    assert app.committed("in") == [1]
    assert len(kafka.latest(changelog)) == timers
