"""Two brokers of three are enough."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pytest

from harness.fleet import Fleet
from harness.kafka import Kafka
from harness.programs import Apps, Programs
from harness.waiting import wait_until
from kafka_broker import Broker, Cluster


@pytest.mark.parametrize("lose", [Broker.kill, Broker.stop], ids=["killed", "stopped"])
def test_every_process_goes_on_committing_when_the_groups_coordinator_never_returns(
    programs: Programs, tmp_path: Path, lose: Callable[[Broker], None]
) -> None:
    quick = {"broker.session.timeout.ms": "4000", "broker.heartbeat.interval.ms": "500"}
    with (
        Cluster(tmp_path / "kafka", nodes=3, settings=quick, own_controller=True) as cluster,
        closing(Kafka(cluster.address)) as kafka,
    ):
        fleet = Fleet(Apps(programs, kafka), partitions=6)
        # Kafka names a broker at random as the controller, so of six some have heard of each.
        fleet.wait_for_balance(*(fleet.launch(name) for name in "abcdef"))
        fleet.feed()
        fleet.wait_for_commit()

        lose(cluster.brokers[kafka.coordinator(fleet.app.id) - 1])
        fleet.feed()
        wait_until(lambda: fleet.app.committed("in") == [2] * 6, "a commit by each process")
