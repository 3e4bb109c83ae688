"""A broker that no client has used, and that creates no topic by itself."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from harness.kafka import Kafka, Record
from harness.programs import Apps, Programs
from kafka_broker import Cluster


@pytest.fixture(scope="module")
def cold(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kafka]:
    settings = {"auto.create.topics.enable": "false"}
    with (
        Cluster(tmp_path_factory.mktemp("cold"), settings=settings) as cluster,
        closing(Kafka(cluster.address)) as kafka,
    ):
        yield kafka


def test_the_first_run_waits_for_the_brokers_group_coordinator(
    cold: Kafka, programs: Programs
) -> None:
    app = Apps(programs, cold).word_count()
    cold.write_with_kcat("lines", ["one two"])
    app.run()
    assert cold.latest("word-counts").keys() == {b"one", b"two"}


def test_a_missing_output_that_cannot_be_created_is_named(cold: Kafka, programs: Programs) -> None:
    cold.create("pageaccess")
    app = Apps(programs, cold).app("page-stats")
    view = b'{"pageName":"home","user":"yui","date":"2021-03-04T09:00:00"}'
    cold.write("pageaccess", [Record(b"home", view)])
    assert app.run({"startup.timeout.ms": "2000"}, status=1).said("error", "pagestat-output")
