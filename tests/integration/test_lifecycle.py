"""Starting, stopping and committing."""

import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.formats import MARKER, from_int64, int64
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps
from kafka_broker import Cluster

# Only at least once does output go out ahead of its commit.
RARE_COMMITS = {**AT_LEAST_ONCE, "commit.interval.ms": "600000"}


def keys(*names: bytes) -> list[Record]:
    return [Record(name, MARKER) for name in names]


def test_word_count_emits_while_it_runs_and_goes_on_after_a_restart(
    kafka: Kafka, apps: Apps
) -> None:
    app = apps.word_count()
    process = app.start()
    kafka.write_with_kcat("lines", ["The cat", "and  the\that", "", "THE end"])
    counts = {b"the": 3, b"cat": 1, b"and": 1, b"hat": 1, b"end": 1}
    expected = {word: int64(count) for word, count in counts.items()}
    process.wait_until(lambda: kafka.latest("word-counts") == expected, "the counts")
    process.stop()

    kafka.write_with_kcat("lines", ["cat"])
    assert app.run().said("read", 1)
    assert kafka.latest("word-counts") == expected | {b"cat": int64(2)}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_commits_and_stops_cleanly(
    kafka: Kafka, apps: Apps, number: signal.Signals
) -> None:
    app = apps.probe("count")
    process = app.start(RARE_COMMITS)
    kafka.write("in", keys(b"a", b"b", b"a"))
    process.wait_until(lambda: kafka.ends("out") == [3], "output ahead of any commit")
    assert app.committed("in") == [0]
    process.stop(number)
    assert app.committed("in") == [3]
    assert kafka.latest(app.changelog("counts")) == {b"a": int64(2), b"b": int64(1)}
    assert process.said("read", 3)


def test_a_state_directory_serves_one_process_at_a_time(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("count")
    first = app.start()
    assert app.run(status=1).said(str(app.state_dir / app.id))

    kafka.write("in", keys(b"a"))
    app.wait_for_commit(first, "in")
    first.stop(signal.SIGKILL)
    kafka.write("in", keys(b"a"))
    app.run()
    assert kafka.latest("out") == {b"a": int64(2)}


def test_a_missing_input_is_named_within_seconds_and_not_created(kafka: Kafka, apps: Apps) -> None:
    started = time.monotonic()
    process = apps.app("page-stats").launch(settings={"startup.timeout.ms": "2000"})
    process.wait_for_exit(1)
    assert time.monotonic() - started < 10
    assert process.said("error", "pageaccess")
    assert "pageaccess" not in kafka.topics()


def test_a_missing_output_is_created_if_the_broker_allows(kafka: Kafka, apps: Apps) -> None:
    kafka.create("in")
    kafka.write("in", keys(b"a"))
    apps.app("probe", "--topology", "copy").run()
    assert kafka.pairs("out") == [(b"a", MARKER)]


def test_latest_skips_what_came_before_the_first_run_only(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("copy")
    for key in (b"before", b"between"):
        kafka.write("in", keys(key))
        app.run({"auto.offset.reset": "latest"})
    assert kafka.pairs("out") == [(b"between", MARKER)]


def test_a_config_file_can_hold_everything_including_tls_and_sasl(
    cluster: Cluster, kafka: Kafka, apps: Apps, tmp_path: Path
) -> None:
    app = apps.probe("count")
    settings = {
        "bootstrap.servers": cluster.secure_address,
        "application.id": app.id,
        "state.dir": str(app.state_dir),
        **cluster.security.client_settings("PLAIN"),
    }
    config = tmp_path / "app.properties"
    config.write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
    kafka.write("in", keys(b"a"))
    run = apps.programs.run(*app.command, "--config", config, "--until-end")
    assert kafka.latest(app.changelog("counts")) == {b"a": int64(1)}
    assert (app.state_dir / app.id).is_dir()
    assert not run.said(cluster.security.password)


def test_a_punctuator_is_committed_while_no_input_arrives(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("tick")
    changelog = app.changelog("ticks")
    process = app.start()
    process.wait_until(lambda: len(kafka.read(changelog)) >= 3, "three commits")
    process.stop(signal.SIGKILL)
    stored = from_int64(kafka.latest(changelog)[b"ticks"])
    emitted = [from_int64(value) for _, value in kafka.pairs("out")]
    assert emitted[:stored] == list(range(1, stored + 1))


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_after_a_kill_all_stored_state_has_its_output(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    app = apps.probe("count", partitions=4)
    changelog = app.changelog("counts")
    names = [b"key-%d" % (number % 5000) for number in range(60_000)]
    kafka.write("in", keys(*names))
    process = app.start({**guarantee, "commit.interval.ms": "10"})
    process.wait_until(lambda: kafka.read(changelog), "the first changelog record")
    process.stop(signal.SIGKILL)

    # Read in the order opposite to that of writing, since the last requests may still land.
    done = app.committed("in")
    logged = kafka.pairs(changelog)
    assert not set(logged) - set(kafka.pairs("out"))
    stored = {key: from_int64(value) for key, value in logged}
    committed = Counter(
        record.key
        for record in kafka.read("in")
        if (record.offset or 0) < done[record.partition or 0]
    )
    assert not committed - Counter(stored)


@pytest.mark.parametrize("commit", [True, False], ids=["committed", "aborted"])
def test_lag_reaches_zero_when_input_ends_in_a_transaction_marker(
    kafka: Kafka, apps: Apps, commit: bool
) -> None:
    app = apps.probe("copy")
    kafka.write_transaction("in", keys(b"a", b"b"), commit=commit)
    app.run()
    assert app.committed("in") == kafka.ends("in") == [3]

    process = app.start()
    kafka.write_transaction("in", keys(b"c"), commit=commit)
    app.wait_for_commit(process, "in")
    assert [key for key, _ in kafka.pairs("out")] == ([b"a", b"b", b"c"] if commit else [])


def test_lost_input_stops_the_program_unless_it_is_told_to_skip(kafka: Kafka, apps: Apps) -> None:
    app = apps.probe("copy")
    records = keys(*(b"%d" % number for number in range(50)))
    kafka.write("in", records[:17])
    app.run()
    kafka.write("in", records[17:])
    kafka.trim("in", 43)

    assert app.run(status=1).said("error", 17, 43)
    assert app.committed("in") == [17]

    run = app.run({"lost.input.action": "skip"})
    assert run.said("warning", 17, 43) or run.said("warning", 43 - 17)
    assert kafka.pairs("out") == [(r.key, r.value) for r in records[:17] + records[43:]]


def test_an_app_runs_with_another_allocator_preloaded(
    apps: Apps, kafka: Kafka, monkeypatch: pytest.MonkeyPatch
) -> None:
    app = apps.word_count()
    kafka.write_with_kcat("lines", ["weir"])
    monkeypatch.setenv("LD_PRELOAD", "libc.so.6")
    app.run()
    assert kafka.latest("word-counts") == {b"weir": int64(1)}
