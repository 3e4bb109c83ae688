"""Each query's result on a small input equals the batch computation."""

from datetime import UTC, datetime, timedelta
from functools import cache

import duckdb
import pytest

from harness.fleet import EXACTLY_ONCE
from harness.kafka import Record
from nexmark import events
from nexmark.judge import Judge
from nexmark.queries import QUERIES

# The slow rate reaches every kind of hour, and another day.
RATES = dict.fromkeys(QUERIES, 200) | dict.fromkeys(("q14", "q15", "q16", "q17"), 0.25)


@cache
def events_at(rate):
    database = duckdb.connect(config={"threads": 1})
    start = (datetime.now(UTC) - timedelta(days=3)).replace(hour=6, minute=30, second=0)
    events.generate(database, 20_000, rate, start)
    return database


def publish(kafka, directory, rate):
    database = events_at(rate)
    events.publish(database, kafka, directory)
    kafka.create("out", partitions=events.PARTITIONS)
    return database


def run(apps, name, directory):
    options = ["--query", name, "--side-input", directory / "side.csv"]
    options += ["--folder", directory / "files", "--until-end", "--input-complete"]
    guarantee = "exactly_once_v2" if int(name[1:]) % 2 else "at_least_once"
    apps.app("nexmark").launch(
        *options, settings={"processing.guarantee": guarantee}
    ).wait_for_exit()


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_gives_the_result_of_a_batch(kafka, apps, tmp_path, name):
    judge = Judge(publish(kafka, tmp_path, RATES[name]), name, kafka.address, tmp_path)
    run(apps, name, tmp_path)
    assert judge.rows > 1
    assert judge.problem_with(tmp_path / "files" if name == "q10" else "out") is None


def test_q10_writes_each_bid_once_though_it_is_killed_as_it_writes(kafka, apps, tmp_path):
    judge = Judge(publish(kafka, tmp_path, 200), "q10", kafka.address, tmp_path)
    app = apps.app("nexmark")
    options = ["--query", "q10", "--folder", tmp_path / "files"]
    process = app.launch(*options, settings=EXACTLY_ONCE)
    process.wait_until(lambda: any(tmp_path.glob("files/*/*/*.csv")), "a file")
    process.kill()
    app.launch(*options, "--until-end", "--input-complete", settings=EXACTLY_ONCE).wait_for_exit()
    assert judge.problem_with(tmp_path / "files") is None


def test_the_judge_finds_a_row_that_is_missing_doubled_or_made_up(kafka, apps, tmp_path):
    database = publish(kafka, tmp_path, 200)
    run(apps, "q18", tmp_path)
    judge = Judge(database, "q18", kafka.address, tmp_path)
    row = kafka.read("out")[-1]
    for key, value, fault in [
        (row.key, row.value.replace(b'"extra":"', b'"extra":"x'), "1 rows are made up"),
        (row.key, None, "1 rows are missing"),
        (row.key, row.value, None),
        (b"another", row.value, "1 rows are wrong"),
    ]:
        kafka.write("out", [Record(key, value, None, row.partition)])
        problem = judge.problem_with("out")
        assert (problem and problem.split(",")[0]) == fault
