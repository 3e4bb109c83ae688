"""What many processes and many tasks cost, and how soon dead processes are replaced."""

import re
import signal
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, redirect_stdout
from itertools import count

from bench.arena import Arena
from bench.event_time import await_balance, launch, start_afresh
from bench.watch import Watched
from harness.fleet import Fleet, decode_coordination
from harness.formats import now
from harness.kafka import Record
from harness.programs import Apps, Programs
from harness.relay import Relay
from harness.waiting import wait_until

STANDBYS = "-Xnum.standby.replicas=1"
#: These clients carry the application's own records.
AT_WORK = re.compile(r"-(input|restore|sampler|writer|manifest)$")


def coordination_bytes(arena: Arena, relay: Relay, processes: int, seconds: int) -> list[float]:
    """What each receives a second. It has 32 partitions of the input, and of a repartition."""
    partitions = 32 * processes
    start_afresh(arena, partitions)
    options = [STANDBYS, "-Xmax.warmup.replicas=1000"]
    numbers = count(step=7)

    def trickle() -> list[Record]:
        return [Record(b"", b"%d" % now(), partition=next(numbers) % partitions)]

    with ExitStack() as stack:
        address = relay.settings["bootstrap.servers"]
        running = [
            stack.enter_context(launch(arena, *options, name=str(n), address=address))
            for n in range(processes)
        ]
        await_balance(running)
        with arena.kafka.traffic("timed", trickle):
            running[0].wait_until(lambda: len(arena.kafka.read("out")) > 200, 0.5)
            relay.received.clear()
            time.sleep(seconds)
            received = dict(relay.received)
    by_process: dict[str, float] = {}
    for client, size in received.items():
        if not AT_WORK.search(client):
            (name,) = re.findall(r"-([0-9a-f]{16})(?:-|$)", client)
            by_process[name] = by_process.get(name, 0) + size / seconds
    assert len(by_process) == processes
    return sorted(by_process.values())


def _idle_share(process: Watched, seconds: int) -> float:
    time.sleep(3)
    began = process.now()
    time.sleep(seconds)
    return 100 * (process.now().cpu - began.cpu) / seconds


def many_tasks(arena: Arena, tasks: int, seconds: int) -> Iterator[tuple[str, float]]:
    """Half of them read the input, and half keep windows behind a repartition."""
    start_afresh(arena, tasks // 2)
    arena.kafka.write("timed", [Record(b"", b"%d" % now(), partition=p) for p in range(tasks // 2)])
    with launch(arena, "-Xstartup.timeout.ms=300000") as process:
        process.wait_to_say("state: running")
        process.wait_until(lambda: min(arena.kafka.committed(arena.id, "timed")) == 1, 0.5)
        yield "idle: % of a core", _idle_share(process, seconds)
        process.stop()
    with launch(arena) as process:
        yield "restart: s of CPU", process.wait_to_say("state: running").cpu


def takeover(arena: Arena, deputies: int) -> float:
    """Seconds until all input is committed again, after the leader and the first watchers die."""
    arena.clear()
    arena.kafka.delete("out")
    with redirect_stdout(None), closing(Programs(arena.state / "runs")) as programs:
        settings = {"num.standby.replicas": str(deputies + 1), "session.timeout.ms": "10000"}
        fleet = Fleet(Apps(programs, arena.kafka), settings, partitions=12)
        processes = {name: fleet.start(name) for name in "abcdef"}
        fleet.wait_for_balance(*processes.values())
        with fleet.traffic():
            # Until the standbys are warm.
            time.sleep(5)
            records = reversed(arena.kafka.pairs(fleet.coordination))
            texts = (decode_coordination(value or b"") for _, value in records)
            plan = next(text for text in texts if "plan {" in text)
            names = re.findall(r'incarnation: \d+\s+process \{\s+name: "(\w)-', plan)
            victims = ["a", *[name for name in names if name != "a"][:deputies]]
            for name in victims:
                processes[name].send(signal.SIGKILL)
            killed = time.monotonic()
            fleet.wait_for_progress()
            took = time.monotonic() - killed
        wait_until(lambda: fleet.counts() == fleet.expected(), "exact counts")
    return took


def summary(received: list[float]) -> dict[str, float]:
    return {"mean": statistics.mean(received), "most": max(received)}
