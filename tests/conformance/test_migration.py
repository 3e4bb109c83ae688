"""Half of an input goes through one implementation, and the rest through the other."""

import random
import signal
from collections import Counter
from collections.abc import Callable

import pytest

from harness.formats import SECOND, from_int64, now
from harness.kafka import Kafka, Record
from harness.programs import App, Apps
from harness.reference import reference_command

OUTPUTS = ("totals", "remainders", "minutes", "sessions")


def make_visits() -> list[Record]:
    chance = random.Random(5)
    start = now() - 1000 * SECOND
    return [
        Record(
            b"user-%d" % chance.randrange(40),
            b"page-%d" % chance.randrange(6),
            time=start + index * 400 + chance.randrange(20 * SECOND),
        )
        for index in range(1500)
    ]


def run_weir(app: App, settings: dict[str, str]) -> None:
    app.run(settings)


def run_java(app: App, settings: dict[str, str]) -> None:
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
    process = app.programs.start_command(reference_command("Migration", *arguments))
    topics = ["visits", app.repartition("minutes"), app.repartition("remainders")]
    process.wait_until(lambda: set(topics) <= app.kafka.topics().keys(), "the repartitions")

    def has_caught_up(topic: str) -> bool:
        # Java does not commit past a transaction marker that it has read last.
        last = {record.partition: record.offset or 0 for record in app.kafka.read(topic)}
        return all(done > last.get(p, -1) for p, done in enumerate(app.committed(topic)))

    process.wait_until(lambda: all(map(has_caught_up, topics)), "a commit of all input")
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
    ("first", "second", "guarantee"),
    [
        (run_java, run_weir, "at_least_once"),
        (run_java, run_weir, "exactly_once_v2"),
        (run_weir, run_java, "at_least_once"),
        (run_weir, run_java, "exactly_once_v2"),
    ],
)
def test_the_result_equals_an_uninterrupted_run(
    kafka: Kafka, apps: Apps, first: Runner, second: Runner, guarantee: str
) -> None:
    settings = {"processing.guarantee": guarantee}
    visits = make_visits()
    kafka.create("visits", *OUTPUTS, partitions=3)
    app = apps.app("migration")
    kafka.write("visits", visits[:750])
    first(app, settings)
    kafka.write("visits", visits[750:])
    second(app, settings)
    migrated = results(kafka)

    kafka.delete(*OUTPUTS)
    kafka.create(*OUTPUTS, partitions=3)
    first(apps.app("migration"), settings)
    assert migrated == results(kafka)
    totals = {key: total for key, (total, _) in migrated["totals"].items()}
    assert totals == Counter(visit.key for visit in visits)
    for windows in ("minutes", "sessions"):
        assert sum(count for count, _ in migrated[windows].values()) == len(visits)
