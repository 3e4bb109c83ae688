"""A day of page views, keyed by user, through page-stats with a grace of a minute."""

import itertools
import os
import random
import signal
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from harness.endpoint import Endpoint
from harness.formats import MINUTE
from harness.kafka import Kafka, Record
from harness.page_views import View, differences, expected_stats, last_stats, parse_stats
from harness.programs import App, Apps, Process

COUNT = int(os.environ.get("WEIR_REPLAY_VIEWS", "30000"))
START = datetime(2026, 3, 2)
EXACTLY_ONCE = {"processing.guarantee": "exactly_once_v2"}


def view_at(second: float, page: str = "home", user: str = "u") -> View:
    return View(page, user, f"{START + timedelta(seconds=second):%FT%T}Z")


def day_of_views() -> list[View]:
    chance = random.Random(15)
    pages = chance.choices(range(200), [1 / rank for rank in range(1, 201)], k=COUNT)
    return [
        view_at(n * 86400 / COUNT - chance.uniform(0, 5), f"p{page}", f"u{chance.randrange(5000)}")
        for n, page in enumerate(pages)
    ]


VIEWS = day_of_views()
EXPECTED = expected_stats(VIEWS)


def in_partition(partition: int, views: Iterable[View]) -> list[Record]:
    return [Record(None, view.json().encode(), partition=partition) for view in views]


@pytest.fixture
def app(apps: Apps) -> App:
    return apps.page_stats("--grace", "1m", "--emit", "final")


def write_day(kafka: Kafka) -> None:
    kafka.write_with_kcat("pageaccess", (f"{v.user}\t{v.json()}" for v in VIEWS), keyed=True)


def launch(app: App, name: str, settings: dict[str, str]) -> Process:
    own = replace(app, state_dir=app.state_dir / name)
    return own.launch("--input-complete", settings=settings)


def check_each_window_once(kafka: Kafka) -> None:
    results = [parse_stats(*pair) for pair in kafka.pairs("pagestat-output")]
    assert differences(dict(results), EXPECTED) == []
    assert len(results) == len(EXPECTED)


@pytest.mark.parametrize("guarantee", ["at_least_once", "exactly_once_v2"])
@pytest.mark.parametrize("names", ["a", "abc"])
def test_no_window_is_wrong(kafka: Kafka, app: App, names: str, guarantee: str) -> None:
    write_day(kafka)
    settings = {"processing.guarantee": guarantee}
    for process in [launch(app, name, settings) for name in names]:
        process.wait_for_exit()
        assert not process.said("late")
    check_each_window_once(kafka)
    launch(app, "a", settings).wait_for_exit()
    assert sum(1 for _ in kafka.pairs("pagestat-output")) == len(EXPECTED)


def test_no_window_of_subtotals_is_wrong(kafka: Kafka, apps: Apps) -> None:
    app = apps.page_stats("--grace", "1m", "--emit", "final", "--repartition", "subtotals")
    write_day(kafka)
    for process in [launch(app, name, EXACTLY_ONCE) for name in "ab"]:
        process.wait_for_exit()
        assert not process.said("late")
    check_each_window_once(kafka)


def test_no_window_is_wrong_through_kills_a_lost_disk_and_a_rebalance(
    kafka: Kafka, app: App
) -> None:
    write_day(kafka)
    # Small buffers make many commits, between which the kills can fall.
    settings = {**EXACTLY_ONCE, "num.standby.replicas": "1", "buffer.memory": "1"}

    def kill_after_progress(process: Process, topic: str) -> None:
        before = sum(kafka.ends(topic))
        process.wait_until(lambda: sum(kafka.ends(topic)) > before + 100, "progress")
        process.stop(signal.SIGKILL)

    kill_after_progress(launch(app, "a", settings), "pagestat-output")
    kill_after_progress(launch(app, "a", settings), "pagestat-output")
    replace(app, state_dir=app.state_dir / "a").lose_state()
    assert len(last_stats(kafka)) < len(EXPECTED)
    for process in [launch(app, name, settings) for name in "ab"]:
        process.wait_for_exit()
    check_each_window_once(kafka)


def test_a_run_to_the_end_closes_only_what_time_has_closed(kafka: Kafka, app: App) -> None:
    write_day(kafka)
    app.run()
    last = max(view.time() for view in VIEWS)
    closed = last_stats(kafka)
    assert differences(closed, {window: EXPECTED[window] for window in closed}) == []
    # A task's own time may be a few views behind the last.
    assert {w for w in EXPECTED if w.start + 10 * MINUTE < last} <= closed.keys()
    assert not any(window.start + 6 * MINUTE > last for window in closed)


def test_a_view_from_the_year_9999_makes_no_other_partition_late(kafka: Kafka, app: App) -> None:
    poison = View("p0", "u", "9999-01-01T00:00:00Z")
    kafka.configure("pagestat-output", "message.timestamp.after.max.ms", str(2**63 - 1))
    kafka.write("pageaccess", in_partition(0, [poison]))
    for partition in (1, 2):
        kafka.write("pageaccess", in_partition(partition, VIEWS[partition - 1 :: 2]))
    # By default the broker refuses such a time.
    launch(app, "a", {"topic.message.timestamp.after.max.ms": str(2**63 - 1)}).wait_for_exit()
    assert differences(last_stats(kafka), EXPECTED | expected_stats([poison])) == []


@pytest.mark.parametrize("guarantee", ["at_least_once", "exactly_once_v2"])
def test_empty_and_idle_partitions_hold_up_no_busy_one(
    kafka: Kafka, app: App, guarantee: str
) -> None:
    endpoint = Endpoint()
    kafka.write("pageaccess", in_partition(1, [view_at(0, user="idle")]))
    process = app.start({"processing.guarantee": guarantee, **endpoint.settings})
    minutes = itertools.count()
    with kafka.traffic("pageaccess", lambda: in_partition(0, [view_at(60 * next(minutes))])):
        process.wait_until(lambda: len(last_stats(kafka)) > 30, "windows to close")
        watermark = endpoint.metric("weir_watermark_seconds")
        process.wait_until(lambda: endpoint.metric("weir_watermark_seconds") > watermark, "a rise")
        assert endpoint.metric("weir_watermark_held_by", topic=app.repartition("views")) == 4
    process.stop()
    assert not process.said("late")
    assert any("idle" in stats.users for stats in last_stats(kafka).values())
    shown = app.programs.run("weir", "status", "-b", kafka.address, "--application-id", app.id)
    watermarks = shown.stdout.split("held back by")[1].split("input")[0].splitlines()
    assert sum("2026-03-02" in line and "repartition" in line for line in watermarks) == 4
