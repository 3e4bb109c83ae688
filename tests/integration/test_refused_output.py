"""Output that the broker or the producer will not take costs only itself."""

import json
import random

import pytest

from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.formats import DAY, MARKER, now
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps, Programs

SKIP = {"production.exception.handler": "skip"}
DEAD_LETTERS = {**SKIP, "errors.dead.letter.queue.topic.name": "dead"}


@pytest.mark.parametrize("emit", ["1s", "final"])
def test_one_page_that_is_too_large_leaves_the_other_pages(programs: Programs, emit: str) -> None:
    views = [("busy", f"user-{n}", "00:01") for n in range(200)]
    views += [(f"page-{n}", "user", "00:01") for n in range(99)] + [("next", "user", "05:00")]
    lines = [
        json.dumps({"pageName": page, "user": user, "date": f"2015-05-17T10:{time}Z"})
        for page, user, time in views
    ]
    options = ["--input", "-", "--size", "1m", "--grace", "0s", "--emit", emit]
    options += ["-X", "max.request.size=1000", "-X", "production.exception.handler=skip"]
    run = programs.run("page-stats", *options, stdin="\n".join(lines))
    assert len(run.stdout.splitlines()) == 100
    assert run.said("dropped 1: 1 producing error")


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_refused_records_are_left_out_and_the_rest_keep_their_order(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    app = apps.probe("copy")
    kafka.create("dead", settings={"max.message.bytes": "5000"})
    kafka.configure("in", "message.timestamp.after.max.ms", str(2 * DAY))
    kafka.configure("out", "max.message.bytes", "20000")
    kafka.configure("out", "cleanup.policy", "compact")
    chance = random.Random(1)
    records = [Record(b"%d" % number, chance.randbytes(100)) for number in range(5000)]
    bad = {
        7: Record(b"large", chance.randbytes(30_000)),
        1500: Record(None, b"no key"),
        1501: Record(b"early", MARKER, now() + DAY),
        4000: Record(b"large too", chance.randbytes(21_000)),
    }
    kafka.write("in", [bad.get(place, record) for place, record in enumerate(records)])
    assert app.run({**guarantee, **DEAD_LETTERS}).said("4 producing error")
    assert kafka.pairs("out") == [(r.key, r.value) for n, r in enumerate(records) if n not in bad]
    assert [letter.key for letter in kafka.read("dead")] == [record.key for record in bad.values()]


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_order_is_kept_under_a_limit_that_was_lowered_while_running(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    app = apps.probe("copy")
    process = app.start({**guarantee, **SKIP})
    kafka.configure("out", "max.message.bytes", "50000")
    records = [Record(b"k", b"%0200d" % number) for number in range(10_000)]
    kafka.write("in", [*records[:10], Record(b"k", bytes(60_000)), *records[10:]])
    app.wait_for_commit(process, "in")
    assert kafka.pairs("out") == [(record.key, record.value) for record in records]


def test_a_record_at_the_brokers_limit_can_be_dead_lettered(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("sum")
    kafka.create("dead")
    large = Kafka(kafka.address, {"message.max.bytes": "2000000"})
    large.write("in", [Record(b"k", bytes(1_020_000), headers=[("trace", b"x")])])
    app.run({**DEAD_LETTERS, "deserialization.exception.handler": "dead_letter"})
    (letter,) = kafka.read("dead")
    assert dict(letter.headers).items() >= {"trace": b"x", "__streams.errors.offset": b"0"}.items()
    assert 900_000 < len(letter.value or b"") < 1_000_000
    assert app.committed("in") == [1]


def test_a_picked_topic_is_created_on_first_use_but_not_after_its_deletion(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.fault_probe("routed")
    process = app.start({**SKIP, "startup.timeout.ms": "1500"})
    kafka.write("in", [Record(b"picked", b"1")])
    app.wait_for_commit(process, "in")
    assert kafka.pairs("picked") == [(b"picked", b"1")]
    kafka.delete("picked")
    kafka.write("in", [Record(b"picked", b"2")])
    process.wait_for_exit(1)
    assert process.said("error", "'picked'", "deleted")
    assert "picked" not in kafka.topics()
