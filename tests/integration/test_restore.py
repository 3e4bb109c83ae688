"""Rebuilding stores from changelogs, most of them written here as a Java application would."""

import signal
from dataclasses import replace

import pytest

from harness.formats import DAY, HOUR, MARKER, MINUTE, from_int64, int64, now, windowed_key
from harness.kafka import Kafka, Record, Settings
from harness.programs import App, Apps, Process
from harness.waiting import wait_until

MAY_2015 = 1431856800000


class Table:
    """The probe's key-value store "entries", and its changelog."""

    def __init__(self, apps: Apps) -> None:
        self.app = apps.probe("table")
        self.changelog = self.app.changelog("entries")
        self._kafka = apps.kafka
        self._kafka.create(self.changelog, settings={"cleanup.policy": "compact"})
        self._kafka.commit(self.app.id, "in", 0, "")

    def log(self, *entries: tuple[str, int | None]) -> None:
        self._kafka.write(self.changelog, changes(*entries))

    def check(self, expected: dict[str, int | None], settings: Settings | None = None) -> Process:
        """Runs the program, and asks it for these keys."""
        answered = len(self._kafka.read("out"))
        self._kafka.write("in", [Record(key.encode(), b"get") for key in expected])
        run = self.app.run(settings)
        answers = self._kafka.pairs("out")[answered:]
        assert answers == [(record.key, record.value) for record in changes(*expected.items())]
        return run


def changes(*entries: tuple[str, int | None]) -> list[Record]:
    return [Record(key.encode(), None if n is None else int64(n)) for key, n in entries]


@pytest.fixture
def table(apps: Apps) -> Table:
    return Table(apps)


def test_a_new_changelog_restores_nothing(table: Table) -> None:
    table.check({"a": None})


def test_a_changelog_may_end_in_transaction_markers(kafka: Kafka, table: Table) -> None:
    kafka.write_transaction(table.changelog, changes(("a", 1), ("b", 2)), commit=True)
    assert table.check({"a": 1, "b": 2}).said("restored entries", 3)
    kafka.write_transaction(table.changelog, changes(("a", 9), ("c", 9)), commit=False)
    table.check({"a": 1, "b": 2, "c": None})


def test_an_emptied_changelog_restores_nothing(kafka: Kafka, table: Table) -> None:
    table.log(("a", 1), ("b", 2))
    kafka.trim(table.changelog, 2)
    table.check({"a": None})


def test_a_changelog_may_have_gaps_from_compaction(kafka: Kafka, table: Table) -> None:
    kafka.configure(table.changelog, "segment.ms", "1")
    kafka.configure(table.changelog, "min.cleanable.dirty.ratio", "0.0")
    table.log(("first", 1), *(("often", number) for number in range(100)))
    table.log(("last", 2))
    wait_until(lambda: len(kafka.read(table.changelog)) == 3, "compaction")
    table.check({"first": 1, "often": 99, "last": 2})


def test_a_store_that_is_in_sync_is_not_read_again(kafka: Kafka, table: Table) -> None:
    kafka.write("in", [Record(b"a", b"1"), Record(b"b", b"2")])
    table.app.run()
    # With the changelog's records gone, only the local copy can know the answers.
    kafka.trim(table.changelog, kafka.ends(table.changelog)[0])
    assert kafka.read(table.changelog) == []
    table.check({"a": 1, "b": 2})


def test_the_last_change_of_a_key_wins_and_tombstones_are_not_decoded(table: Table) -> None:
    table.log(("back", 1), ("back", None), ("back", 3), ("gone", 1), ("gone", None), ("no", None))
    table.check({"back": 3, "gone": None, "no": None})


def test_empty_and_long_keys_survive_a_lost_disk(kafka: Kafka, table: Table) -> None:
    entries: dict[str, int | None] = {"": 1, "k" * 10_000: 2, "k" * 10_000 + "z": 3}
    kafka.write("in", [Record(key.encode(), str(n).encode()) for key, n in entries.items()])
    table.app.run()
    table.app.lose_state()
    table.check(entries)


def test_a_restore_that_retention_overtook_starts_again_from_the_logs_start(
    kafka: Kafka, table: Table
) -> None:
    table.log(("old", 1))
    table.check({"old": 1})
    table.log(("old", None), ("trimmed", 2), ("kept", 3), ("newest", 4))
    # Another process commits all that, so the first one's files fall behind.
    kafka.write("in", [Record(b"kept", b"get")])
    replace(table.app, state_dir=table.app.state_dir / "other").run()
    kafka.trim(table.changelog, 3)
    run = table.check({"old": None, "kept": 3, "newest": 4}, {"auto.offset.reset": "latest"})
    assert run.said("warning", "entries")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_stalled_restore_says_where_it_is_and_can_be_interrupted(
    kafka: Kafka, table: Table, number: signal.Signals
) -> None:
    entries: list[tuple[str, int | None]] = [(f"key-{n}", n) for n in range(1500)]
    table.log(*entries[:700])
    # Readers of committed data cannot pass an open transaction.
    with kafka.transaction(table.changelog, changes(("aborted", 1)), commit=False):
        table.log(*entries[700:])
        process = table.app.launch()
        process.wait_to_say("entries", 700, 1501)
        assert not process.said("state: running")
        process.stop(number)
    table.check({**dict(entries), "aborted": None})


def count_at(app: App, *times: int) -> None:
    app.kafka.write("in", [Record(b"k", MARKER, time) for time in times])


def test_old_windows_outlive_the_brokers_retention_and_a_lost_disk(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("windows")
    count_at(app, MAY_2015, MAY_2015 + 1)
    app.run()

    # A topic with Kafka Streams' settings shows when retention has passed. One that is written
    # after the first has gone shows that the pass was a whole one.
    javas = {"cleanup.policy": "compact,delete", "retention.ms": str(DAY)}
    kafka.create("canary", settings=javas)
    for _ in range(2):
        kafka.write("canary", [Record(b"k", MARKER, MAY_2015)])
        wait_until(lambda: kafka.starts("canary") == kafka.ends("canary"), "retention")

    app.lose_state()
    count_at(app, MAY_2015 + 2)
    app.run()
    assert kafka.latest("out") == {windowed_key(b"k", MAY_2015): int64(3)}


def test_only_expired_windows_are_trimmed_from_the_changelog(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("windows")
    live = MAY_2015 + HOUR
    changelog = app.changelog("minutes")
    process = app.start({"repartition.purge.interval.ms": "100"})
    for time in (MAY_2015, live, live + 5 * MINUTE):
        count_at(app, time)
        app.wait_for_commit(process, "in")
    process.wait_until(lambda: kafka.starts(changelog) != [0], "trimming")
    process.stop()
    assert [record.time for record in kafka.read(changelog)] == [live, live + 5 * MINUTE]

    app.lose_state()
    count_at(app, live, MAY_2015)
    assert app.run().said("expired window", 1)
    counts = {key: from_int64(value) for key, value in kafka.latest("out").items()}
    assert counts[windowed_key(b"k", live)] == 2
    assert counts[windowed_key(b"k", MAY_2015)] == 1


def test_windows_are_not_logged_where_retention_would_delete_them_at_once(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.probe("windows")
    changelog = app.changelog("minutes")
    kafka.create(changelog, settings={"cleanup.policy": "compact,delete", "retention.ms": str(DAY)})
    count_at(app, now() - 2 * DAY, now() - 2 * DAY + MINUTE)
    assert app.run(status=1).said("error", changelog, "retention")
    assert kafka.settings_of(changelog)["retention.ms"] == str(DAY)
