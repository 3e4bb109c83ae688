"""weir status, reset and state."""

import shutil
from dataclasses import replace

import pytest

from harness.endpoint import Endpoint
from harness.fleet import EXACTLY_ONCE, Fleet, assignments
from harness.formats import MARKER, MINUTE, from_int64, int64, now
from harness.kafka import Kafka, Record
from harness.programs import App, Apps, Argument, Process, Programs
from harness.waiting import wait_until
from kafka_broker import HOST, free_port


def weir(app: App, *arguments: Argument, status: int = 0) -> Process:
    common = ["-b", app.kafka.address, "--application-id", app.id]
    return app.programs.run("weir", *arguments, *common, status=status)


def test_status_shows_processes_tasks_and_lag(kafka: Kafka, fleet: Fleet) -> None:
    endpoint = Endpoint()
    first, second = fleet.start("a", endpoint.settings), fleet.start("b")
    wait_until(lambda: all(len(assignments(p)[-1][0]) == 2 for p in (first, second)), "a balance")
    shown = weir(fleet.app, "status").stdout
    active, standby = (" ".join(sorted(tasks)) for tasks in assignments(first)[-1])
    assert "processes: 2" in shown
    assert f"endpoint: {endpoint.address}\n    active: {active}\n    standby: {standby}\n" in shown
    first.stop()
    second.stop()
    fleet.feed(3)
    shown = weir(fleet.app, "status").stdout
    assert "processes: 0" in shown
    assert "total lag: 12" in shown


def test_after_a_reset_a_second_run_gives_the_first_runs_results(kafka: Kafka, apps: Apps) -> None:
    fleet = Fleet(apps, topology="regroup", partitions=3)
    app = fleet.app
    neighbour = replace(app, id=f"{app.id}-eu")
    fleet.feed(20)
    fleet.feed(10)
    neighbour.run()
    kafka.delete("out")
    kafka.create("out", partitions=3)

    process = app.start(EXACTLY_ONCE)
    process.wait_until(lambda: kafka.read("out"), "output")
    fleet.check_exact()
    assert weir(app, "reset", "--execute", status=1).said("still running")
    process.stop()
    topics = kafka.topics()
    planned = weir(app, "reset").stdout
    assert f"delete {app.changelog('counts')}" in planned
    assert "move in[0] from 30 to offset 0" in planned
    assert (kafka.topics(), app.committed("in")) == (topics, [30] * 3)

    weir(app, "reset", "--execute")
    gone = {
        app.changelog("counts"),
        app.repartition("keys"),
        fleet.coordination,
        f"{app.id}-heartbeats",
    }
    assert topics.keys() - kafka.topics().keys() == gone
    kafka.delete("out")
    kafka.create("out", partitions=3)
    assert app.run(EXACTLY_ONCE).said("rebuilding store counts")
    fleet.check_exact()


def test_a_reset_tells_its_own_topics_from_those_of_a_longer_id(kafka: Kafka, apps: Apps) -> None:
    fleet = Fleet(apps, topology="regroup", partitions=1)
    app = fleet.app
    fleet.feed()
    app.run()
    # The names of the application's own topics fit these ids too.
    for name in ("counts", "keys"):
        replace(app, id=f"{app.id}-{name}").run()
    topics = kafka.topics()

    shown = weir(app, "reset", "--execute").stdout
    gone = {
        app.changelog("counts"),
        app.repartition("keys"),
        fleet.coordination,
        f"{app.id}-heartbeats",
    }
    assert topics.keys() - kafka.topics().keys() == gone
    assert f"keep {app.changelog('keys-counts')}, which may belong to '{app.id}-keys'" in shown
    assert "delete it before a start" in shown


@pytest.mark.parametrize(("place", "counted"), [("end", []), ("middle", [1, 2]), ("future", [])])
def test_a_reset_can_go_to_the_end_or_to_a_time(
    kafka: Kafka, apps: Apps, place: str, counted: list[int]
) -> None:
    app = apps.probe("count")
    start = now() - 10 * MINUTE
    kafka.write("in", [Record(b"a", MARKER, time=start + n * MINUTE) for n in range(5)])
    app.run()
    times = {"middle": start + 3 * MINUTE, "future": now()}
    weir(app, "reset", "--to", str(times.get(place, place)), "--execute")
    app.run()
    assert [from_int64(value) for _, value in kafka.pairs("out")[5:]] == counted


def test_state_lists_and_prints_the_stores_of_a_live_process(kafka: Kafka, fleet: Fleet) -> None:
    app = fleet.app
    process = app.start()
    minute = now() // MINUTE * MINUTE
    keys = [b"a", b"a", b"line\nbreak", b"x" * 600]
    kafka.write("in", [Record(key, MARKER, time=minute, partition=1) for key in keys])

    def state(*arguments: str, status: int = 0) -> Process:
        return weir(app, "state", "--state-dir", app.state_dir, *arguments, status=status)

    expected = f"a\t2\nline\\nbreak\t1\n{'x' * 600}\t1\n"
    wait_until(lambda: state("counts", "--value-format", "int64").stdout == expected, "the counts")
    assert ["0_1", "counts", "key-value", "3"] in [
        line.split()[:4] for line in state().stdout.splitlines()
    ]
    assert state("minutes", "--task", "0_1", "--value-format", "hex").stdout.startswith(
        f"a@{minute}\t{2:016x}\n"
    )
    assert state("cuonts", status=1).said("no store", "cuonts")
    process.stop()

    home = app.state_dir / app.id
    shutil.copytree(home / "0_1", home / "0_1.damaged")
    assert state("counts", "--value-format", "int64").stdout == expected
    assert state("counts", "--value-format", "int64", "--task", "0_1.damaged").stdout == expected


def test_state_prints_values_without_the_headers_that_are_kept_with_them(apps: Apps) -> None:
    app = apps.source_probe("headers", "in", "rows")
    apps.kafka.write("rows", [Record(b"k", b"row", headers=[("trace", b"7")])])
    app.run()
    assert weir(app, "state", "rows", "--state-dir", app.state_dir).stdout == "k\trow\n"


def test_history_gives_an_upgraded_value_with_its_version(kafka: Kafka, apps: Apps) -> None:
    app = apps.app("probe")
    kafka.create(app.changelog("sums"))
    mark = b"\xf7weir-v\2"
    kafka.write(app.changelog("sums"), [Record(b"k", int64(4)), Record(b"k", mark + int64(5))])

    def values(form: str) -> list[str]:
        rows = weir(app, "history", "sums", "k", "--value-format", form).stdout.splitlines()
        return [row.split("\t")[-1] for row in rows]

    assert values("int64") == ["4", "v2:5"]
    assert values("hex") == [int64(4).hex(), (mark + int64(5)).hex()]


def test_mistakes_are_named(apps: Apps, programs: Programs) -> None:
    app = apps.app("probe")
    assert weir(app, "status", status=1).said("no application", app.id)
    assert weir(app, "reset", status=1).said("no application", app.id)
    assert weir(app, "reset", "--to", "yesterday", status=2).said("--to", "yesterday")
    assert programs.run("weir", "status", status=2).said("application.id")
    assert "reset" in programs.run("weir", "--help").stdout
    nobody = ["-b", f"{HOST}:{free_port()}", "--application-id", "a", "-Xstartup.timeout.ms=500"]
    assert programs.run("weir", "status", *nobody, status=1).said("cannot reach")


def test_history_prints_one_keys_committed_changes_in_any_kind_of_store(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.word_count()
    for line in (b"one other", b"one ones"):
        kafka.write("lines", [Record(None, line, 1_700_000_000_000)])
        app.run(EXACTLY_ONCE)
    rows = weir(app, "history", "counts", "one", "--value-format", "int64").stdout.splitlines()
    assert [row.split("\t")[2:] for row in rows] == [
        ["2023-11-14T22:13:20Z", "one", n] for n in "12"
    ]

    topic = app.changelog("windows")
    kafka.create(topic)
    window, session = (7).to_bytes(8) + bytes(4), (9).to_bytes(8) + (8).to_bytes(8)
    kafka.write_transaction(topic, [Record(b"k" + window, b"aborted")], commit=False)
    changes = [
        (window, b"a\nb"),
        (b"12345678", b"longer key"),
        (b"keys" + window, b"too"),
        (session, None),
    ]
    kafka.write(topic, [Record(b"k" + suffix, value) for suffix, value in changes])
    rows = weir(app, "history", "windows", "k").stdout.splitlines()
    assert [row.split("\t")[3:] for row in rows] == [["k@7", "a\\nb"], ["k@8/9", "null"]]
    assert weir(app, "history", "counts", "none", status=1).said("no record of 'none'")
    assert weir(app, "history", "conts", "one", status=1).said("conts", "[counts, windows]")
