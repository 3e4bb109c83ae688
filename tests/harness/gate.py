"""Stands between Weir and a broker, and delays the requests that a test chooses."""

import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from harness.listener import Listener
from harness.relay import COMMITS, Api, frames
from kafka_broker.cluster import Broker
from kafka_broker.ports import HOST

_PRODUCE = 0


@dataclass(frozen=True)
class Request:
    api: int
    version: int
    correlation: int
    body: bytes

    @staticmethod
    def parse(frame: bytes) -> "Request":
        api, version, correlation, client_id_size = struct.unpack_from(">hhih", frame, 4)
        return Request(api, version, correlation, frame[14 + max(client_id_size, 0) :])

    def writes_to(self, topic: str) -> bool:
        # A name follows its size, which is one more in the later versions.
        name = bytes([len(topic) + (self.version >= 9)]) + topic.encode()
        return self.api == _PRODUCE and name in self.body

    @property
    def completes_a_commit(self) -> bool:
        return self.api in COMMITS

    @property
    def transaction_that_it_ends(self) -> str | None:
        if self.api != Api.END_TRANSACTION:
            return None
        return self.body[2 : 2 + self.body[1] - (self.version >= 3)].decode()


class Gate:
    """Requests keep their order, so one that waits holds up the rest of its connection."""

    def __init__(self, broker: Broker) -> None:
        self.settings = {"bootstrap.servers": f"{HOST}:{broker.proxy_port}"}
        self.delayed: list[Request] = []
        # Those of them that the broker has answered, whether or not their sender still listens.
        self.answered: list[Request] = []
        self._broker_address = (HOST, broker.behind_proxy_port)
        self._chooses: Callable[[Request], bool] = lambda _: False
        self._seconds: float | None = None
        self._opened = threading.Event()
        self._is_closed = False
        self._listener = Listener(broker.proxy_port, self._serve)

    def delay(self, chooses: Callable[[Request], bool], seconds: float | None = None) -> None:
        """Each chosen request waits that long, or else until `open`."""
        self._seconds = seconds
        self._chooses = chooses

    def hold_the_commit_after_a_write_to(self, topic: str) -> None:
        has_written = False

        def chooses(request: Request) -> bool:
            nonlocal has_written
            has_written = has_written or request.writes_to(topic)
            return has_written and request.completes_a_commit

        self.delay(chooses)

    def open(self) -> None:
        self._opened.set()

    def close(self) -> None:
        """What still waits is lost."""
        self._is_closed = True
        self._opened.set()
        self._listener.close()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(self._broker_address) as broker:
            for end in (client, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            late: dict[int, Request] = {}
            replies = threading.Thread(target=self._pass_replies, args=[broker, client, late])
            replies.daemon = True
            replies.start()
            with suppress(OSError):
                self._pass_requests(client, broker, late)
            # The broker answers what it has got before it sees this end.
            broker.shutdown(socket.SHUT_WR)
            replies.join()

    def _pass_requests(
        self, client: socket.socket, broker: socket.socket, late: dict[int, Request]
    ) -> None:
        for frame in frames(client):
            if self._chooses(request := Request.parse(frame)):
                late[request.correlation] = request
                self.delayed.append(request)
                self._opened.wait(self._seconds)
            if self._is_closed:
                return
            broker.sendall(frame)

    def _pass_replies(
        self, broker: socket.socket, client: socket.socket, late: dict[int, Request]
    ) -> None:
        with suppress(OSError):
            for frame in frames(broker):
                if request := late.pop(int.from_bytes(frame[4:8]), None):
                    self.answered.append(request)
                with suppress(OSError):
                    client.sendall(frame)
            client.shutdown(socket.SHUT_RDWR)
