"""What watermarks cost: a later close when live, and state in a replay."""

import random
import statistics
import time
from collections import defaultdict

from bench.arena import Arena
from bench.watch import Watched
from harness.formats import DAY, MINUTE, now
from harness.kafka import Record
from harness.programs import BUILD


def _start_afresh(arena: Arena) -> None:
    arena.clear()
    arena.kafka.create("timed", partitions=4)


def _launch(arena: Arena, *options: str) -> Watched:
    common = ["-b", arena.kafka.address, "--application-id", arena.id]
    program = str(BUILD / "tests/bench/event-time")
    return Watched([program, *common, "--state-dir", str(arena.state), *options])


def closing_delays(arena: Arena, guarantee: str, repartitions: int, seconds: int) -> list[float]:
    """In ms, how much later each window closes than stream time passes its end.

    One partition stays empty.
    """
    _start_afresh(arena)
    options = [f"--repartitions={repartitions}", f"-Xprocessing.guarantee={guarantee}"]
    with _launch(arena, *options) as process:
        process.wait_to_say("state: running")

        def one_round() -> list[Record]:
            return [Record(b"", b"%d" % (now() - n), partition=n % 3) for n in range(12)]

        with arena.kafka.traffic("timed", one_round):
            end = time.monotonic() + seconds + 3 * repartitions
            process.wait_until(lambda: time.monotonic() > end, 0.1)
            results = arena.kafka.pairs("out")
    delays = defaultdict(list)
    for key, value in results:
        delays[key].append(float(value or b""))
    usual = statistics.median(delays[b"stream time"])
    return [delay - usual for delay in delays[b"window"]]


def replay_peaks(arena: Arena, days: int, records_a_day: int) -> tuple[float, float]:
    """MB of memory and of LMDB. The sparser a partition, the faster it passes through time."""
    _start_afresh(arena)
    chance = random.Random(1)
    count = days * records_a_day // arena.shrink
    times = [DAY + n * days * DAY // count - chance.randrange(5000) for n in range(count)]
    # kcat sends these keys to one partition each.
    keys = chance.choices(("a", "b", "d", "e"), (4, 3, 2, 1), k=count)
    lines = (f"{key}\t{moment}" for key, moment in zip(keys, times, strict=True))
    arena.kafka.write_with_kcat("timed", lines, keyed=True)
    assert all(arena.kafka.ends("timed"))
    options = ["--size=1m", "--grace=5s", "--input-complete", "-Xlate.record.action=fail"]
    with _launch(arena, *options) as process:
        process.wait_for_exit()
    windows = {moment // MINUTE * 101 + moment % 101 for moment in times}
    assert len(arena.kafka.read("out")) == len(windows), "the replay's output is wrong"
    files = sum(path.stat().st_size for path in arena.state.rglob("data.mdb"))
    return process.peak_megabytes, files / 2**20
