"""Stands between Weir and a broker, and loses or alters the requests that a test chooses."""

import socket
import struct
import threading
from collections import Counter
from collections.abc import Callable, Iterator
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
    OFFSET_FETCH = 9
    DESCRIBE_GROUPS = 15
    API_VERSIONS = 18
    CREATE_TOPICS = 19
    DELETE_RECORDS = 21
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
        # Each gets a reply's frame, and must keep its length.
        self.alters_replies: dict[int, Callable[[bytes], bytes]] = {}
        #: The bytes of the replies, by client id.
        self.received: Counter[str] = Counter()
        self._listener = Listener(broker.proxy_port, self._serve)

    def close(self) -> None:
        self._listener.close()

    def hide(self, api: Api) -> None:
        """The broker then lists an unknown kind of request in its place."""

        def alter(frame: bytes) -> bytes:
            # From version 3 on, an entry is a key, two versions and an empty list of tags.
            for at in range(11, 11 + 7 * (frame[10] - 1), 7):
                if int.from_bytes(frame[at : at + 2]) == api:
                    return frame[:at] + (999).to_bytes(2) + frame[at + 2 :]
            return frame

        self.alters_replies[Api.API_VERSIONS] = alter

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
            apis: dict[int, tuple[int, str]] = {}
            replies = threading.Thread(
                target=self._pass_replies, args=[broker, client, doomed, apis]
            )
            replies.daemon = True
            replies.start()
            with suppress(OSError):
                self._pass_requests(client, broker, doomed, apis)
            _hang_up(client, broker)
            replies.join()

    def _pass_requests(
        self,
        client: socket.socket,
        broker: socket.socket,
        doomed: dict[int, Loss],
        apis: dict[int, tuple[int, str]],
    ) -> None:
        for frame in frames(client):
            api, _version, correlation, length = struct.unpack_from(">hhih", frame, 4)
            apis[correlation] = api, frame[14 : 14 + max(length, 0)].decode()
            if (loss := self._loss) is not None and (api in loss.apis or not loss.apis):
                if not loss.reaches_broker:
                    loss.count += 1
                    return
                doomed[correlation] = loss
            is_altered = self.only_validates_topics and api == Api.CREATE_TOPICS
            broker.sendall(frame[:-1] + b"\1" if is_altered else frame)

    def _pass_replies(
        self,
        broker: socket.socket,
        client: socket.socket,
        doomed: dict[int, Loss],
        apis: dict[int, tuple[int, str]],
    ) -> None:
        with suppress(OSError):
            for frame in frames(broker):
                (correlation,) = struct.unpack_from(">i", frame, 4)
                if correlation in doomed:
                    doomed[correlation].count += 1
                    break
                api, client_id = apis.pop(correlation)
                self.received[client_id] += len(frame)
                alter = self.alters_replies.get(api)
                client.sendall(alter(frame) if alter else frame)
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
