"""Every guarantee needs transactions. A process that cannot have them ends, and says why."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from harness.fleet import AT_LEAST_ONCE, AT_MOST_ONCE
from harness.formats import MARKER
from harness.kafka import Kafka, Record, Settings
from harness.programs import Apps, Programs
from harness.waiting import PATIENCE_SECONDS
from kafka_broker import Cluster

REPLICAS = "transaction.state.log.replication.factor"

under_each_guarantee = pytest.mark.parametrize(
    "guarantee", [{}, AT_LEAST_ONCE, AT_MOST_ONCE], ids=["default", "at_least_once", "at_most_once"]
)


@pytest.fixture(scope="module")
def lone_broker(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kafka]:
    with (
        Cluster(tmp_path_factory.mktemp("lone"), settings={REPLICAS: "3"}) as cluster,
        closing(Kafka(cluster.address)) as kafka,
    ):
        kafka.create("in", "out")
        kafka.write("in", [Record(b"k", MARKER)])
        yield kafka


@under_each_guarantee
def test_a_lone_broker_that_wants_three_copies_of_its_transaction_log_is_named(
    lone_broker: Kafka, programs: Programs, guarantee: Settings
) -> None:
    app = Apps(programs, lone_broker).app("probe", "--topology", "count")
    process = app.launch("--until-end", settings=guarantee)
    # The alternative is task.timeout.ms, of five minutes.
    process.wait_for_exit(1, PATIENCE_SECONDS / 2)
    assert process.said("error", REPLICAS)
    assert lone_broker.read("out", uncommitted=True) == []


def test_a_check_names_it_too(lone_broker: Kafka, programs: Programs) -> None:
    process = Apps(programs, lone_broker).app("probe", "--topology", "count").launch("--check")
    process.wait_for_exit(1)
    assert REPLICAS in process.stdout


@under_each_guarantee
def test_a_missing_right_on_the_transactional_id_is_named(
    kafka: Kafka, apps: Apps, login: Settings, guarantee: Settings
) -> None:
    app = apps.probe("count")
    kafka.write("in", [Record(b"k", MARKER)])
    with kafka.denying("write", app.id, "transactional_id"):
        process = app.launch("--until-end", settings={**login, **guarantee})
        process.wait_for_exit(1, PATIENCE_SECONDS / 2)
    assert process.said("error", "Write right", "transactional id")
    assert kafka.read("out", uncommitted=True) == []

    app.run({**login, **guarantee})
    assert len(kafka.read("out")) == 1
