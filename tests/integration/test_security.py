"""TLS with SASL, on the system's librdkafka and on the newest."""

from pathlib import Path

import pytest

from harness import librdkafka
from harness.fleet import EXACTLY_ONCE, Fleet
from harness.programs import Apps
from kafka_broker import Cluster

needs_newest = pytest.mark.skipif(
    not librdkafka.NEWEST.exists(), reason="run scripts/install-deps newest-librdkafka"
)


def secure_fleet(cluster: Cluster, apps: Apps, mechanism: str, *, newest: bool) -> Fleet:
    apps.programs.on_newest_librdkafka = newest
    login = cluster.security.client_settings(mechanism)
    return Fleet(apps, {**EXACTLY_ONCE, **login, "bootstrap.servers": cluster.secure_address})


@pytest.mark.parametrize(
    ("mechanism", "library"),
    [
        ("PLAIN", "system"),
        pytest.param("PLAIN", "newest", marks=needs_newest),
        pytest.param("SCRAM-SHA-256", "newest", marks=needs_newest),
        pytest.param("SCRAM-SHA-512", "newest", marks=needs_newest),
    ],
)
def test_every_client_of_a_failover_logs_in(
    cluster: Cluster, apps: Apps, mechanism: str, library: str
) -> None:
    fleet = secure_fleet(cluster, apps, mechanism, newest=library == "newest")
    fleet.feed()
    first = fleet.start("a", {"log.level": "debug"})
    mapped = Path(f"/proc/{first.pid}/maps").read_text()
    assert (str(librdkafka.NEWEST.resolve()) in mapped) == (library == "newest")
    fleet.wait_for_commit()
    first.kill()

    second = fleet.start("a", {"log.level": "debug"})
    fleet.feed()
    fleet.check_exact()
    assert second.said("fenced")
    assert cluster.security.password not in first.stderr + second.stderr


def test_a_scram_failure_on_an_old_library_names_its_version(cluster: Cluster, apps: Apps) -> None:
    version = librdkafka.system_version()
    if tuple(map(int, version.split(".")[:3])) >= (2, 6, 1):
        pytest.skip(f"SCRAM works in the system's librdkafka, {version}")
    process = secure_fleet(cluster, apps, "SCRAM-SHA-256", newest=False).launch(
        "a", {"startup.timeout.ms": "2000"}
    )
    process.wait_for_exit(1)
    assert process.said("error", "likely cause", f"librdkafka {version}", "SCRAM")


@pytest.mark.parametrize(
    ("mechanism", "library"),
    [("PLAIN", "system"), pytest.param("SCRAM-SHA-256", "newest", marks=needs_newest)],
)
def test_a_wrong_password_is_not_blamed_on_the_library(
    cluster: Cluster, apps: Apps, mechanism: str, library: str
) -> None:
    fleet = secure_fleet(cluster, apps, mechanism, newest=library == "newest")
    process = fleet.launch("a", {"sasl.password": "not-this-one", "startup.timeout.ms": "2000"})
    process.wait_for_exit(1)
    assert process.said("error", "authentication")
    assert not process.said("likely cause")
    assert not process.said("not-this-one")
