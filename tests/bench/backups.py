"""What an import, a restore of the local files, a start, a snapshot and its restore cost."""

import hashlib
import itertools
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from bench.arena import Arena
from bench.beyond_memory import forget_pages
from bench.watch import Watched
from harness.kafka import Record
from harness.programs import executable, unique_id

VALUE = "v" * 100
LIMIT = f"memory.max.bytes={128 << 20}"


def _key(number: int) -> str:
    return hashlib.blake2b(b"%d" % number, digest_size=8).hexdigest()


def _launch(arena: Arena, application: str, *options: str) -> Watched:
    program = [str(executable("backup-probe")), "--topology", "texts", "-X", LIMIT]
    common = ["-b", arena.kafka.address, "--application-id", application]
    return Watched([*program, *common, "--state-dir", str(arena.state), *options])


@contextmanager
def _output_times(arena: Arena) -> Iterator[list[float]]:
    times: list[float] = []
    ending = threading.Event()
    settings = {"bootstrap.servers": arena.kafka.address, "group.id": "-", "fetch.wait.max.ms": 10}

    def listen() -> None:
        with closing(Consumer({**settings, "enable.auto.commit": False})) as consumer:
            consumer.assign([TopicPartition("out", 0, OFFSET_END)])
            while not ending.is_set():
                if consumer.poll(0.05):
                    times.append(time.monotonic())

    listener = threading.Thread(target=listen)
    listener.start()
    try:
        yield times
    finally:
        ending.set()
        listener.join()


def figures(arena: Arena, keys: int) -> Iterator[tuple[str, float]]:
    """For keys of 16 bytes in random order and values of 100, on 4 partitions, within 128 MB."""
    arena.clear()
    kafka, first, second = arena.kafka, unique_id(), unique_id()
    kafka.delete("out")
    kafka.create("in", partitions=4)
    kafka.create("out")
    dump, folder = arena.state.with_name("dump.tsv"), arena.state.with_name("snapshot")
    with dump.open("w") as file:
        file.writelines(f"{_key(number)}\t{VALUE}\n" for number in range(keys))
    data = keys * (16 + len(VALUE))

    def run(name: str, application: str, *options: str) -> Iterator[tuple[str, float]]:
        with _launch(arena, application, *options) as process:
            ended = process.wait_for_exit()
            counts = process.disk_bytes()
        yield f"{name}: s", ended.time - process.launch.time
        yield f"{name}: peak MB", process.peak_megabytes
        yield from (
            (f"{name}: {what} for each byte of data", each / data) for what, each in counts.items()
        )

    yield from run("import", first, "--import", f"texts={dump}")
    dump.unlink()
    yield from run("restore of the local files", first, "--until-end")
    forget_pages(arena.state)
    yield from run("start on cold files", first, "--until-end")

    numbers = itertools.count()

    def some() -> list[Record]:
        return [
            Record(_key(n % keys).encode(), VALUE.encode()) for n in itertools.islice(numbers, 40)
        ]

    with _launch(arena, first) as running, _output_times(arena) as times, kafka.traffic("in", some):
        running.wait_until(lambda: len(times) > 2000)
        began = len(times) - 1
        yield from run("snapshot", first, "--snapshot", str(folder))
        ended = len(times)
        running.wait_until(lambda: len(times) > ended)
        gaps = [later - earlier for earlier, later in itertools.pairwise(times[began:])]
    yield "snapshot: longest pause of the output, s", max(gaps)
    yield from run("--restore", second, "--restore", str(folder))
    shutil.rmtree(folder)
    kafka.delete("out")
    kafka.create("out")
    kafka.write("in", [Record(_key(keys - 1).encode(), b"")])
    with _launch(arena, second, "--until-end") as process:
        process.wait_for_exit()
    assert set(kafka.latest("out").values()) == {b"100"}
