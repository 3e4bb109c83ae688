import pytest

from harness.fleet import EXACTLY_ONCE, Fleet
from harness.programs import Apps


@pytest.fixture
def fleet(apps: Apps) -> Fleet:
    apps.kafka.create("other")
    return Fleet(
        apps, {**EXACTLY_ONCE, "num.standby.replicas": "1"}, topology="queried", partitions=4
    )
