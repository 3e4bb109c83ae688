"""page-stats on Kafka, held against an independent computation."""

import random
import signal

import pytest

from harness.formats import DAY, MINUTE
from harness.kafka import Kafka, Settings
from harness.messages import durations_in
from harness.packs import rows_in
from harness.page_views import (
    SAMPLE,
    View,
    access_log,
    as_input,
    differences,
    expected_stats,
    feed,
    last_stats,
    parse_stats,
    printed_stats,
)
from harness.programs import Apps

VIEWS = access_log()
EXPECTED = expected_stats(VIEWS)


def test_the_sample_gives_the_documented_bytes(kafka: Kafka, apps: Apps) -> None:
    app = apps.page_stats("--utc-offset", "+09:00")
    feed(kafka, SAMPLE)
    app.run()
    value = kafka.latest("pagestat-output")[b'{"pageName":"home","timestamp":1614816000000}']
    assert value == b'{"pageName":"home","count":4,"userSet":["aoi","ren","yui"]}'


def test_totals_equal_an_independent_computation_and_the_embedded_mode(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.page_stats("--grace", "7d")
    feed(kafka, VIEWS)
    run = app.run()
    stats = last_stats(kafka)
    assert differences(stats, EXPECTED) == []
    assert run.said("read", len(VIEWS))
    assert run.said(len(kafka.read("pagestat-output")))

    embedded = apps.programs.run(*app.command, "--input", "-", stdin=as_input(VIEWS))
    assert differences(stats, dict(printed_stats(embedded.stdout))) == []


@pytest.mark.parametrize("advance", ["1m", "2m", "70s"])
def test_subtotals_give_the_same_windows(apps: Apps, advance: str) -> None:
    def stats_by(repartition: str) -> dict:
        options = ["--grace", "7d", "--advance", advance, "--repartition", repartition]
        run = apps.programs.run("page-stats", *options, "--input", "-", stdin=as_input(VIEWS))
        return dict(printed_stats(run.stdout))

    by_views = stats_by("views")
    assert len(by_views) > 1000
    assert differences(stats_by("subtotals"), by_views) == []


def test_the_repartition_can_change_between_runs(kafka: Kafka, apps: Apps, login: Settings) -> None:
    app = apps.page_stats("--emit", "final", "--grace", "1m", partitions=1)
    views = sorted(VIEWS, key=View.time)[:3000]
    # So the repartition keeps its rows, to be counted.
    with kafka.denying("Delete", app.id):
        for part, repartition in enumerate(["views", "subtotals", "views"]):
            feed(kafka, views[1000 * part : 1000 * (part + 1)])
            end = "--input-complete" if part == 2 else "--until-end"
            app.launch(end, "--repartition", repartition, settings=login).wait_for_exit()
            app.lose_state()
    results = sorted(parse_stats(*pair) for pair in kafka.pairs("pagestat-output"))
    assert results == sorted(expected_stats(views).items())
    assert 2000 < len(rows_in(kafka.read(app.repartition("views")))) < 3000


@pytest.mark.parametrize("key", ["none", "user"])
def test_totals_do_not_depend_on_the_input_key(kafka: Kafka, apps: Apps, key: str) -> None:
    app = apps.page_stats("--grace", "7d")
    lines = [view.json() if key == "none" else f"{view.user}\t{view.json()}" for view in VIEWS]
    kafka.write_with_kcat("pageaccess", lines, keyed=key != "none")
    assert all(kafka.ends("pageaccess"))
    app.run()
    assert differences(last_stats(kafka), EXPECTED) == []


def test_totals_are_exact_when_caches_and_buffers_are_tiny(kafka: Kafka, apps: Apps) -> None:
    app = apps.page_stats("--grace", "7d")
    feed(kafka, random.Random(1).sample(VIEWS, len(VIEWS)))
    app.run({"statestore.cache.max.bytes": "262144", "input.buffer.max.bytes": "262144"})
    assert differences(last_stats(kafka), EXPECTED) == []


def test_a_stop_halfway_and_a_lost_state_directory_change_nothing(kafka: Kafka, apps: Apps) -> None:
    app = apps.page_stats("--grace", "7d")
    process = app.start()
    feed(kafka, VIEWS[:2500])
    app.wait_for_commit(process, "pageaccess", app.repartition("views"))
    feed(kafka, VIEWS[2500:5000])
    process.stop()

    app.lose_state()
    feed(kafka, VIEWS[5000:])
    assert app.run().said("restored page-windows")
    assert differences(last_stats(kafka), EXPECTED) == []


@pytest.mark.parametrize("state", ["kept", "lost"])
def test_a_kill_loses_and_repeats_no_view(kafka: Kafka, apps: Apps, state: str) -> None:
    app = apps.page_stats("--grace", "7d")
    process = app.start()
    feed(kafka, VIEWS[:4000])
    app.wait_for_commit(process, "pageaccess", app.repartition("views"))
    passed_on = kafka.ends(app.repartition("views"))
    feed(kafka, VIEWS[4000:8000])
    process.wait_until(lambda: kafka.ends(app.repartition("views")) != passed_on, "more work")
    process.stop(signal.SIGKILL)

    if state == "lost":
        app.lose_state()
    feed(kafka, VIEWS[8000:])
    app.run()
    assert differences(last_stats(kafka), EXPECTED) == []


def test_changed_windows_are_emitted_while_it_runs(kafka: Kafka, apps: Apps) -> None:
    process = apps.page_stats().start()
    kafka.write_with_kcat("pageaccess", map(View.json, SAMPLE))
    process.wait_until(lambda: last_stats(kafka) == expected_stats(SAMPLE), "the sample's totals")


def test_final_results_come_once_and_open_windows_wait_for_the_next_run(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.page_stats("--emit", "final", "--grace", "1m", partitions=1)
    expected = sorted(expected_stats(SAMPLE).items())
    feed(kafka, SAMPLE)
    app.run()
    closed = [item for item in expected if item[0].start + 6 * MINUTE <= SAMPLE[-1].time()]
    assert sorted(parse_stats(*pair) for pair in kafka.pairs("pagestat-output")) == closed

    app.lose_state()
    feed(kafka, [View("home", "yui", "2021-03-04T10:00:00")])
    app.run()
    assert sorted(parse_stats(*pair) for pair in kafka.pairs("pagestat-output")) == expected


def test_a_backfill_that_misses_its_grace_is_counted_and_explained(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.page_stats("--grace", "1h")
    ahead = View("home", "yui", "2021-03-08T09:00:00")
    feed(kafka, [ahead])
    app.run()

    # These reach the same task through the repartition, from input partitions four days behind.
    behind = [View("home", f"u{number}", "2021-03-04T09:00:00") for number in range(37)]
    kafka.write_with_kcat("pageaccess", map(View.json, behind))
    run = app.run()
    assert last_stats(kafka) == expected_stats([ahead])
    assert run.said("late", 37) or run.said("late", 5 * 37)
    warnings = run.said("warning", "--grace")
    assert 0 < len(warnings) < len(behind)
    assert any(3 * DAY <= lateness <= 4 * DAY for lateness in durations_in(warnings[0]))
