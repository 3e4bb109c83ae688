"""What each guarantee promises when a commit is cut short."""

import signal

import pytest

from harness.fleet import AT_LEAST_ONCE, AT_MOST_ONCE, EXACTLY_ONCE, Fleet, events, under
from harness.formats import MARKER, from_int64, int64
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps
from harness.relay import COMMITS, Api, Relay
from harness.waiting import wait_until

# Only fencing can end such a transaction within a test.
LONG_TRANSACTIONS = {**EXACTLY_ONCE, "transaction.timeout.ms": "600000"}


@pytest.mark.parametrize("guarantee", ["at_least_once", "at_most_once", "exactly_once_v2"])
def test_output_keeps_its_order_across_commits(kafka: Kafka, apps: Apps, guarantee: str) -> None:
    # Each commit waits a moment for the idle partition's task, while the busy one goes on.
    app = apps.probe("count", partitions=2)
    kafka.write("in", [Record(b"a", MARKER)] * 50_000)
    app.run({"processing.guarantee": guarantee, "commit.interval.ms": "0"})
    counts = [from_int64(value) for _, value in kafka.pairs("out")]
    assert len(counts) == 50_000
    assert [count for place, count in enumerate(counts, 1) if count != place][:3] == []


@pytest.mark.parametrize("spelling", ["exactly_once_v2", "exactly_once", None])
def test_exactly_once_writes_transactions_and_skips_aborted_input(
    kafka: Kafka, apps: Apps, spelling: str | None
) -> None:
    app = apps.probe("count")
    kafka.write_transaction("in", [Record(b"aborted", MARKER)], commit=False)
    kafka.write("in", [Record(b"a", MARKER)])
    app.run({"processing.guarantee": spelling} if spelling else {})
    for topic in ("out", app.changelog("counts")):
        assert kafka.pairs(topic) == [(b"a", int64(1))]
        assert kafka.ends(topic) == [2], "the record and a marker"


@pytest.mark.parametrize("successor", ["a", "b"], ids=["same_disk", "other_disk"])
def test_state_that_was_written_but_not_committed_is_gone_after_a_kill(
    kafka: Kafka, apps: Apps, relay: Relay, successor: str
) -> None:
    fleet = Fleet(apps, LONG_TRANSACTIONS, partitions=1)
    process = fleet.start("a", relay.settings)
    fleet.feed()
    fleet.check_exact()
    with relay.losing(Api.END_TRANSACTION) as loss:
        fleet.feed(2)
        process.wait_until(lambda: loss.count, "a commit")
        process.stop(signal.SIGKILL)
    written = [record.value for record in kafka.read(fleet.changelog, uncommitted=True)]
    assert int64(2) in written

    fleet.start(successor)
    fleet.check_exact()


def test_a_restore_reaches_records_behind_a_dead_writers_open_transaction(
    kafka: Kafka, apps: Apps, relay: Relay
) -> None:
    fleet = Fleet(apps, LONG_TRANSACTIONS, partitions=1)
    process = fleet.start("a", relay.settings)
    fleet.feed()
    fleet.check_exact()
    with relay.losing(Api.END_TRANSACTION) as loss:
        fleet.feed()
        process.wait_until(lambda: loss.count, "a commit")
        process.stop(signal.SIGKILL)
    kafka.write_transaction(fleet.changelog, [Record(b"hidden", int64(41))], commit=True)
    assert b"hidden" not in kafka.latest(fleet.changelog)

    kafka.write("in", [Record(b"hidden", MARKER)])
    fleet.start("b")
    wait_until(lambda: b"hidden" in fleet.counts(), "the hidden key's count")
    assert fleet.counts() == {b"0-0": [1, 2], b"hidden": [42]}


@pytest.mark.parametrize("has_succeeded", [True, False], ids=["reply_lost", "request_lost"])
def test_a_transaction_whose_commit_times_out_is_neither_lost_nor_doubled(
    apps: Apps, relay: Relay, has_succeeded: bool
) -> None:
    # An idle task repeats its last commit at that age, and that must not be the one that is lost.
    settings = {"task.timeout.ms": "2000", "metadata.max.age.ms": "86400000"}
    fleet = Fleet(apps, {**LONG_TRANSACTIONS, **settings}, partitions=1)
    process = fleet.start("a", relay.settings)
    fleet.feed()
    fleet.check_exact()
    with relay.losing(Api.END_TRANSACTION, reaches_broker=has_succeeded) as loss:
        fleet.feed()
        process.wait_until(lambda: loss.count, "a commit")
        wait_until(lambda: fleet.counts()[b"0-0"] == [1, 2][: 1 + has_succeeded], "its outcome")
        process.wait_to_say("going back to the last commit")
    fleet.feed()
    fleet.check_exact()


@under(AT_LEAST_ONCE, AT_MOST_ONCE, EXACTLY_ONCE)
def test_a_commit_whose_reply_is_lost_is_repeated(
    apps: Apps, relay: Relay, guarantee: Settings
) -> None:
    fleet = Fleet(apps, {**guarantee, "session.timeout.ms": "30000"})
    process = fleet.start("a", relay.settings)
    with fleet.traffic():
        fleet.wait_for_progress()
        with relay.losing(*COMMITS, reaches_broker=True) as loss:
            process.wait_until(lambda: loss.count >= 2, "two lost replies")
        fleet.wait_for_progress()
    fleet.check_exact()
    assert not events(process, "close")


def test_at_most_once_commits_before_it_processes_and_repeats_nothing(apps: Apps) -> None:
    fleet = Fleet(apps, AT_MOST_ONCE, partitions=1)
    process = fleet.start("a")
    fleet.order(process, "block", 0)
    assert fleet.app.committed("in") == [1]
    process.stop(signal.SIGKILL)

    fleet.start("a")
    fleet.feed()
    wait_until(fleet.counts, "output")
    fleet.wait_for_commit()
    assert fleet.counts() == {b"0-0": [1]}


def test_at_most_once_processes_nothing_while_it_cannot_commit(
    kafka: Kafka, apps: Apps, relay: Relay
) -> None:
    fleet = Fleet(apps, {**AT_MOST_ONCE, "session.timeout.ms": "30000"}, partitions=1)
    process = fleet.start("a", relay.settings)
    fleet.feed()
    fleet.check_exact()
    wait_until(lambda: len(kafka.read(fleet.changelog)) == 1, "a seal")
    with relay.losing(*COMMITS) as loss:
        fleet.feed()
        process.wait_until(lambda: loss.count >= 3, "three tries")
        assert len(kafka.read("out", uncommitted=True)) == 1
    fleet.check_exact()


def test_at_most_once_processes_all_that_it_has_claimed_before_a_clean_stop(
    kafka: Kafka, apps: Apps
) -> None:
    fleet = Fleet(apps, AT_MOST_ONCE, partitions=1)
    process = fleet.start("a")
    switch = process.directory / "block"
    switch.touch()
    kafka.write("in", [Record(b"first", b"block"), *fleet.round(40_000)])
    process.wait_until(lambda: events(process, "block"), "the first record")
    process.send(signal.SIGTERM)
    process.wait_to_say("state: stopping")
    switch.unlink()
    process.wait_for_exit()
    (claimed,) = fleet.app.committed("in")
    assert 1 < claimed < 40_000
    assert len(kafka.read("out")) == len(kafka.read(fleet.changelog)) == claimed

    successor = fleet.start("b")
    fleet.check_exact()
    assert fleet.records_restored(successor) == {0: range(claimed)}


def test_under_at_least_once_a_process_that_was_out_of_touch_writes_nothing(apps: Apps) -> None:
    fleet = Fleet(apps, AT_LEAST_ONCE, partitions=1)
    zombie = fleet.start("a")
    fleet.start("b")
    switch = fleet.order(zombie, "block", 0)
    zombie.send(signal.SIGSTOP)
    fleet.feed()
    fleet.check_exact()

    # It wakes in the middle of a record, with a count that is out of date.
    switch.unlink()
    zombie.send(signal.SIGCONT)
    zombie.wait_to_say("going back to the last commit")
    zombie.wait_until(lambda: events(zombie, "close"), "the end of its task")
    zombie.stop()
    fleet.check_exact()
    assert fleet.kafka.latest(fleet.changelog) == {b"0-0": int64(2)}
