"""The SQL sink on SQLite and on a real PostgreSQL."""

import json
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
from psycopg.conninfo import make_conninfo

from ecosystem.servers import Postgres
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.kafka import Kafka, Record, Settings
from harness.programs import App, Apps, Process
from harness.relay import COMMITS, Relay
from harness.waiting import wait_until

SKIP = {"processing.exception.handler": "skip", "production.exception.handler": "skip"}
LETTERS = {
    "production.exception.handler": "dead_letter",
    "errors.dead.letter.queue.topic.name": "dead",
}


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

    def create(self, name: str = "TEXT", value: str = "TEXT", more: str = "") -> None:
        """The probe's table, with these types."""
        self.run(
            f'CREATE TABLE "order" (name {name}, "the ""value""" {value}, size BIGINT, '
            f"half FLOAT8, odd BOOLEAN, raw BYTEA, at TIMESTAMPTZ {more})"
        )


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


def probe(apps: Apps, database: Database, mode: str = "append", *options: str) -> App:
    return apps.app("sql-probe", "--database", database.uri, "--mode", mode, *options)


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


def test_a_reshard_writes_nothing_again_that_only_the_database_had_committed(
    kafka: Kafka, apps: Apps, postgres: Database
) -> None:
    kafka.grow("in", 4)
    app = probe(apps, postgres)
    process = app.start(EXACTLY_ONCE)
    hold(process, kafka, "after", numbered(0, 300))
    process.stop(signal.SIGKILL)
    assert len(postgres.pairs()) > sum(app.committed("in"))
    kafka.grow("in", 7)
    feed(kafka, numbered(300, 600))
    app.launch("--reshard", settings=EXACTLY_ONCE).wait_for_exit()
    assert postgres.pairs() == numbered(0, 600)
    feed(kafka, numbered(600, 900))
    app.run(EXACTLY_ONCE)
    assert postgres.pairs() == numbered(0, 900)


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


def test_appends_need_an_offset_which_a_repartition_gives(
    kafka: Kafka, apps: Apps, postgres: Database
) -> None:
    pairs = feed(kafka, [("a", "1")])
    skip = {"processing.exception.handler": "skip"}
    assert probe(apps, postgres, "deferred").run(skip, status=1).said("needs a key", "punctuator")
    probe(apps, postgres, "repartition").run(AT_LEAST_ONCE)
    assert postgres.pairs() == pairs


@pytest.mark.parametrize("then", ["--until-end", "--reshard"])
def test_an_append_that_is_killed_within_a_pack_loses_and_doubles_nothing(
    kafka: Kafka, apps: Apps, postgres: Database, then: str
) -> None:
    app = probe(apps, postgres, "repartition")
    process = app.start({"commit.interval.ms": "1000"})
    pairs = [*numbered(0, 200), ("00200", "commit"), *numbered(201, 500)]
    hold(process, kafka, "after", pairs)
    assert postgres.pairs() == pairs[:201]
    process.stop(signal.SIGKILL)
    if then == "--reshard":
        kafka.grow("in", 3)
    app.launch(then).wait_for_exit()
    assert postgres.pairs() == pairs


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_many_rows_at_once_keep_their_values_and_their_order(
    kafka: Kafka, apps: Apps, postgres: Database, mode: str
) -> None:
    postgres.create("VARCHAR(9) PRIMARY KEY" if mode == "upsert" else "TEXT")
    values = ["a\tb\\N\r\n\\.\n", "\\N", "é'\"", "erase" if mode == "upsert" else "v"]
    pairs = feed(kafka, [(f"k{n * n % 37}", values[n * n % 11 % 4]) for n in range(400)])
    probe(apps, postgres, mode).run()
    kept = pairs if mode == "append" else [p for p in dict(pairs).items() if p[1] != "erase"]
    assert postgres.pairs() == sorted(kept)
    raw = postgres.run('SELECT "the ""value""", raw FROM "order"')
    assert all(text.encode() == data for text, data in raw)


def test_a_trigger_sees_every_update_of_a_key(kafka: Kafka, apps: Apps, postgres: Database) -> None:
    postgres.create("TEXT PRIMARY KEY")
    postgres.run(
        "DROP SEQUENCE IF EXISTS updates; CREATE SEQUENCE updates; "
        "CREATE OR REPLACE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN PERFORM nextval('updates'); RETURN NEW; END$$; "
        'CREATE TRIGGER notes AFTER UPDATE ON "order" FOR EACH ROW EXECUTE FUNCTION note()'
    )
    feed(kafka, [("a", str(number)) for number in range(300)])
    probe(apps, postgres, "upsert").run()
    assert postgres.run("SELECT last_value FROM updates") == [(299,)]


def test_lasting_faults_fail_at_once_and_show_no_password(
    kafka: Kafka, apps: Apps, postgres: Database
) -> None:
    feed(kafka, [("a", "nul\0byte")])
    assert probe(apps, postgres).run(status=1).said("not text", "offset 0")
    for uri, fact in [("wrong-secret", "authentication"), ("wrong-secret%zz", "parsed")]:
        process = probe(apps, Database(postgres.uri.replace(Postgres.PASSWORD, uri))).run(status=1)
        assert process.said("error", fact)
        assert not process.said("wrong-secret")


def feed_large(kafka: Kafka) -> None:
    """For 60 rows of 200 KB, of which 21 make 4 MiB, between records that fail."""
    values = ["x" * 100_000, "spoiled"] * 60
    feed(kafka, [(f"{number:03}", value) for number, value in enumerate(values)])


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_rows_do_not_pile_up_behind_a_commit(
    kafka: Kafka, apps: Apps, relay: Relay, postgres: Database, mode: str
) -> None:
    app = probe(apps, postgres, mode)
    process = app.start({**SKIP, **relay.settings})
    feed(kafka, [("first", "v")])
    app.wait_for_commit(process, "in")
    with relay.losing(*COMMITS) as loss:
        feed(kafka, [("second", "v")])
        process.wait_until(lambda: loss.count, "a commit")
        feed_large(kafka)
        count = 'SELECT count(*) FROM "order"'
        process.wait_until(lambda: postgres.run(count)[0][0] >= 40, "rows")
        assert app.committed("in") == [1]
        assert not process.said("going back")
        process.stop(signal.SIGKILL)
    app.run(SKIP)
    sizes = postgres.run('SELECT size, count(*) FROM "order" GROUP BY size')
    assert dict(sizes) == {1: 2, 100_000: 60}


def test_nothing_is_appended_before_the_first_commit(
    kafka: Kafka, apps: Apps, relay: Relay, postgres: Database
) -> None:
    app = probe(apps, postgres)
    feed_large(kafka)
    with relay.losing(*COMMITS) as loss:
        process = app.start({**SKIP, **relay.settings})
        process.wait_until(lambda: loss.count > 20, "many tries at a commit")
        process.stop(signal.SIGKILL)
    assert postgres.pairs() == []
    app.run(SKIP)
    assert postgres.run('SELECT count(*) FROM "order"') == [(60,)]


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_a_commit_waits_for_the_disk(
    kafka: Kafka, apps: Apps, postgres: Database, given: str, used: str
) -> None:
    postgres.create(more=", level TEXT DEFAULT current_setting('synchronous_commit')")
    feed(kafka, [("a", "1")])
    probe(apps, Database(f"{postgres.uri}?options=-csynchronous_commit%3D{given}")).run()
    assert postgres.run('SELECT level FROM "order"') == [(used,)]


@pytest.fixture
def guest(postgres: Database) -> Iterator[Database]:
    """A user with no rights, and at most four connections."""
    postgres.run(f"CREATE USER guest PASSWORD '{Postgres.PASSWORD}' CONNECTION LIMIT 4")
    yield Database(postgres.uri.replace("//weir:", "//guest:"))
    postgres.run("DROP OWNED BY guest; DROP USER guest")


def test_a_user_needs_no_right_to_create_and_is_told_which_rights_are_missing(
    kafka: Kafka, apps: Apps, postgres: Database, guest: Database
) -> None:
    app = probe(apps, guest, "upsert")
    assert app.run(SKIP, status=1).said("error", "CREATE", "weir_offsets")
    probe(apps, postgres, "upsert").run()
    feed(kafka, [("a", "1"), ("b", "2"), ("a", "erase")])
    for rights, table in [
        ("SELECT, INSERT, UPDATE", "weir_offsets"),
        ("SELECT, INSERT", "order"),
        ("UPDATE", "order"),
        ("DELETE", "order"),
    ]:
        assert app.run(SKIP, status=1).said("error", rights, table, "permission denied")
        postgres.run(f'GRANT {rights} ON "{table}" TO guest')
    assert app.run().said("told:", "setup", "used as it is")
    assert postgres.pairs() == [("b", "2")]


def test_many_tasks_share_a_few_connections(
    kafka: Kafka, apps: Apps, postgres: Database, guest: Database
) -> None:
    postgres.run("GRANT CREATE ON SCHEMA public TO guest")
    kafka.grow("in", 24)
    pairs = feed(kafka, numbered(0, 500))
    process = probe(apps, guest).launch("--until-end", settings={"num.stream.threads": "12"})
    process.wait_until(lambda: process.said("told:") or postgres.pairs() == pairs, "every row")
    assert not process.said("told:")
    process.wait_for_exit()


def test_a_setup_that_changes_its_session_keeps_its_connection(
    kafka: Kafka, apps: Apps, postgres: Database
) -> None:
    postgres.create(more=", zone TEXT DEFAULT current_setting('TimeZone')")
    app = probe(apps, postgres, "append", "--setup", "SET TIME ZONE 'Asia/Tokyo'")
    kafka.grow("in", 6)
    feed(kafka, numbered(0, 100))
    app.run()
    assert postgres.run('SELECT zone, count(*) FROM "order" GROUP BY zone') == [("Asia/Tokyo", 100)]


def test_a_null_in_the_key_is_its_records_fault(
    kafka: Kafka, apps: Apps, database: Database
) -> None:
    database.create(name="TEXT UNIQUE")
    feed(kafka, [("", "1"), ("a", "2"), ("", "3"), ("", "erase")])
    app = probe(apps, database, "upsert")
    assert app.run(status=1).said("error", "'name'", "NULL", "offset 0")
    assert app.run({"processing.exception.handler": "skip"}).said("dropped 3")
    assert database.pairs() == [("a", "2")]


def test_a_keyword_string_names_postgresql_and_no_other_address_becomes_a_file(
    kafka: Kafka, apps: Apps, postgres: Database
) -> None:
    pairs = feed(kafka, [("a", "1")])
    keywords = make_conninfo(postgres.uri, application_name="probe")
    for address in [keywords, postgres.uri.replace("postgresql", "PostgreSQL")]:
        probe(apps, Database(address)).run()
    assert postgres.pairs() == pairs * 2
    for address, fact in [
        (keywords.replace(Postgres.PASSWORD, f"{Postgres.PASSWORD}x"), "authentication"),
        (keywords.replace(" ", ";"), "cannot be parsed"),
        (postgres.uri.replace("weir:", "weir:x@"), "cannot be parsed"),
        (postgres.uri.replace("postgresql", "mysql"), "'mysql://"),
        (f"jdbc:{postgres.uri}", "'jdbc:"),
        (postgres.uri.removeprefix("postgresql://"), "no scheme"),
        (f"Server=db;Password={Postgres.PASSWORD}", "other keywords"),
    ]:
        process = probe(apps, Database(address)).run(SKIP, status=1)
        assert process.said("error", fact)
        assert not process.said(Postgres.PASSWORD)
    assert (probe(apps, Database("day=1.db")).run().directory / "day=1.db").exists()


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_a_row_that_the_database_refuses_costs_that_row_alone(
    kafka: Kafka, apps: Apps, database: Database, mode: str
) -> None:
    short = "VARCHAR(3)" if database.uri.startswith("postgresql") else "TEXT"
    database.create("TEXT PRIMARY KEY", f"{short} NOT NULL", ", CHECK (size < 3)")
    kafka.create("dead")
    pairs = numbered(0, 1200)
    bad = {3: "", 4: "bad", 700: "too long", 1199: "bad"}
    feed(kafka, [(key, bad.get(offset, value)) for offset, (key, value) in enumerate(pairs)])
    app = probe(apps, database, mode)
    assert app.run(status=1).said("error", "'order' refused", "offset 3")
    assert app.run(LETTERS).said("dropped 4")
    assert database.pairs() == [pair for offset, pair in enumerate(pairs) if offset not in bad]
    assert [
        (dict(letter.headers)["__streams.errors.offset"], json.loads(letter.value or b"")["name"])
        for letter in kafka.read("dead")
    ] == [(b"%d" % offset, pairs[offset][0]) for offset in bad]


def test_a_kill_after_the_databases_commit_loses_no_dead_letter(
    kafka: Kafka, apps: Apps, database: Database
) -> None:
    database.create(name="TEXT UNIQUE")
    kafka.create("dead")
    app = probe(apps, database, "twice")
    process = app.start({**EXACTLY_ONCE, **LETTERS})
    hold(process, kafka, "after", [("a", "1")])
    process.stop(signal.SIGKILL)
    process = app.start({**EXACTLY_ONCE, **LETTERS})
    app.wait_for_commit(process, "in")
    for key in "bcd":
        feed(kafka, [(key, "1")])
        app.wait_for_commit(process, "in")
    assert database.pairs() == [(key, "1") for key in "abcd"]
    assert [json.loads(letter.value or b"")["name"] for letter in kafka.read("dead")] == [*"abcd"]
    own = database.run("SELECT topic FROM weir_offsets WHERE application <> ''")
    assert sorted(own) == [("in",), ("in 3 1",)]


def test_a_table_that_takes_no_row_is_no_records_fault(
    kafka: Kafka, apps: Apps, database: Database
) -> None:
    database.create(more=", added TEXT NOT NULL")
    feed(kafka, [("a", "1")])
    app = probe(apps, database)
    assert app.run(SKIP, status=1).said("error", "added")
    assert app.committed("in") == [0]


def test_a_new_connection_gets_the_settings_of_the_setup(
    kafka: Kafka, apps: Apps, postgres: Database
) -> None:
    postgres.create()
    postgres.run(
        "DROP SCHEMA IF EXISTS own CASCADE; CREATE SCHEMA own;"
        'CREATE TABLE own."order" (LIKE "order")'
    )
    setup = "SET search_path TO own; SET ROLE pg_monitor; RESET ROLE"
    app = probe(apps, postgres, "append", "--setup", setup)
    process = app.start()
    for count in (1, 2):
        feed(kafka, numbered(count, count + 1))
        process.wait_until(
            lambda: postgres.run('SELECT count(*) FROM own."order"') == [(count,)],  # noqa: B023
            "the row in its own schema",
        )
        postgres.run(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
    process.stop()
    assert postgres.pairs() == []


def test_sqlite_heeds_a_pragma_and_gets_times_of_one_width(
    kafka: Kafka, apps: Apps, tmp_path: Path
) -> None:
    kafka.create("in")
    database = Database(str(tmp_path / "rows.db"))
    database.create(name="TEXT REFERENCES known")
    with closing(sqlite3.connect(database.uri)) as connection:
        # The row is as 1.1.0 wrote one.
        connection.executescript(
            "CREATE TABLE known (name TEXT PRIMARY KEY); INSERT INTO known VALUES ('old'), ('new');"
            """INSERT INTO "order" (name, at) VALUES ('old', '1970-01-01T00:00:01Z')"""
        )
    feed(kafka, [("new", "v"), ("unknown", "v")])
    probe(apps, database, "append", "--setup", "PRAGMA foreign_keys=ON").run(SKIP)
    assert database.run('SELECT name, at FROM "order" ORDER BY at') == [
        ("old", "1970-01-01T00:00:01.000Z"),
        ("new", "1970-01-01T00:00:01.500Z"),
    ]


def test_a_table_that_allows_no_update_still_gets_its_rows(
    kafka: Kafka, apps: Apps, tmp_path: Path
) -> None:
    kafka.create("in")
    database = Database(str(tmp_path / "rows.db"))
    database.create()
    with closing(sqlite3.connect(database.uri)) as connection:
        connection.executescript(
            """INSERT INTO "order" (name, at) VALUES ('old', '1970-01-01T00:00:01Z');
            CREATE TRIGGER fixed BEFORE UPDATE ON "order" BEGIN SELECT RAISE(ABORT, 'no'); END"""
        )
    feed(kafka, [("new", "v")])
    assert probe(apps, database).run().said("earlier times", "keep their form")
    assert database.run('SELECT count(*) FROM "order"') == [(2,)]
