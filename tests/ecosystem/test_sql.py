"""The SQL sink on SQLite and on a real PostgreSQL."""

import signal
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psycopg
import pytest

from ecosystem.servers import Postgres
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.kafka import Kafka, Record, Settings
from harness.programs import App, Apps, Process
from harness.waiting import wait_until


@dataclass
class Database:
    uri: str

    def run(self, statement: str) -> list[Any]:
        if not self.uri.startswith("postgresql"):
            with closing(sqlite3.connect(self.uri)) as connection:
                return connection.execute(statement).fetchall()
        with psycopg.connect(self.uri) as remote:
            cursor = remote.execute(statement.encode())
            return cursor.fetchall() if cursor.description else []

    def pairs(self) -> list[tuple[str, str]]:
        with suppress(sqlite3.OperationalError, psycopg.errors.UndefinedTable):
            return sorted(self.run('SELECT name, "the ""value""" FROM "order"'))
        return []


@pytest.fixture(scope="module")
def server() -> Iterator[Postgres]:
    with closing(Postgres()) as running:
        yield running


@pytest.fixture
def postgres(server: Postgres, kafka: Kafka) -> Database:
    kafka.create("in")
    database = Database(server.uri)
    database.run('DROP TABLE IF EXISTS "order", weir_offsets')
    return database


@pytest.fixture(params=["sqlite", "postgres"])
def database(request: pytest.FixtureRequest, postgres: Database, tmp_path: Path) -> Database:
    return postgres if request.param == "postgres" else Database(str(tmp_path / "rows.db"))


def probe(apps: Apps, database: Database, mode: str = "append") -> App:
    return apps.app("sql-probe", "--database", database.uri, "--mode", mode)


def feed(kafka: Kafka, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    kafka.write("in", [Record(key.encode(), value.encode()) for key, value in pairs])
    return pairs


def numbered(start: int, end: int) -> list[tuple[str, str]]:
    return [(f"{number:05}", "v") for number in range(start, end)]


def hold(process: Process, kafka: Kafka, when: str, pairs: list[tuple[str, str]]) -> Path:
    switch = process.directory / f"hold-{when}"
    switch.touch()
    feed(kafka, pairs)
    process.wait_until(lambda: "holding" in process.stdout, "a commit that is held")
    return switch


def test_values_stay_values(kafka: Kafka, apps: Apps, database: Database) -> None:
    text = '\'); DROP TABLE "order"; -- $1 é'
    feed(kafka, [("a", text), ("b", "")])
    probe(apps, database).run()
    first, second = database.run('SELECT * FROM "order" ORDER BY name')
    size = len(text.encode())
    assert first[:6] == ("a", text, size, size / 2, size % 2 == 1, text.encode())
    assert first[6] in ("1970-01-01T00:00:01.500Z", datetime.fromtimestamp(1.5, UTC))
    assert second[:6] == ("b", None, 0, 0, False, b"")


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_kill_beside_the_databases_commit_loses_and_doubles_nothing(
    kafka: Kafka, apps: Apps, database: Database, when: str
) -> None:
    app = probe(apps, database, "twice")
    process = app.start(EXACTLY_ONCE)
    hold(process, kafka, when, numbered(0, 700))
    assert bool(database.pairs()) == (when == "after")
    process.stop(signal.SIGKILL)
    assert app.committed("in") == [0]
    feed(kafka, numbered(700, 1500))
    app.run(EXACTLY_ONCE)
    assert database.pairs() == sorted(numbered(0, 1500) * 2)


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_a_zombie_writes_nothing_over_its_successor(
    kafka: Kafka, apps: Apps, postgres: Database, mode: str, guarantee: Settings
) -> None:
    app = probe(apps, postgres, mode)
    zombie = app.start(guarantee)
    switch = hold(zombie, kafka, "before", [("a", "old")])
    zombie.send(signal.SIGSTOP)
    feed(kafka, [("a", "young")])
    successor = replace(app, state_dir=app.state_dir / "other").start(guarantee)
    app.wait_for_commit(successor, "in")
    switch.unlink()
    zombie.send(signal.SIGCONT)
    zombie.wait_to_say("going back to the last commit")
    successor.stop()
    feed(kafka, [("b", "last")])
    app.wait_for_commit(zombie, "in")
    assert postgres.pairs() == [("a", "old")] * (mode == "append") + [("a", "young"), ("b", "last")]


def test_an_outage_is_waited_out(
    kafka: Kafka, apps: Apps, server: Postgres, postgres: Database
) -> None:
    app = probe(apps, postgres)
    process = app.start({"processing.exception.handler": "skip"})
    feed(kafka, numbered(0, 100))
    app.wait_for_commit(process, "in")
    server.crash()
    try:
        feed(kafka, numbered(100, 200))
        process.wait_to_say("told:", "PostgreSQL", "trying again")
        assert app.committed("in") == [100]
    finally:
        server.start()
    wait_until(lambda: postgres.pairs() == numbered(0, 200), "every row once")
    assert not process.said(Postgres.PASSWORD)


def test_a_run_after_a_reset_is_not_swallowed(kafka: Kafka, apps: Apps, database: Database) -> None:
    app = probe(apps, database)
    pairs = feed(kafka, numbered(0, 5))
    app.run()
    apps.programs.run("weir", "reset", "--execute", "-b", kafka.address, "--application-id", app.id)
    app.run()
    assert database.pairs() == sorted(pairs * 2)


def test_upserts_replace_and_erase_and_a_skipped_record_leaves_no_row(
    kafka: Kafka, apps: Apps, database: Database
) -> None:
    feed(
        kafka,
        [
            ("a", "1"),
            ("b", "1"),
            ("a", "2"),
            ("a", "spoiled"),
            ("b", "erase"),
            ("c", "3"),
            ("d", "spoiled"),
        ],
    )
    probe(apps, database, "upsert").run({"processing.exception.handler": "skip"})
    assert database.pairs() == [("a", "2"), ("c", "3")]


def test_appends_without_a_stable_offset_are_refused(
    kafka: Kafka, apps: Apps, postgres: Database
) -> None:
    pairs = feed(kafka, [("a", "1")])
    skip = {"processing.exception.handler": "skip"}
    assert probe(apps, postgres, "deferred").run(skip, status=1).said("needs a key", "punctuator")
    assert (
        probe(apps, postgres, "repartition").run(skip, status=1).said("needs a key", "repartition")
    )
    probe(apps, postgres, "repartition").run(EXACTLY_ONCE)
    assert postgres.pairs() == pairs


def test_lasting_faults_fail_at_once_and_show_no_password(
    kafka: Kafka, apps: Apps, postgres: Database
) -> None:
    feed(kafka, [("a", "nul\0byte")])
    assert probe(apps, postgres).run(status=1).said("not text", "offset 0")
    for uri, fact in [("wrong-secret", "authentication"), ("wrong-secret%zz", "parsed")]:
        process = probe(apps, Database(postgres.uri.replace(Postgres.PASSWORD, uri))).run(status=1)
        assert process.said("error", fact)
        assert not process.said("wrong-secret")
