"""A repartition's rows travel in packs, and a task may stop anywhere within one."""

import json
import signal
from collections import Counter
from dataclasses import replace

import pytest

from harness.endpoint import Endpoint
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.formats import from_int64
from harness.kafka import Kafka, Record, Settings
from harness.packs import PACK_KEY, rows_in
from harness.programs import App, Apps, Process

# So that all the records of a test go into one pack.
SELDOM = {"commit.interval.ms": "1000"}


def probe(apps: Apps, topology: str = "take") -> App:
    apps.kafka.create("in", "out", "letters")
    return apps.app("pack-probe", "--topology", topology)


def feed(kafka: Kafka, numbers: range | list[int]) -> None:
    records = [Record(b"k%d" % (number % 5), b"%d" % number) for number in numbers]
    kafka.write_transaction("in", records, commit=True)


def check_taken(kafka: Kafka, count: int) -> None:
    taken = sorted(tuple(map(int, (value or b"").split())) for _, value in kafka.pairs("out"))
    assert taken == [(number, number // 5 + 1) for number in range(count)]


def stop_within_a_pack(app: App, settings: Settings) -> Process:
    process = app.start({**SELDOM, **settings})
    (process.directory / "hold").touch()
    feed(app.kafka, range(300))
    process.wait_until(lambda: len(app.kafka.read(app.changelog("counts"))) == 5, "a commit")
    assert len(app.kafka.read("out")) == 101
    (pack,) = app.kafka.read(app.repartition("items"))
    assert app.committed(app.repartition("items")) == [pack.offset]
    return process


@under(EXACTLY_ONCE, AT_LEAST_ONCE)
def test_a_kill_within_a_pack_loses_and_repeats_nothing(apps: Apps, guarantee: Settings) -> None:
    app = probe(apps)
    stop_within_a_pack(app, guarantee).stop(signal.SIGKILL)
    app.run(guarantee)
    check_taken(apps.kafka, 300)


def test_a_hand_over_within_a_pack_loses_and_repeats_nothing(apps: Apps) -> None:
    app = probe(apps)
    first = stop_within_a_pack(app, {})
    second = replace(app, state_dir=app.state_dir / "other").start()
    first.stop()
    app.wait_for_commit(second, app.repartition("items"))
    check_taken(apps.kafka, 300)


def test_a_reshard_within_a_pack_loses_and_repeats_nothing(kafka: Kafka, apps: Apps) -> None:
    app = probe(apps)
    stop_within_a_pack(app, {}).stop(signal.SIGKILL)
    kafka.grow("in", 3)
    app.launch("--reshard").wait_for_exit()
    feed(kafka, range(300, 400))
    app.run()
    assert kafka.topics()[app.repartition("items")] == 3
    check_taken(kafka, 400)


def test_a_bad_row_costs_only_itself_and_is_named_by_its_place(kafka: Kafka, apps: Apps) -> None:
    app = probe(apps)
    feed(kafka, [*range(40), -5, *range(40, 80)])
    assert app.run(status=1).said("error", "negative", "offset 0 row 40")
    letters = {"errors.dead.letter.queue.topic.name": "letters"}
    app.run({"processing.exception.handler": "dead_letter", **letters})
    check_taken(kafka, 80)
    (letter,) = kafka.read("letters")
    assert (letter.key, json.loads(letter.value or b"")) == (b"k0", {"number": -5})
    place = {"__streams.errors.offset": b"0", "__weir.errors.index": b"40"}
    assert dict(letter.headers).items() >= place.items()


def test_plain_records_are_read_and_a_damaged_pack_is_refused(kafka: Kafka, apps: Apps) -> None:
    app = probe(apps)
    feed(kafka, range(10))
    app.run()
    topic = app.repartition("items")
    plain = [Record(b"k%d" % (n % 5), b'{"number":%d}' % n) for n in range(10, 14)]
    damaged = Record(PACK_KEY, b"\1\0\3\0\2k0\1x\0\0\0\0")
    kafka.write(topic, [*plain[:2], damaged, *plain[2:]])
    assert app.run(status=1).said("error", topic, "damaged", "lost.input.action=skip")
    assert app.run({"lost.input.action": "skip"}).said("warning", "damaged")
    check_taken(kafka, 14)


def test_the_lag_behind_a_repartition_counts_rows(kafka: Kafka, apps: Apps) -> None:
    app, endpoint = probe(apps), Endpoint()
    process = app.start({**SELDOM, **endpoint.settings})
    (process.directory / "hold").touch()
    feed(kafka, range(20_000))

    def lag() -> float:
        return endpoint.metric("weir_input_lag_records", topic=app.repartition("items"))

    process.wait_until(lambda: 10_000 < lag() < 40_000, "a lag of about 20,000")
    assert sum(kafka.ends(app.repartition("items"))) < 100
    (process.directory / "hold").unlink()
    process.wait_until(lambda: lag() == 0, "no lag")


def run_without_purging(app: App, login: Settings, numbers: list[int]) -> None:
    feed(app.kafka, numbers)
    with app.kafka.denying("Delete", app.id):
        app.run(login)


@pytest.mark.parametrize(("topology", "total"), [("count", 2000), ("distinct", 4)])
def test_counts_are_added_up_ahead_of_their_repartition(
    kafka: Kafka, apps: Apps, login: Settings, topology: str, total: int
) -> None:
    app = probe(apps, topology)
    run_without_purging(app, login, [number % 20 for number in range(10_000)])
    assert Counter(map(from_int64, kafka.latest("out").values())) == {total: 5}
    assert 5 <= len(rows_in(kafka.read(app.repartition("items")))) < 1000


def test_a_build_that_wants_each_record_gets_those_that_were_added_up(
    kafka: Kafka, apps: Apps, login: Settings
) -> None:
    app = probe(apps, "count")
    run_without_purging(app, login, [0] * 50)
    topic = app.repartition("items")
    packs = kafka.read(topic)
    assert 0 < len(rows_in(packs)) < 50
    kafka.write(topic, packs)
    replace(app, command=["pack-probe", "--topology", "updates"]).run()
    assert [from_int64(value) for _, value in kafka.pairs("out")][-51:] == list(range(50, 101))
