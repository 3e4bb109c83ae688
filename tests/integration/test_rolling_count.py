"""rolling-count, held against an independent computation."""

import json
import random
import signal
from typing import Any

import pytest

from harness.formats import MINUTE
from harness.kafka import Kafka, Record
from harness.programs import Apps, Programs

START = 1_700_000_040_000


def make_events(count: int) -> list[dict[str, Any]]:
    chance = random.Random(3)
    return [
        {
            "account": f"a{chance.randrange(7)}",
            "shop": chance.randrange(3),
            "time": START + index * 900 + chance.randrange(-90_000, 1),
            "amount": chance.randrange(-8, 40) / 4,
        }
        for index in range(count)
    ]


def expected(
    events: list[dict[str, Any]], field: str = "account", back: range = range(2), size: int = MINUTE
) -> list[tuple[str, dict[str, float]]]:
    results = []
    for index, event in enumerate(events):
        window = event["time"] // size
        amounts = [
            earlier["amount"]
            for earlier in events[: index + 1]
            if earlier[field] == event[field] and window - earlier["time"] // size in back
        ]
        totals = {"windowStart": window * size, "count": len(amounts), "sum": sum(amounts)}
        results.append((str(event[field]), totals))
    return results


def run_embedded(
    programs: Programs, events: list[dict[str, Any]], *options: str
) -> list[tuple[str, Any]]:
    text = "\n".join(map(json.dumps, events))
    lines = programs.run("rolling-count", "--input", "-", *options, stdin=text).stdout.splitlines()
    return [(line.split("\t")[0], json.loads(line.split("\t")[1])) for line in lines]


def test_by_default_it_counts_this_minute_and_the_last(programs: Programs) -> None:
    events = make_events(400)
    counts = [
        (key, {k: v for k, v in totals.items() if k != "sum"}) for key, totals in expected(events)
    ]
    assert run_embedded(programs, events) == counts


def test_the_group_the_windows_and_a_sum_can_be_chosen(programs: Programs) -> None:
    events = make_events(400)
    options = "--group-by shop --window 30s --from 1 --to 3 --sum amount"
    assert run_embedded(programs, events, *options.split()) == expected(
        events, "shop", range(1, 4), 30_000
    )


@pytest.mark.parametrize(
    ("options", "status", "fact"),
    [
        ("--time-field at", 1, "field 'at'"),
        ("--sum account", 1, "field 'account'"),
        ("--from 2 --to 1", 2, "--from"),
        ("--to -1", 2, "--to"),
        ("--to 999999999999999999", 2, "--to"),
        ("--window 0s", 2, "--window"),
    ],
)
def test_mistakes_are_named(programs: Programs, options: str, status: int, fact: str) -> None:
    text = json.dumps(make_events(1)[0])
    assert programs.run(
        "rolling-count", "--input", "-", *options.split(), stdin=text, status=status
    ).said(fact)


def test_on_kafka_each_event_gets_one_total_through_a_kill(kafka: Kafka, apps: Apps) -> None:
    events = make_events(1200)
    records = [Record(event["account"].encode(), json.dumps(event).encode()) for event in events]
    kafka.create("events", "rolling-counts", partitions=3, settings={"retention.ms": "-1"})
    app = apps.app("rolling-count", "--sum", "amount")
    kafka.write("events", records[:500])
    process = app.start()
    app.wait_for_commit(process, "events")
    kafka.write("events", records[500:])
    process.stop(signal.SIGKILL)
    app.run()
    found = [
        ((key or b"").decode(), json.loads(value or b""))
        for key, value in kafka.pairs("rolling-counts")
    ]
    assert sorted(found, key=lambda pair: pair[0]) == sorted(
        expected(events), key=lambda pair: pair[0]
    )
