"""Each interface beside plain code that does the same, on a small and a large input.

All figures are µs of CPU a record.
"""

import json
import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from bench.arena import BARE, EXACTLY_ONCE, WEIR, Arena, Workload
from bench.inputs import LOAD
from ecosystem.servers import Postgres
from harness.programs import BUILD
from harness.waiting import wait_until
from kafka_broker import HOST

#: Takes WEIR or BARE.
Trial = Callable[[str], float]

_SERDES = ("json-read", "json-schema", "avro-read", "avro-write", "csv-read", "compact-read")
_TIMESTAMP = {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}


def trials(arena: Arena) -> Iterator[tuple[str, Trial]]:
    """Each is good until the next is asked for."""
    sizes = [100_000 // arena.shrink, 1_000_000 // arena.shrink]
    for case in _SERDES:
        for fields in (10, 100):
            yield f"{case}, {fields} fields", partial(_alone, arena, case, fields, "")
    with _registry() as url:
        for case in ("avro-logical-type", "unknown-schema-id"):
            yield case, partial(_alone, arena, case, 1, url)
    for rows in sizes:
        yield f"scan, {rows:,} rows", partial(_alone, arena, "scan", rows, str(arena.state))
        yield f"file, {rows:,} lines", partial(_file, arena, rows)
        yield f"ten headers, {rows:,} records", partial(_headers, arena, rows)
        yield f"foreign-key join, {rows:,} rows", partial(_foreign_join, arena, rows)
    with closing(Postgres()) as server:
        for case in ("postgres-upserts", "postgres-erasures", "postgres-append"):
            for rows in (size // 2 for size in sizes):
                yield f"{case}, {rows:,} rows", partial(_with_server, arena, server, case, rows)


def _alone(arena: Arena, case: str, size: int, place: str, who: str) -> float:
    shutil.rmtree(arena.state, ignore_errors=True)
    command = [str(BUILD / "tests/bench/interfaces"), case, "weir" if who == WEIR else "baseline"]
    return float(subprocess.check_output([*command, str(size), place], cwd=arena.state.parent))


def _with_server(arena: Arena, server: Postgres, case: str, rows: int, who: str) -> float:
    def spent() -> float:
        """By the server's children that have ended."""
        fields = Path(f"/proc/{server.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def children() -> set[str]:
        return set(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split())

    def has_session() -> bool:
        with suppress(OSError):
            titles = [Path(f"/proc/{each}/cmdline").read_text() for each in children()]
            # One that has ended, and is not yet counted, has none.
            return any(HOST in title or not title for title in titles)
        return True

    wait_until(lambda: not has_session(), "the end of earlier sessions")
    before = spent()
    own = _alone(arena, case, rows, server.uri, who)
    wait_until(lambda: not has_session(), "the end of the server's session")
    return own + (spent() - before) * 1e6 / rows


@contextmanager
def _registry() -> Iterator[str]:
    """Knows only the id 1."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            is_known = self.path.startswith("/schemas/ids/1")
            schema = json.dumps({"type": "record", "name": "Row", "fields": [_TIMESTAMP]})
            answer = {"schema": schema} if is_known else {"error_code": 40403, "message": "none"}
            self.send_response(200 if is_known else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_: object) -> None:
            """Is silent."""

    with HTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


def _file(arena: Arena, lines: int, who: str) -> float:
    path = arena.state.parent / "lines.txt"
    path.write_text("".join(f"key-{number}\t{number:064}\n" for number in range(lines)))
    weir = [str(BUILD / "tests/bench/workloads"), "--workload=copy", "--topic=in", "--input"]
    awk = ["awk", "-F\t", '{ print $1 "\\t" $2 }']
    with path.with_suffix(".out").open("wb") as out:
        command = [*(weir if who == WEIR else awk), str(path)]
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    assert path.with_suffix(".out").read_bytes() == path.read_bytes()
    return (usage.ru_utime + usage.ru_stime) * 1e6 / lines


def _load(arena: Arena, topic: str, *arguments: object) -> str:
    return subprocess.check_output(
        [LOAD, arena.kafka.address, topic, *map(str, arguments)], text=True
    )


def _run(arena: Arena, who: str, job: str, records: int) -> float:
    with arena.launch(who, Workload(job, "live", EXACTLY_ONCE), "live", "--until-end") as process:
        return process.wait_for_exit().cpu * 1e6 / records


def _headers(arena: Arena, records: int, who: str) -> float:
    arena.clear()
    _load(arena, "live", "fill", records, 1000, 64, 10)
    cost = _run(arena, who, "copy", records)
    assert _load(arena, "out", "digest", "all") == _load(arena, "live", "digest", "all")
    return cost


def _foreign_join(arena: Arena, rows: int, who: str) -> float:
    """The baseline only keeps the two tables, and writes one of them out."""
    arena.clear()
    arena.kafka.create("foreign", partitions=4)
    for topic in ("live", "foreign"):
        _load(arena, topic, "fill", rows, rows, 64)
    cost = _run(arena, WEIR, "tables" if who == BARE else "foreign-join", rows)
    assert _load(arena, "out", "digest", "last") == _load(arena, "live", "digest", "last")
    return cost
