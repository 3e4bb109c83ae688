"""Stands between clients and a cluster's proxied listeners, to cut some clients off."""

import asyncio
import struct
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from kafka_broker import HOST, Broker, Cluster

# A request starts with its size, API key, version and correlation id, then its client id's length.
_HEADER = struct.Struct(">ihhih")


@dataclass(frozen=True)
class _Link:
    client_id: str
    to_client: asyncio.StreamWriter


class Relay:
    """Serves `cluster.proxy_address` in a `with` block. A prefix is one of `client.id`."""

    def __init__(self, cluster: Cluster) -> None:
        self._brokers = cluster.brokers
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._servers: list[asyncio.Server] = []
        self._links: set[_Link] = set()
        self._refused: tuple[str, ...] = ()
        self._unanswered: tuple[str, ...] = ()

    def __enter__(self) -> Self:
        self._thread.start()
        self._call(self._listen())
        return self

    def __exit__(self, *_: object) -> None:
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @contextmanager
    def cut(self, prefix: str) -> Iterator[None]:
        """Breaks these clients' connections, and every new one."""
        self._refused = (prefix,)
        self._call(self._disconnect(prefix))
        try:
            yield
        finally:
            self._refused = ()

    @contextmanager
    def losing_replies(self, prefix: str) -> Iterator[None]:
        """The brokers act on these clients' requests, unheard. Then the connections break."""
        self._unanswered = (prefix,)
        try:
            yield
        finally:
            self._call(self._disconnect(prefix))

    def _call(self, job: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(job, self._loop).result()

    async def _listen(self) -> None:
        for broker in self._brokers:
            serve = partial(self._serve, broker)
            self._servers.append(await asyncio.start_server(serve, HOST, broker.proxy_port))

    async def _close(self) -> None:
        for server in self._servers:
            server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _disconnect(self, prefix: str) -> None:
        for link in self._links:
            if link.client_id.startswith(prefix):
                link.to_client.transport.abort()
        self._unanswered = ()

    async def _serve(
        self, broker: Broker, requests: asyncio.StreamReader, to_client: asyncio.StreamWriter
    ) -> None:
        with suppress(OSError, EOFError, asyncio.CancelledError):
            header = await requests.readexactly(_HEADER.size)
            client_id = await requests.readexactly(max(_HEADER.unpack(header)[-1], 0))
            link = _Link(client_id.decode(), to_client)
            replies, to_broker = await asyncio.open_connection(HOST, broker.behind_proxy_port)
            self._links.add(link)
            try:
                if not link.client_id.startswith(self._refused):
                    to_broker.write(header + client_id)
                    await asyncio.gather(
                        self._copy(link, requests, to_broker), self._copy(link, replies, to_client)
                    )
            finally:
                self._links.remove(link)
                to_broker.close()
        to_client.close()

    async def _copy(
        self, link: _Link, source: asyncio.StreamReader, target: asyncio.StreamWriter
    ) -> None:
        with suppress(OSError):
            while data := await source.read(1 << 18):
                if target is not link.to_client or not link.client_id.startswith(self._unanswered):
                    target.write(data)
                    await target.drain()
        target.close()
