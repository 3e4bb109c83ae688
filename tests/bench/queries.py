"""Queries of a count on 64 partitions, while it takes 5,000 records a second."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count

from bench.arena import Arena
from bench.event_time import await_balance, launch, start_afresh
from harness.endpoint import Endpoint
from harness.kafka import Record
from harness.programs import BUILD

CLIENTS = 64


def measure(arena: Arena, keys: int, processes: int, seconds: int) -> Iterator[tuple[str, float]]:
    """With two processes, the first passes half of the queries on."""
    start_afresh(arena, 64)
    arena.kafka.write_with_kcat("timed", (f"key-{n}\t" for n in range(keys)), keyed=True)
    endpoints = [Endpoint() for _ in range(processes)]
    numbers = count(step=7)
    with ExitStack() as stack:
        running = [
            stack.enter_context(
                launch(
                    arena, f"-Xapplication.server={each.address}", name=str(n), program="queried"
                )
            )
            for n, each in enumerate(endpoints)
        ]
        await_balance(running)
        first = running[0]
        first.wait_until(lambda: sum(arena.kafka.committed(arena.id, "timed")) == keys, 0.2)
        # A commit reaches queries a moment after Kafka has it. These keys lie in all partitions.
        last = [f"key-{number}" for number in range(keys - 1000, keys)]
        first.wait_until(
            lambda: len(endpoints[0].query("counts", key=last, limit=1000)["rows"]) == 1000, 0.2
        )

        def one_round() -> list[Record]:
            return [Record(b"key-%d" % (next(numbers) % keys), b"") for _ in range(100)]

        stack.enter_context(arena.kafka.traffic("timed", one_round, {"partitioner": "consistent"}))
        command = [BUILD / "tests/bench/http-load", endpoints[0].port, CLIENTS, keys, seconds]
        before = sum(process.now().cpu for process in running)
        right, refused, wrong = map(int, subprocess.check_output(list(map(str, command))).split())
        cpu = sum(process.now().cpu for process in running) - before
        assert right > 0
        assert wrong == 0, f"{wrong} answers were wrong or went back"
        yield "HTTP answers a second", right / seconds
        yield "HTTP answers for each second of CPU", right / cpu
        yield "HTTP refusals", refused
        if processes == 1:
            first.tell(str(keys))
            first.wait_to_say("done")
            for _, line in first.lines:
                if line.startswith("timed\t"):
                    _, name, microseconds = line.split("\t")
                    yield f"{name}: µs of CPU", float(microseconds)
