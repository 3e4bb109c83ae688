"""An input goes through the two implementations in turns."""

import random
import signal
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import pytest

from harness.formats import SECOND, from_int64, now
from harness.kafka import Kafka, Record
from harness.programs import App, Apps
from harness.reference import reference_command
from harness.waiting import PATIENCE_SECONDS

# A JVM needs seconds of CPU to start, and shares it with the other workers.
JAVA_SECONDS = 3 * PATIENCE_SECONDS

OUTPUTS = ("totals", "remainders", "minutes", "sessions")


def make_visits() -> list[Record]:
    chance = random.Random(5)
    start = now() - 1000 * SECOND
    return [
        Record(
            b"user-%d" % chance.randrange(40),
            b"page-%d" % chance.randrange(6),
            time=start + index * 400 + chance.randrange(20 * SECOND),
            headers=[("number", b"%d" % index), ("none", None)],
        )
        for index in range(1500)
    ]


def run_weir(app: App, settings: dict[str, str]) -> None:
    app.run(settings)


def run_java(app: App, settings: dict[str, str]) -> None:
    topics = ["visits", "pages", app.repartition("minutes"), app.repartition("remainders")]
    run_reference("Migration", topics, app, settings)


def run_reference(program: str, topics: list[str], app: App, settings: dict[str, str]) -> None:
    """Until it has committed all of these topics."""
    settings = {
        "bootstrap.servers": app.kafka.address,
        "application.id": app.id,
        "state.dir": str(app.state_dir / "java"),
        "commit.interval.ms": "200",
        "session.timeout.ms": "3000",
        "heartbeat.interval.ms": "300",
        **settings,
    }
    arguments = [f"{key}={value}" for key, value in settings.items()]
    process = app.programs.start_command(reference_command(program, *arguments))
    process.wait_until(
        lambda: set(topics) <= app.kafka.topics().keys(), "the repartitions", JAVA_SECONDS
    )

    def has_caught_up(topic: str) -> bool:
        # Java does not commit past a transaction marker that it has read last.
        last = {record.partition: record.offset or 0 for record in app.kafka.read(topic)}
        return all(done > last.get(p, -1) for p, done in enumerate(app.committed(topic)))

    process.wait_until(
        lambda: all(map(has_caught_up, topics)), "a commit of all input", JAVA_SECONDS
    )
    process.send(signal.SIGTERM)
    process.wait_for_exit(128 + signal.SIGTERM)


def results(kafka: Kafka) -> dict[str, dict[bytes | None, tuple[int, int | None]]]:
    """Each live key's last value, and its partition."""
    last = {topic: {record.key: record for record in kafka.read(topic)} for topic in OUTPUTS}
    return {
        topic: {key: (from_int64(r.value), r.partition) for key, r in records.items() if r.value}
        for topic, records in last.items()
    }


Runner = Callable[[App, dict[str, str]], None]


@pytest.mark.parametrize(
    "runners",
    [(run_java, run_weir), (run_weir, run_java, run_weir)],
    ids=["java-weir", "weir-java-weir"],
)
@pytest.mark.parametrize("guarantee", ["at_least_once", "exactly_once_v2"])
def test_the_result_equals_an_uninterrupted_run(
    kafka: Kafka, apps: Apps, runners: tuple[Runner, ...], guarantee: str
) -> None:
    settings = {"processing.guarantee": guarantee}
    visits = make_visits()
    kafka.create("visits", "pages", "earlier", "previous", *OUTPUTS, partitions=3)
    # Only the first runner reads these. The others find the history in its changelog.
    versions = [replace(visit, time=(visit.time or 0) - 1) for visit in visits[::7]]
    kafka.write("pages", sorted(versions, key=lambda version: version.time or 0))
    app = apps.app("migration")
    share = len(visits) // len(runners)
    for turn, run in enumerate(runners):
        kafka.write("visits", visits[turn * share : (turn + 1) * share])
        run(app, settings)
    migrated = results(kafka)
    met = {(record.key, record.time): record.value for record in kafka.read("earlier")}
    for visit in visits[share:]:
        before = [v for v in versions if v.key == visit.key and (v.time or 0) <= (visit.time or 0)]
        latest = max(before, key=lambda version: version.time or 0, default=Record(None, b"none"))
        assert met[visit.key, visit.time] == latest.value
    previous = kafka.read("previous")
    for user in {visit.key for visit in visits}:
        own = [(visit.value, visit.headers) for visit in visits if visit.key == user]
        assert [(each.value, each.headers) for each in previous if each.key == user] == own[:-1]

    kafka.delete(*OUTPUTS)
    kafka.create(*OUTPUTS, partitions=3)
    runners[0](apps.app("migration"), settings)
    assert migrated == results(kafka)
    totals = {key: total for key, (total, _) in migrated["totals"].items()}
    assert totals == Counter(visit.key for visit in visits)
    for windows in ("minutes", "sessions"):
        assert sum(count for count, _ in migrated[windows].values()) == len(visits)


def test_a_table_that_java_kept_with_no_changelog_is_filled_from_its_source(
    kafka: Kafka, apps: Apps
) -> None:
    optimized = {"topology.optimization": "all"}
    app = apps.fault_probe("enrich")
    kafka.create("other")

    def run_optimized_java(*rows: tuple[bytes, bytes | None]) -> None:
        kafka.write("other", [Record(key, row) for key, row in rows])
        run_reference("Enrich", ["other"], app, optimized)

    def rows_seen(settings: dict[str, str]) -> list[bytes | None]:
        kafka.write("in", [Record(key, b"") for key in (b"a", b"b", b"c")])
        app.run(settings)
        return [value for _, value in kafka.pairs("out")[-3:]]

    run_optimized_java((b"a", b"gold"), (b"b", b"tin"), (b"c", b"lead"), (b"c", None))
    for _ in range(2):
        refused = app.run(status=1)
        assert refused.said("error", "'rows'", "topology.optimization", "lost.state.action=skip")
    assert rows_seen(optimized) == [b"/gold", b"/tin", b"/none"]

    # Java leaves the changelog as it is, and commits Weir's numbers again.
    run_optimized_java((b"a", None), (b"c", b"iron"))
    assert rows_seen(optimized) == [b"/none", b"/tin", b"/iron"]
    app.lose_state()
    assert rows_seen({}) == [b"/none", b"/tin", b"/iron"]
