"""Every kind of fault once under each guarantee. `scripts/chaos` runs as many as you like."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from chaos.audit import audit
from chaos.faults import KINDS
from chaos.run import GUARANTEES, Scenario, make_cluster, run
from kafka_broker import Cluster


@pytest.fixture(scope="module")
def own_cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with make_cluster(tmp_path_factory.mktemp("chaos-kafka")) as cluster:
        yield cluster


@pytest.mark.parametrize("guarantee", GUARANTEES)
def test_the_guarantee_holds_through_every_kind_of_fault(
    own_cluster: Cluster, tmp_path: Path, guarantee: str
) -> None:
    outcome = run(own_cluster, tmp_path, Scenario(1, len(KINDS), guarantee))
    assert outcome.audit.problems[:10] == []
    assert outcome.audit.payments > 1000

    number = (outcome.receipts[500].value or b"").split()[0]
    rest = [each for each in outcome.receipts if (each.value or b"").split()[0] != number]
    problems = audit(outcome.payments, rest, exactly_once=False).problems
    assert [each for each in problems if "lost" in each] == [f"lost: payment {int(number)}"]
