"""Standbys in other racks, and reading from the replica in one's own."""

import re
from contextlib import closing
from pathlib import Path

from harness.fleet import EXACTLY_ONCE, Fleet, assignments
from harness.kafka import Kafka
from harness.programs import Apps, Programs
from harness.waiting import wait_until
from kafka_broker import Cluster


def test_every_standby_is_in_another_zone_than_its_task(apps: Apps) -> None:
    settings = {"num.standby.replicas": "1", "rack.aware.assignment.tags": "zone"}
    fleet = Fleet(apps, settings, partitions=8)
    zones = {
        zone: [fleet.start(name, {"client.tag.zone": zone}) for name in names]
        for zone, names in (("east", "ab"), ("west", "cd"))
    }

    def has_every_task_once_in_each_zone() -> bool:
        return all(
            sorted(task for process in zone for role in assignments(process)[-1] for task in role)
            == [f"0_{partition}" for partition in range(8)]
            and all(len(assignments(process)[-1][0]) == 2 for process in zone)
            for zone in zones.values()
        )

    wait_until(has_every_task_once_in_each_zone, "a copy of each task in each zone")


def test_input_is_fetched_from_the_replica_in_the_same_rack(
    programs: Programs, tmp_path: Path
) -> None:
    selector = "org.apache.kafka.common.replica.RackAwareReplicaSelector"
    with (
        Cluster(tmp_path / "kafka", nodes=2, settings={"replica.selector.class": selector}) as two,
        closing(Kafka(two.address)) as kafka,
    ):
        # The leaders alternate, so one of the two partitions is led from the other rack.
        fleet = Fleet(Apps(programs, kafka), {**EXACTLY_ONCE, "client.rack": "rack-2"})
        logging = {"consumer.debug": "fetch", "log.level": "debug"}
        for _ in range(2):
            process = fleet.start("a", logging)
            with fleet.traffic():
                fleet.wait_for_progress()
            fleet.check_exact()
            process.stop()
            fleet.state_of("a").rename(tmp_path / f"lost-{process.pid}")
            fetches = re.findall(r"/(\d): Fetch topic in \[(\d)\] at", process.stderr)
            assert {partition: broker for broker, partition in fetches} == {"0": "2", "1": "2"}
