"""Stands between Weir and a broker, and loses or alters the requests that a test chooses."""

import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum

from harness.listener import Listener
from kafka_broker.cluster import Broker
from kafka_broker.ports import HOST


class Api(IntEnum):
    """Kafka's numbers for its kinds of request."""

    LIST_OFFSETS = 2
    OFFSET_COMMIT = 8
    DESCRIBE_GROUPS = 15
    CREATE_TOPICS = 19
    ADD_PARTITIONS_TO_TRANSACTION = 24
    ADD_OFFSETS_TO_TRANSACTION = 25
    END_TRANSACTION = 26


# The request that completes a commit, without a transaction and with one.
COMMITS = (Api.OFFSET_COMMIT, Api.END_TRANSACTION)


@dataclass
class Loss:
    apis: tuple[Api, ...]
    reaches_broker: bool
    count: int = 0


class Relay:
    """Each loss also ends its connection, as a fault of the network would."""

    def __init__(self, broker: Broker) -> None:
        self.settings = {"bootstrap.servers": f"{HOST}:{broker.proxy_port}"}
        self._broker_address = (HOST, broker.behind_proxy_port)
        self._loss: Loss | None = None
        # The broker then says that it has created a topic, and does not.
        self.only_validates_topics = False
        self._listener = Listener(broker.proxy_port, self._serve)

    def close(self) -> None:
        self._listener.close()

    @contextmanager
    def losing(self, *apis: Api, reaches_broker: bool = False) -> Iterator[Loss]:
        """In the block, loses these requests or all, or with `reaches_broker` their replies."""
        self._loss = Loss(apis, reaches_broker)
        try:
            yield self._loss
        finally:
            self._loss = None

    def _serve(self, client: socket.socket) -> None:
        with client, socket.create_connection(self._broker_address) as broker:
            for end in (client, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            doomed: dict[int, Loss] = {}
            replies = threading.Thread(target=_pass_replies, args=[broker, client, doomed])
            replies.daemon = True
            replies.start()
            with suppress(OSError):
                self._pass_requests(client, broker, doomed)
            _hang_up(client, broker)
            replies.join()

    def _pass_requests(
        self, client: socket.socket, broker: socket.socket, doomed: dict[int, Loss]
    ) -> None:
        for frame in frames(client):
            api, _version, correlation = struct.unpack_from(">hhi", frame, 4)
            if (loss := self._loss) is not None and (api in loss.apis or not loss.apis):
                if not loss.reaches_broker:
                    loss.count += 1
                    return
                doomed[correlation] = loss
            is_altered = self.only_validates_topics and api == Api.CREATE_TOPICS
            broker.sendall(frame[:-1] + b"\1" if is_altered else frame)


def _pass_replies(broker: socket.socket, client: socket.socket, doomed: dict[int, Loss]) -> None:
    with suppress(OSError):
        for frame in frames(broker):
            (correlation,) = struct.unpack_from(">i", frame, 4)
            if correlation in doomed:
                doomed[correlation].count += 1
                break
            client.sendall(frame)
    _hang_up(client, broker)


def frames(source: socket.socket) -> Iterator[bytes]:
    with source.makefile("rb") as stream:
        while len(prefix := stream.read(4)) == 4:
            size = int.from_bytes(prefix)
            if len(body := stream.read(size)) < size:
                return
            yield prefix + body


def _hang_up(*ends: socket.socket) -> None:
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
