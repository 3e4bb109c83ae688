"""Sources by pattern, where each source starts, and pausing them all."""

from dataclasses import replace

import pytest

from harness.endpoint import Endpoint
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.formats import MARKER, MINUTE, SECOND, now
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps, Process
from harness.relay import Api, Relay

WATCHFUL = {"metadata.max.age.ms": "200"}


def values(kafka: Kafka, guarantee: Settings = EXACTLY_ONCE) -> list[str]:
    """At-least-once, a task that starts again may repeat what it had not committed."""
    texts = [(value or b"").decode() for _, value in kafka.pairs("out")]
    return sorted(set(texts) if guarantee == AT_LEAST_ONCE else texts)


def expect(
    process: Process, kafka: Kafka, expected: list[str], guarantee: Settings = EXACTLY_ONCE
) -> None:
    process.wait_until(
        lambda: len(values(kafka, guarantee)) >= len(expected), f"{len(expected)} records"
    )
    assert values(kafka, guarantee) == sorted(expected)


def fill(kafka: Kafka, topic: str, label: str = "") -> list[str]:
    """One record for each partition."""
    texts = [f"{topic}{label}/{partition}" for partition in range(kafka.topics()[topic])]
    kafka.write(topic, [Record(b"k", text.encode(), partition=n) for n, text in enumerate(texts)])
    return texts


@under(EXACTLY_ONCE, AT_LEAST_ONCE)
def test_topics_that_match_come_and_go_while_two_processes_run(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    app = apps.source_probe("copy-matches", "other-in-a")
    fill(kafka, "other-in-a")
    # Nothing that a new topic gets before it is noticed may be passed over.
    settings = {**guarantee, **WATCHFUL, "auto.offset.reset": "latest"}
    first, second = (
        replace(app, state_dir=app.state_dir / name).launch(settings=settings) for name in "ab"
    )
    for process in (first, second):
        process.wait_to_say("no topic matches /in-.*/")
    expected = []
    for topic, partitions in (("in-a", 2), ("in-b", 4)):
        kafka.create(topic, partitions=partitions)
        expected += fill(kafka, topic)
        expect(first, kafka, expected, guarantee)
        app.wait_for_commit(first, topic)

    kafka.delete("in-b")
    expected += fill(kafka, "in-a", " again")
    expect(first, kafka, expected, guarantee)
    app.wait_for_commit(first, "in-a")
    kafka.delete("in-a")
    for process in (first, second):
        process.wait_to_say("warning", "'in-a'", "deleted")
    kafka.create("in-b", partitions=3)
    expected += fill(kafka, "in-b", " anew")
    expect(first, kafka, expected, guarantee)
    for process in (first, second):
        process.stop()
    assert values(kafka, guarantee) == sorted(expected)


@under(EXACTLY_ONCE, AT_LEAST_ONCE)
def test_counts_stay_right_when_a_topic_goes_between_two_looks(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    app = apps.source_probe("count-matches", "in-a", "in-b")
    process = app.start({**guarantee, "metadata.max.age.ms": "600000"})
    total = 0

    def count(topic: str, records: int = 1) -> None:
        nonlocal total
        total += records
        kafka.write(topic, [Record(b"k", MARKER)] * records)
        expect(process, kafka, [str(number + 1) for number in range(total)], guarantee)
        app.wait_for_commit(process, topic)

    count("in-a", 3)
    count("in-b", 3)
    kafka.delete("in-b")
    count("in-a")
    process.wait_to_say("warning", "'in-b'", "deleted")
    process.stop()
    kafka.create("in-b")
    app.lose_state()
    process = app.start({**guarantee, **WATCHFUL})
    count("in-b")
    kafka.delete("in-b")
    kafka.create("in-b")
    count("in-b", 2)


@under(EXACTLY_ONCE, AT_LEAST_ONCE)
def test_a_delayed_commit_gives_no_offset_to_a_topic_that_was_created_again(
    kafka: Kafka, apps: Apps, relay: Relay, guarantee: Settings
) -> None:
    app = apps.source_probe("copy-matches", "in-a", "in-b")
    process = app.start({**guarantee, **WATCHFUL, **relay.settings})
    expected = fill(kafka, "in-b")
    app.wait_for_commit(process, "in-b")
    # The request that begins a commit, with records and with offsets alone.
    with relay.losing(Api.ADD_PARTITIONS_TO_TRANSACTION, Api.ADD_OFFSETS_TO_TRANSACTION) as loss:
        expected += fill(kafka, "in-a")
        process.wait_until(lambda: loss.count, "a commit")
        kafka.delete("in-b")
        process.wait_to_say("warning", "'in-b'", "deleted")
        kafka.create("in-b")
        expected += fill(kafka, "in-b", " anew")
    expect(process, kafka, expected, guarantee)
    process.stop()


def test_windows_wait_for_the_slowest_topic_of_a_pattern(kafka: Kafka, apps: Apps) -> None:
    app = apps.source_probe("window-matches", "in-a", "in-b", "in-empty", partitions=2)
    start = now() // SECOND * SECOND - 60 * MINUTE
    for topic, step in (("in-a", 1), ("in-b", 50)):
        times = range(start, start + 20 * SECOND, step)
        kafka.write(topic, [Record(b"%d" % time, b"v", time) for time in times])
    process = app.start({**EXACTLY_ONCE, "late.record.action": "fail"})
    expect(process, kafka, ["1020"] * 19)


def test_matches_that_meet_in_a_store_need_one_count_which_a_reshard_can_change(apps) -> None:
    kafka, app = apps.kafka, apps.source_probe("count-matches", "in-a", "in-b", partitions=2)
    keys = [Record(b"k%d" % number, MARKER) for number in range(12)]
    kafka.write("in-a", keys)
    app.run(EXACTLY_ONCE)
    assert "no problem found" in finished(app.launch("--check")).stdout
    kafka.write("in-b", keys)
    kafka.grow("in-a", 3)
    assert app.run(status=1).said("error", "'in-a' has 3", "'in-b' has 2", "/in-.*/")
    kafka.grow("in-b", 3)
    assert app.run(status=1).said("error", "--reshard")
    finished(app.launch("--reshard"))
    kafka.write("in-b", keys)
    app.run(EXACTLY_ONCE)
    assert values(kafka) == sorted(["1", "2", "3"] * 12)


def finished(process: Process) -> Process:
    process.wait_for_exit()
    return process


@pytest.mark.parametrize(
    ("default", "ages"), [("latest", []), ("earliest", [90, 30, 1]), ("by_duration:PT10M", [1])]
)
def test_each_source_starts_where_it_says_and_a_table_at_the_beginning(apps, default, ages) -> None:
    every = [90, 30, 1]
    read = {"default": ages, "earliest": every, "latest": [], "hour": [30, 1], "table": every}
    app = apps.source_probe("resets", *read)
    for topic in read:
        records = [Record(b"k", f"{topic} {age}".encode(), now() - age * MINUTE) for age in every]
        apps.kafka.write(topic, records)
    app.run({"auto.offset.reset": default})
    expected = [f"{topic} {age}" for topic, own in read.items() for age in own]
    assert values(apps.kafka) == sorted(expected)


def test_a_source_may_refuse_to_start_with_no_offset(apps: Apps) -> None:
    assert apps.source_probe("no-reset", "in").run(status=1).said("error", "in[0]", "none")


def test_a_paused_application_takes_no_records_and_stays_ready(kafka: Kafka, apps: Apps) -> None:
    app = apps.source_probe("copy-matches", "in-a")
    endpoint = Endpoint()
    process = app.start(endpoint.settings)
    (process.directory / "pause").touch()
    process.wait_to_say("paused")
    expected = fill(kafka, "in-a")
    process.wait_until(lambda: endpoint.metric("weir_input_lag_records") == 1, "the lag to show")
    assert endpoint.get("/readyz")[0] == 200
    assert values(kafka) == []
    (process.directory / "pause").unlink()
    expect(process, kafka, expected)
