"""Each worker has a broker. Its tests take turns on it, and each starts with no topics."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from harness.formats import MARKER
from harness.kafka import Kafka, Record
from harness.programs import Apps, Programs
from harness.relay import Relay
from kafka_broker import Cluster

# Retention keeps its default of a week, and runs often, so that a fault shows within seconds.
BROKER_SETTINGS = {
    "log.initial.task.delay.ms": "500",
    "log.retention.check.interval.ms": "500",
    "log.cleaner.backoff.ms": "200",
    "log.cleaner.dedupe.buffer.size": str(8 << 20),
    # Only a client that logs in can be denied a right.
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
    "super.users": "User:ANONYMOUS",
}


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with Cluster(
        tmp_path_factory.mktemp("kafka"), settings=BROKER_SETTINGS, secure=True, proxied=True
    ) as running:
        # The first use of groups and of transactions creates Kafka's own topics, which is slow.
        with closing(Kafka(running.address)) as client:
            client.create("warm-up")
            client.write_transaction("warm-up", [Record(None, b"")], commit=True)
            client.committed("warm-up", "warm-up")
        yield running


@pytest.fixture
def kafka(cluster: Cluster) -> Iterator[Kafka]:
    with closing(Kafka(cluster.address)) as client:
        # The apps' topics have fixed names. A transaction that an earlier test has left open would
        # put its marker into the next topic of that name when it times out.
        client.abort_open_transactions()
        client.delete(*client.topics())
        yield client


@pytest.fixture
def programs(tmp_path: Path) -> Iterator[Programs]:
    programs = Programs(tmp_path)
    yield programs
    programs.close()


@pytest.fixture
def apps(programs: Programs, kafka: Kafka, cluster: Cluster) -> Iterator[Apps]:
    yield Apps(programs, kafka)
    assert programs.leaks({MARKER, cluster.security.password.encode(), *kafka.written}) == []


@pytest.fixture
def login(cluster: Cluster) -> dict[str, str]:
    """The settings of a client that logs in, over TLS."""
    return {"bootstrap.servers": cluster.secure_address, **cluster.security.client_settings()}


@pytest.fixture
def relay(cluster: Cluster) -> Iterator[Relay]:
    with closing(Relay(cluster.brokers[0])) as running:
        yield running
