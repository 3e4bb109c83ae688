"""What collections, an error policy on large values and crowded windows cost."""

import random
import time
from collections.abc import Iterator
from itertools import islice

from bench.arena import Arena
from bench.watch import Watched
from harness.formats import now
from harness.kafka import Record
from harness.programs import BUILD

MILLION = 1_000_000


def _start_afresh(arena: Arena) -> None:
    arena.clear()
    arena.kafka.create("in")


def _launch(arena: Arena, topology: str, *options: str) -> Watched:
    common = ["-b", arena.kafka.address, "--application-id", arena.id]
    program = [str(BUILD / "tests/probe/collection-probe"), "--topology", topology]
    return Watched([*program, *common, "--state-dir", str(arena.state), *options])


def _write(arena: Arena, records: Iterator[Record]) -> None:
    while chunk := list(islice(records, 50_000)):
        arena.kafka.write("in", chunk)


def _answers(arena: Arena) -> list[bytes | None]:
    return [value for _, value in arena.kafka.pairs("out")]


def element_changes(arena: Arena, size: int, seconds: int) -> tuple[float, float]:
    """µs of CPU and changelog bytes for each change, of a million elements in maps of that size.

    Each record also asks for the sizes and both ends of its map and of a list as long.
    """
    _start_afresh(arena)
    total = MILLION // arena.shrink
    size, step = min(size, total), min(size, 1000)
    arena.kafka.write(
        "in",
        (
            Record(b"%d" % (at // size), b"fill %d %d" % (at % size, at % size + step))
            for at in range(0, total, step)
        ),
    )
    with _launch(arena, "collections", "--until-end") as process:
        process.wait_for_exit()
    changelog = f"{arena.id}-maps-changelog"
    (filled,), (before,) = arena.kafka.ends(changelog), arena.kafka.ends("in")
    chance = random.Random(1)

    def one_round() -> Iterator[Record]:
        for at in chance.sample(range(total), 50):
            yield Record(b"%d" % (at // size), b"put %d 7" % (at % size))

    with _launch(arena, "collections") as process:
        began = process.wait_to_say("state: running")
        with arena.kafka.traffic("in", one_round):
            process.wait_until(lambda: time.monotonic() > began.time + seconds, 0.1)
        ends = arena.kafka.ends("in")
        ended = process.wait_until(lambda: arena.kafka.committed(arena.id, "in") == ends)
    logged = [each for each in arena.kafka.read(changelog) if (each.offset or 0) >= filled]
    changes = ends[0] - before
    written = sum(len(each.key or b"") + len(each.value or b"") for each in logged)
    return (ended.cpu - began.cpu) * 1e6 / changes, written / changes


def clearing_peak(arena: Arena) -> float:
    """In MB, of a run that clears a map and a list of a million elements each, and erases them."""
    _start_afresh(arena)
    fills = range(0, MILLION // arena.shrink, 1000)
    for commands in ([b"fill %d %d" % (at, at + 1000) for at in fills], [b"clear"]):
        arena.kafka.write("in", [Record(b"k", each) for each in commands])
        with _launch(arena, "collections", "--until-end") as process:
            process.wait_for_exit()
    assert b"0 0 0 0 0 0" in _answers(arena)
    return process.peak_megabytes


def policy_cost(arena: Arena, members: int, policy: str) -> float:
    """µs of CPU for each record, which is added to one of 10 sets of that size."""
    _start_afresh(arena)
    count = MILLION // arena.shrink
    _write(
        arena, (Record(b"%d" % (at % 10), b"user-%d" % (at // 10 % members)) for at in range(count))
    )
    handler = f"-Xprocessing.exception.handler={policy}"
    with _launch(arena, "sets", "--until-end", handler) as process:
        cost = process.wait_for_exit().cpu * 1e6 / count
    assert arena.kafka.committed(arena.id, "in") == [count]
    return cost


def crowded_windows_peak(arena: Arena, topology: str) -> float:
    """In MB, under a limit of 64 MB, while a million windows fill and close."""
    _start_afresh(arena)
    windows = MILLION // arena.shrink
    keys = windows if topology == "tumbling" else windows // 1000
    start = now() // 3_600_000 * 3_600_000 - 7_200_000
    _write(arena, (Record(b"key-%d" % key, b"", start) for key in range(keys)))
    arena.kafka.write("in", [Record(b"last", b"", start + 3_600_000)])
    with _launch(arena, topology, "--until-end", f"-Xmemory.max.bytes={64 << 20}") as process:
        process.wait_for_exit()
    assert _answers(arena) == [b"1"] * windows
    return process.peak_megabytes
