"""A broker's produce quota, for which confluent-kafka has no call."""

import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from harness.waiting import PATIENCE_SECONDS, wait_until
from kafka_broker.cluster import Broker
from kafka_broker.ports import HOST

_DESCRIBE_CLIENT_QUOTAS = 48
_ALTER_CLIENT_QUOTAS = 49
_NULL = struct.pack(">h", -1)
_ONE = struct.pack(">i", 1)


@contextmanager
def produce_quota(broker: Broker, bytes_a_second: int) -> Iterator[None]:
    """Each client id has that quota for the `with` block."""
    _alter(broker, bytes_a_second, removes=False)
    try:
        yield
    finally:
        _alter(broker, 0, removes=True)


def _alter(broker: Broker, rate: int, *, removes: bool) -> None:
    key = _text("producer_byte_rate")
    any_client = _ONE + _text("client-id")
    change = _ONE + key + struct.pack(">d?", rate, removes)
    reply = _ask(broker, _ALTER_CLIENT_QUOTAS, _ONE + any_client + _NULL + change + b"\0")
    _throttle, _entries, error = struct.unpack_from(">iih", reply)
    assert error == 0, reply
    query = any_client + b"\1" + _NULL + b"\0"
    wait_until(
        lambda: (key in _ask(broker, _DESCRIBE_CLIENT_QUOTAS, query)) != removes, "the quota"
    )


def _text(text: str) -> bytes:
    return struct.pack(">h", len(text)) + text.encode()


def _ask(broker: Broker, api: int, body: bytes) -> bytes:
    """In version 0 of that request."""
    request = struct.pack(">hhi", api, 0, 1) + _NULL + body
    with socket.create_connection((HOST, broker.port), PATIENCE_SECONDS) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as stream:
            return stream.read(int.from_bytes(stream.read(4)))[4:]
