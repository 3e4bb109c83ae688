"""Holds the ledger's committed output against its input. It knows nothing else about Weir."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from harness.kafka import Record


@dataclass
class Audit:
    payments: int = 0
    #: Receipts for a payment that already had one.
    repeats: int = 0
    problems: list[str] = field(default_factory=list)


def audit(payments: Iterable[Record], receipts: Iterable[Record], *, exactly_once: bool) -> Audit:
    """Each partition's records must be in the order of their offsets.

    The counts must be exact under either guarantee. At-least-once only allows a receipt to repeat.
    """
    by_payer: Counter[bytes | None] = Counter()
    expected: dict[int, tuple[bytes, int]] = {}
    for payment in payments:
        number, payee = (payment.value or b"").split()
        by_payer[payment.key] += 1
        expected[int(number)] = payee, by_payer[payment.key]

    result = Audit(len(expected))
    to_payee: Counter[bytes] = Counter()
    seen: dict[int, int] = {}
    for receipt in receipts:
        identity, payer_count, payee_count = map(int, (receipt.value or b"").split())
        place = f"payment {identity}, at receipts[{receipt.partition}] offset {receipt.offset}"
        if identity not in expected or expected[identity][0] != receipt.key:
            result.problems.append(f"invented: {place}")
            continue
        payee, payer_rank = expected[identity]
        if identity in seen:
            result.repeats += 1
            if exactly_once:
                result.problems.append(f"doubled: {place}")
        else:
            to_payee[payee] += 1
            seen[identity] = to_payee[payee]
        for store, count, rank in (
            ("payer", payer_count, payer_rank),
            ("payee", payee_count, seen[identity]),
        ):
            if count != rank:
                result.problems.append(f"wrong state: {place}: {store} count {count}, not {rank}")
    result.problems += [f"lost: payment {lost}" for lost in sorted(expected.keys() - seen.keys())]
    return result
