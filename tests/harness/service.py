"""An HTTP service on loopback, for http-lookup to call."""

import asyncio
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

from kafka_broker import HOST, free_port


@dataclass(frozen=True)
class Request:
    target: str
    head: str
    time: float

    @property
    def value(self) -> str:
        return unquote(self.target.rpartition("/")[2])


@dataclass(frozen=True)
class Answer:
    body: bytes = b""
    status: int = 200
    #: In seconds. With None it never comes.
    delay: float | None = 0
    headers: dict[str, str] = field(default_factory=dict)


def shout(request: Request, delay: float | None = 0) -> Answer:
    return Answer(request.value.upper().encode(), delay=delay)


class Service:
    """It listens throughout a `with` block, and can be entered again on the same port."""

    def __init__(
        self, answer: Callable[[Request], Answer] = shout, tls: ssl.SSLContext | None = None
    ) -> None:
        self.answer = answer
        self.requests: list[Request] = []
        self.connections = 0
        self.most_in_flight = 0
        self._in_flight = 0
        self._tls = tls
        self._port = free_port()
        self.origin = f"{'https' if tls else 'http'}://{HOST}:{self._port}"
        self.url = f"{self.origin}/items/"

    def asked(self, value: str) -> list[Request]:
        return [request for request in self.requests if request.value == value]

    def __enter__(self) -> Self:
        listening = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._listen(listening),))
        self._thread.start()
        assert listening.wait(30), "the service cannot listen"
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._ending.set)
        self._thread.join()

    async def _listen(self, listening: threading.Event) -> None:
        self._loop, self._ending = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(
            self._serve, HOST, self._port, ssl=self._tls, backlog=1024
        )
        listening.set()
        await self._ending.wait()
        server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.connections += 1
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                self.requests.append(Request(head.split()[1], head, time.monotonic()))
                answer = self.answer(self.requests[-1])
                self._in_flight += 1
                self.most_in_flight = max(self.most_in_flight, self._in_flight)
                try:
                    await (reader.read() if answer.delay is None else asyncio.sleep(answer.delay))
                finally:
                    self._in_flight -= 1
                headers = {"Content-Length": str(len(answer.body)), **answer.headers}
                lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
                writer.write(f"HTTP/1.1 {answer.status} X\r\n{lines}\r\n".encode() + answer.body)
        except (asyncio.IncompleteReadError, asyncio.CancelledError, OSError):
            writer.transport.abort()
