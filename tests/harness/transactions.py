"""Waits for transaction markers, which a broker writes only after it has confirmed the commit.

confluent-kafka cannot list transactions, so this speaks Kafka's protocol itself.
"""

import socket
import struct
from typing import BinaryIO

from harness.waiting import PATIENCE_SECONDS, wait_until

_LIST_TRANSACTIONS = 66
_OPEN = (b"Ongoing",)
_DECIDED = (b"PrepareCommit", b"PrepareAbort")


def wait_for_markers(address: str) -> None:
    """Until each transaction whose outcome is decided by now has all its markers."""
    for broker in address.split(","):
        _wait_for_markers_of(broker)


def open_transactions(address: str) -> set[str]:
    """Their transactional ids."""
    return {each.decode() for broker in address.split(",") for each in _listed(broker, _OPEN)}


def _wait_for_markers_of(broker: str) -> None:
    # A busy producer's next transaction may be decided by then, so one sighting of each is enough.
    unfinished = _listed(broker, _DECIDED)

    def have_finished() -> bool:
        unfinished.intersection_update(_listed(broker, _DECIDED))
        return not unfinished

    if unfinished:
        wait_until(have_finished, f"the markers of {unfinished}")


def _listed(broker: str, wanted: tuple[bytes, ...]) -> set[bytes]:
    """The transactional ids in those states. A broker that is down has none."""
    host, port = broker.rsplit(":", 1)
    header = struct.pack(">hhihx", _LIST_TRANSACTIONS, 0, 0, 0)
    states = b"".join(bytes([len(state) + 1]) + state for state in wanted)
    any_producer = b"\1"
    request = header + bytes([len(wanted) + 1]) + states + any_producer + b"\0"
    try:
        connection = socket.create_connection((host, int(port)), PATIENCE_SECONDS)
    except ConnectionRefusedError:
        return set()
    with connection, connection.makefile("rb") as reply:
        connection.sendall(struct.pack(">i", len(request)) + request)
        reply.read(struct.calcsize(">iixih"))  # Size, correlation, tags, throttle and error.
        assert _length(reply) == 0, f"the broker does not know the states {wanted}"
        ids = set()
        for _ in range(_length(reply)):
            ids.add(reply.read(_length(reply)))
            reply.read(8)  # The producer's id.
            reply.read(_length(reply) + 1)  # The state, and tags.
        return ids


def _length(reply: BinaryIO) -> int:
    """Of a compact string or array: one less than a varint."""
    number = shift = 0
    while (byte := reply.read(1)[0]) >= 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    return (number | byte << shift) - 1
