"""A connection to a broker that is far away."""

import queue
import socket
import threading
import time
from contextlib import suppress

from harness.listener import Listener
from kafka_broker.ports import HOST


class SlowLink:
    """Passes bytes between two ports of this machine, each way half a round trip late."""

    def __init__(self, port: int, target_port: int, round_trip_seconds: float) -> None:
        self._target_port = target_port
        self._delay = round_trip_seconds / 2
        self._listener = Listener(port, self._serve)

    def close(self) -> None:
        self._listener.close()

    def _serve(self, client: socket.socket) -> None:
        # TCP's own handshake.
        time.sleep(2 * self._delay)
        with suppress(OSError), client, socket.create_connection((HOST, self._target_port)) as far:
            replies = threading.Thread(target=self._pass, args=[far, client], daemon=True)
            replies.start()
            self._pass(client, far)
            replies.join()

    def _pass(self, source: socket.socket, target: socket.socket) -> None:
        on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

        def receive() -> None:
            with suppress(OSError):
                while data := source.recv(1 << 16):
                    on_the_way.put((time.monotonic() + self._delay, data))
            on_the_way.put((0, b""))

        threading.Thread(target=receive, daemon=True).start()
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (parcel := on_the_way.get())[1]:
                time.sleep(max(parcel[0] - time.monotonic(), 0))
                target.sendall(parcel[1])
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
