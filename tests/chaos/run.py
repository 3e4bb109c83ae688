"""One chaos run: start a fleet, put it through faults under load, and audit its output."""

import random
import time
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from chaos.audit import Audit, audit
from chaos.faults import BROKER_SESSION_SECONDS, NAMES, SESSION_SECONDS, Faults
from chaos.fleet import LEDGER, Fleet
from chaos.relay import Relay
from chaos.traffic import PAYMENTS, RECEIPTS, Traffic
from harness.kafka import Kafka, Record
from kafka_broker import Cluster

GUARANTEES = ("exactly_once", "at_least_once")

_BROKER_SETTINGS = {
    "broker.session.timeout.ms": str(BROKER_SESSION_SECONDS * 1000),
    "broker.heartbeat.interval.ms": "500",
}

_SETTINGS = {
    "session.timeout.ms": str(SESSION_SECONDS * 1000),
    # A process may be started while a broker is still loading.
    "startup.timeout.ms": "60000",
    # Short, so that trimming and the removal of unused files happen among the faults.
    "repartition.purge.interval.ms": "2000",
    "state.cleanup.delay.ms": "15000",
}


@dataclass(frozen=True)
class Scenario:
    seed: int
    faults: int
    guarantee: str
    standbys: int = 1
    settings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    payments: list[Record]
    receipts: list[Record]
    audit: Audit


def make_cluster(directory: Path, brokers: int = 1) -> Cluster:
    """Kafka 4.4.0 drops the markers of a transaction that ends while a partition has no leader.

    That is KAFKA-20734, which no client can mend. So a lone broker must never run while it leads
    nothing: it stops with no hand-over, and returns once a controller of its own has given it up.
    """
    is_lone = brokers == 1
    settings = {**_BROKER_SETTINGS, "controlled.shutdown.enable": str(not is_lone).lower()}
    return Cluster(
        directory, nodes=brokers, settings=settings, proxied=True, own_controller=is_lone
    )


def run(cluster: Cluster, directory: Path, scenario: Scenario) -> Outcome:
    """A process that ends by itself, or a fleet that does not recover, is among the problems."""
    settings = {
        **_SETTINGS,
        "bootstrap.servers": cluster.proxy_address,
        "processing.guarantee": scenario.guarantee,
        "num.standby.replicas": str(scenario.standbys),
        **scenario.settings,
    }
    stalls = []
    with (
        closing(Kafka(cluster.address, {"log_level": "0"})) as kafka,
        Relay(cluster) as relay,
        closing(Fleet(directory, kafka, settings)) as fleet,
        Traffic(kafka, payers=3000, per_second=300, seed=scenario.seed) as traffic,
    ):
        chance = random.Random(scenario.seed)
        try:
            for name in NAMES[:3]:
                fleet.start(name, [LEDGER])
            fleet.wait_until(lambda: traffic.arrivals, "the first receipt")
            _torment(fleet, traffic, Faults(cluster, relay, fleet, chance), scenario, chance)
            fleet.wait_until(lambda: fleet.is_balanced(scenario.standbys), "a balanced placement")
            traffic.finish()
            fleet.wait_for_recovery(traffic)
            for name in list(fleet.processes):
                fleet.stop(name)
        except AssertionError as stall:
            stalls.append(str(stall))
    with closing(Kafka(cluster.address)) as kafka:
        payments, receipts = kafka.read(PAYMENTS), kafka.read(RECEIPTS)
    verdict = audit(payments, receipts, exactly_once=scenario.guarantee == "exactly_once")
    verdict.problems[:0] = stalls
    return Outcome(payments, receipts, verdict)


def _torment(
    fleet: Fleet, traffic: Traffic, faults: Faults, scenario: Scenario, chance: random.Random
) -> None:
    fleet.wait_for_recovery(traffic)
    for number, fault in enumerate(islice(faults.endless(), scenario.faults), start=1):
        # In UTC, like the processes' logs.
        began = datetime.now(UTC).time().isoformat("milliseconds")
        print(f"{began} {number:4} {fault()}", end="", flush=True)
        ended = time.monotonic()
        # Often the next fault strikes in the middle of the recovery from this one.
        if chance.random() < 0.6:
            fleet.wait_for_recovery(traffic)
            print(f"; recovered in {time.monotonic() - ended:.1f} s", end="")
        print(flush=True)
        time.sleep(chance.uniform(0, 1))
