"""A restore gives the result of a run that nothing has disturbed, or is refused."""

import itertools
import re
import shutil
import signal
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from backups.jobs import (
    BY_KEY,
    another,
    as_build,
    exported,
    imported,
    job,
    pay,
    probe,
    snapshot_of,
    values_in,
)
from harness.formats import now
from harness.kafka import Kafka, Record
from harness.programs import App, Apps, Programs
from kafka_broker import Cluster

NAMES = [Record(b"%d" % number, b"name%d" % number) for number in range(3)]
FIXTURE = Path(__file__).with_name("snapshot-1")


def totals_of(count: int) -> dict[str, int]:
    return {f"bank-{bank}": sum(range(bank, count, 5)) for bank in range(5)}


def check_ledger(app: App, count: int) -> None:
    job(app, "--input-complete")
    totals = totals_of(count)
    assert values_in(app, "totals") == {bank: str(total) for bank, total in totals.items()}
    assert sorted(map(int, values_in(app, "done").values())) == list(range(count))
    assert values_in(app, "open") == {}
    assert app.kafka.latest("out") == {
        bank.encode(): b"name%d %d" % (total % 3, total) for bank, total in totals.items()
    }


def snapshot_under_load(apps: Apps) -> tuple[App, Path, int]:
    app, kafka = probe(apps, "ledger"), apps.kafka
    kafka.write("names", NAMES)
    quick = {"repartition.purge.interval.ms": "100", "topic.segment.ms": "200"}
    running = [replace(app, state_dir=app.state_dir / name).start(quick) for name in "abc"]
    numbers, rounds, began = itertools.count(), itertools.count(), now()

    def some() -> list[Record]:
        # The ledger's service is slower than the first rounds, and its backlog must have an end.
        ids = itertools.islice(numbers, 20 if next(rounds) < 100 else 2)
        return [Record(b"%d" % (each % 11), b"%d" % each, began + each) for each in ids]

    with kafka.traffic("in", some):
        running[0].wait_until(lambda: len(kafka.read("out")) > 200, "results")
        taking = job(app, "--snapshot", apps.programs.directory / "snapshot")
        before = len(kafka.read("out"))
        running[0].wait_until(lambda: len(kafka.read("out")) > before + 100, "further results")
    for process in running:
        process.stop()
    assert int(re.findall(r"has (\d+) entries", taking.stderr)[0]) > 500
    return app, apps.programs.directory / "snapshot", next(numbers)


def test_a_snapshot_under_load_restores_exactly_here_and_under_another_id(apps: Apps) -> None:
    app, folder, count = snapshot_under_load(apps)
    app = replace(app, state_dir=app.state_dir / "a")
    assert job(app, "--restore", folder, status=1).said("has state already", "--replace-state")
    job(app, "--restore", folder, "--replace-state")
    check_ledger(app, count)

    twin = another(app)
    apps.kafka.delete("out")
    apps.kafka.create("out")
    job(twin, "--restore", folder)
    check_ledger(twin, count)


def test_a_snapshot_restores_on_another_cluster_with_its_offsets_given(
    apps: Apps, tmp_path: Path
) -> None:
    app, folder, count = snapshot_under_load(apps)
    with Cluster(tmp_path / "second") as cluster, closing(Kafka(cluster.address)) as second:
        second.create("in", "names", "out", partitions=3)
        for topic in ("in", "names"):
            second.write(topic, apps.kafka.read(topic))
        moved = replace(app, kafka=second, state_dir=tmp_path / "moved")
        assert job(moved, "--restore", folder, status=1).said("mean nothing", "--start-inputs-at")
        assert set(second.topics()) == {"in", "names", "out"}
        job(moved, "--restore", folder, "--start-inputs-at", "snapshot")
        check_ledger(moved, count)


def test_a_snapshot_under_load_restores_to_more_partitions(apps: Apps) -> None:
    app, folder, count = snapshot_under_load(apps)
    for topic in ("in", "names"):
        apps.kafka.grow(topic, 5)
    twin = another(app)
    job(twin, "--restore", folder)
    check_ledger(twin, count)


def balances(apps: Apps) -> tuple[App, Path]:
    app = probe(apps, "balances")
    pay(apps.kafka, ann=1, bob=2, cy=3)
    app.run()
    return app, snapshot_of(app)


@pytest.mark.parametrize(
    ("where", "ann"), [("start", "112"), ("end", "1"), ("0:2", "101"), ("time", "111")]
)
def test_another_topic_starts_where_it_is_told(apps: Apps, where: str, ann: str) -> None:
    app, kafka, time = probe(apps, "balances", partitions=1), apps.kafka, now()
    pay(kafka, ann=1)
    app.run()
    folder = snapshot_of(app)
    kafka.delete("in")
    kafka.create("in")
    kafka.write("in", [Record(b"ann", b"%d" % 10**n, time + n) for n in range(3)])
    choice = f"in={time + 1 if where == 'time' else where}"
    job(app, "--restore", folder, "--replace-state", "--start-inputs-at", choice)
    app.run()
    assert values_in(app, "balances") == {"ann": ann}


def test_a_restore_refuses_what_would_lose_data(apps: Apps) -> None:
    app, folder = balances(apps)
    kafka, fresh, topics = apps.kafka, another(app), apps.kafka.topics()
    renamed = as_build(fresh, "renamed")
    assert job(renamed, "--restore", folder, status=1).said("'balances' holds data", "retire")
    assert job(as_build(app, "renamed"), "--snapshot", folder.with_name("x"), status=1).said(
        "'balances' holds data"
    )
    assert job(app, "--snapshot", folder, status=1).said("holds a snapshot already")
    assert job(fresh, "--snapshot", folder.with_name("x"), status=1).said("no application")
    assert job(fresh, "--restore", folder, "--start-inputs-at", "0:0", status=1).said(
        "each of the 3"
    )
    running = app.start()
    assert job(app, "--restore", folder, "--replace-state", status=1).said("while the application")
    running.stop()

    pay(kafka, ann=5)
    partition = next(record.partition for record in kafka.read("in") if record.value == b"5") or 0
    kafka.trim("in", kafka.ends("in")[partition], partition)
    assert job(fresh, "--restore", folder, status=1).said("deleted before they were processed")
    kafka.delete("in")
    kafka.create("in", partitions=2)
    assert job(fresh, "--restore", folder, status=1).said("cannot move to fewer")
    assert kafka.topics().keys() == topics.keys()


def test_a_restore_leaves_the_topic_of_a_global_store_alone(apps: Apps) -> None:
    app = probe(apps, "kinds")
    apps.kafka.write("names", NAMES)
    imported(app, "headers", "k\t5\t7\theader=a=b\n", BY_KEY)
    app.run()
    folder, twin = snapshot_of(app), another(app)
    job(twin, "--restore", folder)
    assert job(twin, "--restore", folder, "--start-inputs-at", "end", status=1).said("has state")
    job(app, "--restore", folder, "--replace-state")
    assert len(apps.kafka.read("names")) == len(NAMES)
    assert exported(twin, "headers") == ["k\t5\t7\theader=a=b"]


def test_a_missing_or_changed_file_is_refused_before_anything_is_written(apps: Apps) -> None:
    app, folder = balances(apps)
    files = sorted(folder.iterdir())
    assert len(files) >= 3
    assert {path.stat().st_mode & 0o077 for path in [folder, *files]} == {0}
    ends = apps.kafka.ends(app.changelog("balances")), apps.kafka.ends(f"{app.id}-manifest")
    for file in files:
        whole = file.read_bytes()
        middle = len(whole) // 2
        changed = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
        for damaged in (None, whole[:-1], changed, b"\x7f" + whole[1:]):
            file.unlink() if damaged is None else file.write_bytes(damaged)
            assert job(app, "--restore", folder, "--replace-state", status=1).said(str(file))
        file.write_bytes(whole)
    assert ends == (
        apps.kafka.ends(app.changelog("balances")),
        apps.kafka.ends(f"{app.id}-manifest"),
    )


def test_jobs_that_are_killed_finish_when_they_are_run_again(apps: Apps, tmp_path: Path) -> None:
    app, kafka, count = probe(apps, "balances"), apps.kafka, 400_000
    dump = tmp_path / "dump.tsv"
    dump.write_text("".join(f"account-{number}\t{number}\n" for number in range(count)))
    folder = tmp_path / "snapshot"

    def kill_while_writing(target: App, *arguments: str | Path) -> None:
        process = target.launch(*arguments)
        topic = target.changelog("balances")
        process.wait_until(
            lambda: topic in kafka.topics() and kafka.has_leaders(topic) and any(kafka.ends(topic)),
            "records",
        )
        process.stop(signal.SIGKILL)
        assert target.run(status=1).said(str(arguments[0]), "Run it again")
        assert imported(target, "balances", "a\t1", BY_KEY, status=1).said("Run it again")
        job(target, *arguments)

    kill_while_writing(app, "--import", f"balances={dump}")
    taking = app.launch("--snapshot", folder)
    taking.wait_until((folder / "manifest.new").exists, "a beginning")
    taking.stop(signal.SIGKILL)
    twin = another(app)
    assert job(twin, "--restore", folder, status=1).said("unfinished")
    job(app, "--snapshot", folder)
    assert not list((app.state_dir / app.id).rglob("data.mdb"))
    kill_while_writing(twin, "--restore", folder)
    assert job(twin, "--restore", folder).said("has that snapshot's state already")
    pay(kafka, **{"account-7": 1})
    twin.run()
    expected = {f"account-{number}": str(number) for number in range(count)}
    assert values_in(twin, "balances") == {**expected, "account-7": "8"}


def test_a_large_value_and_a_run_on_a_file_come_back_from_a_snapshot(apps: Apps) -> None:
    app = probe(apps, "texts")
    imported(app, "texts", f"large\t{'x' * 3_000_000}\nsmall\tabc\n")
    folder, twin = snapshot_of(app), another(app)
    job(twin, "--restore", folder)
    assert {key: len(text) for key, text in values_in(twin, "texts").items()} == {
        "large": 3_000_000,
        "small": 3,
    }
    on_file = apps.programs.run(
        *app.command, "--restore", folder, "--input", "-", stdin="large\ta\nsmall\tb\nnew\tc\n"
    )
    assert sorted(on_file.stdout.splitlines()) == ["large\t3000000", "new\t0", "small\t3"]


def test_the_first_format_still_opens(programs: Programs, tmp_path: Path) -> None:
    """The ledger's, after 700 payments. It has timers, held records and rows on their way."""
    folder = shutil.copytree(FIXTURE, tmp_path / "snapshot")
    command = ["--topology", "ledger", "--restore", folder, "--input", "in=-"]
    lines = programs.run("backup-probe", *command).stdout.splitlines()
    last = dict(line.split("\t") for line in lines)
    assert last == {bank: f"name{total % 3} {total}" for bank, total in totals_of(700).items()}
