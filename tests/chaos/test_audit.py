"""The audit finds each way in which output can be wrong."""

import pytest

from chaos.audit import audit
from harness.kafka import Record

PAYMENTS = [Record(b"ann", b"0 shop"), Record(b"bob", b"1 shop"), Record(b"ann", b"2 shop")]


@pytest.mark.parametrize(
    ("receipts", "under_exactly_once", "under_at_least_once"),
    [
        (["0 1 1", "1 1 2", "2 2 3"], set(), set()),
        (["1 1 1", "0 1 2", "2 2 3"], set(), set()),
        ([], {"lost"}, {"lost"}),
        (["0 1 1", "2 2 2"], {"lost"}, {"lost"}),
        (["0 1 1", "1 1 2", "1 1 2", "2 2 3"], {"doubled"}, set()),
        (["0 1 1", "1 1 2", "2 3 3"], {"wrong state"}, {"wrong state"}),
        (["0 1 1", "1 1 2", "2 2 4"], {"wrong state"}, {"wrong state"}),
        (["0 1 1", "1 1 2", "2 1 3"], {"wrong state"}, {"wrong state"}),
        (["0 1 1", "1 1 2", "2 2 2"], {"wrong state"}, {"wrong state"}),
        (["0 1 1", "1 1 2", "2 2 3", "3 1 4"], {"invented"}, {"invented"}),
    ],
)
def test_verdicts(
    receipts: list[str], under_exactly_once: set[str], under_at_least_once: set[str]
) -> None:
    records = [Record(b"shop", receipt.encode()) for receipt in receipts]
    for exactly_once, kinds in ((True, under_exactly_once), (False, under_at_least_once)):
        problems = audit(PAYMENTS, records, exactly_once=exactly_once).problems
        assert {problem.split(":")[0] for problem in problems} == kinds
