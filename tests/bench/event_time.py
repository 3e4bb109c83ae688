"""What watermarks cost: a later close when live, and state in a replay."""

import random
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack

from bench.arena import Arena
from bench.watch import Watched
from harness.formats import DAY, MINUTE, now
from harness.kafka import Record


def start_afresh(arena: Arena, partitions: int = 4) -> None:
    arena.clear()
    arena.kafka.create("timed", partitions=partitions)


def launch(
    arena: Arena, *options: str, name: str = "", program: str = "event-time", address: str = ""
) -> Watched:
    command = [str(arena.build / "tests/bench" / program), "-b", address or arena.kafka.address]
    command += ["--application-id", arena.id, "--state-dir", str(arena.state / name)]
    return Watched([*command, *options])


def await_balance(processes: list[Watched]) -> None:
    """Until all run, with equal shares of the tasks."""

    def share_of(process: Watched) -> int:
        said = "".join(line for _, line in process.lines)
        tasks = re.findall(r"tasks: active \[(.*?)\]", said)
        is_running = re.findall(r"state: (\w+)", said)[-1:] == ["running"]
        return len(tasks[-1].split()) if tasks and is_running else 0

    processes[0].wait_until(
        lambda: len({*map(share_of, processes), 0}) == 2 and all(map(share_of, processes)), 0.2
    )


def closing_delays(
    arena: Arena, guarantee: str, repartitions: int, processes: int, seconds: int
) -> list[float]:
    """In ms, how much later each window closes than stream time passes its end.

    Each process has four partitions. One of all stays empty.
    """
    partitions = 4 * processes
    start_afresh(arena, partitions)
    options = [f"--repartitions={repartitions}", f"-Xprocessing.guarantee={guarantee}"]
    with ExitStack() as stack:
        running = [
            stack.enter_context(launch(arena, *options, name=str(n))) for n in range(processes)
        ]
        await_balance(running)
        process = running[0]

        def one_round() -> list[Record]:
            return [
                Record(b"", b"%d" % (now() - n), partition=n % (partitions - 1))
                for n in range(3 * partitions)
            ]

        with arena.kafka.traffic("timed", one_round):
            end = time.monotonic() + seconds + 3 * repartitions
            process.wait_until(lambda: time.monotonic() > end, 0.1)
            results = arena.kafka.pairs("out")
    delays = defaultdict(list)
    for key, value in results:
        delays[key].append(float(value or b""))
    usual = statistics.median(delays[b"stream time"])
    return [delay - usual for delay in delays[b"window"]]


def ordering_delays(arena: Arena, processes: int, repartitions: int, seconds: int) -> list[float]:
    """In ms, from when each record is written until a processor has it in order of time.

    There is one a second, on 64 partitions. With no repartition a task has one ordered input.
    """
    start_afresh(arena, 64)
    options = [f"--repartitions={repartitions}", "--size=0s"]
    with ExitStack() as stack:
        for number in range(processes):
            process = stack.enter_context(launch(arena, *options, name=str(number)))
            process.wait_to_say("state: running")

        def trickle() -> Iterator[tuple[str, Record]]:
            # The first few fall in the last rebalance.
            for number in range(-3, seconds):
                yield "timed", Record(b"", b"%d" % now(), partition=number * 7 % 64)
                # Off the grid of the commits.
                time.sleep(1.013)

        arena.kafka.write_in_turn(trickle())
        results = sorted(arena.kafka.read("out"), key=lambda record: record.time or 0)
    assert len(results) == seconds + 3, "records are still held"
    return [float(record.value or b"") for record in results[3:]]


def ordered_replay_peak(arena: Arena, days: int, records_a_day: int, limit: int) -> float:
    """MB of memory under that `memory.max.bytes`, while records wait behind a repartition."""
    start_afresh(arena)
    count = days * records_a_day // arena.shrink
    keys = random.Random(1).choices(("a", "b", "d", "e"), (4, 3, 2, 1), k=count)
    lines = (f"{key}\t{DAY + n * days * DAY // count}" for n, key in enumerate(keys))
    arena.kafka.write_with_kcat("timed", lines, keyed=True)
    with launch(arena, "--size=0s", "--input-complete", f"-Xmemory.max.bytes={limit}") as process:
        process.wait_for_exit()
    return process.peak_megabytes


def replay_peaks(arena: Arena, days: int, records_a_day: int) -> tuple[float, float]:
    """MB of memory and of LMDB. The sparser a partition, the faster it passes through time."""
    start_afresh(arena)
    chance = random.Random(1)
    count = days * records_a_day // arena.shrink
    times = [DAY + n * days * DAY // count - chance.randrange(5000) for n in range(count)]
    # kcat sends these keys to one partition each.
    keys = chance.choices(("a", "b", "d", "e"), (4, 3, 2, 1), k=count)
    lines = (f"{key}\t{moment}" for key, moment in zip(keys, times, strict=True))
    arena.kafka.write_with_kcat("timed", lines, keyed=True)
    assert all(arena.kafka.ends("timed"))
    options = ["--size=1m", "--grace=5s", "--input-complete", "-Xlate.record.action=fail"]
    with launch(arena, *options) as process:
        process.wait_for_exit()
    windows = {moment // MINUTE * 101 + moment % 101 for moment in times}
    assert len(arena.kafka.read("out")) == len(windows), "the replay's output is wrong"
    files = sum(path.stat().st_size for path in arena.state.rglob("data.mdb"))
    return process.peak_megabytes, files / 2**20
