"""Random updates to state of five times the memory that a process may use, page cache included.

It makes a control group below its own, for which it must be root.
"""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.arena import JAVA, Arena, Workload
from bench.inputs import LOAD

LIMIT = 512 << 20
KEYS = 12_500_000
UPDATES = 500_000


def forget_pages(folder: Path) -> None:
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def _limited(arena: Arena) -> Iterator[None]:
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    own = dict(line.split(":", 2)[1:] for line in lines)
    controller, file = (
        ("memory", "memory.limit_in_bytes") if "memory" in own else ("", "memory.max")
    )
    group = Path(f"/sys/fs/cgroup/{controller}{own[controller]}/weir-bench-{os.getpid()}")
    group.mkdir()
    try:
        (group / file).write_text(str(LIMIT))
        arena.wrapper = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(group)]
        yield
    finally:
        arena.wrapper = []
        group.rmdir()


def figures(arena: Arena, who: str) -> Iterator[tuple[str, float, float]]:
    """For uniform and skewed keys: µs of CPU a record and records a second, once it runs."""
    arena.clear()
    kafka, keys, updates = arena.kafka, KEYS // arena.shrink, UPDATES // arena.shrink
    kafka.create("in", partitions=4)
    settings = {"statestore.cache.max.bytes": str(32 << 20)} if who == JAVA else {}
    workload = Workload("update", "in", settings, heap_megabytes=192, java_store="bounded_rocksdb")

    def run(*load: object) -> tuple[float, float]:
        subprocess.run([LOAD, kafka.address, "in", *map(str, load)], check=True)
        ends = kafka.ends("in")
        with arena.launch(who, workload, "in") as process:
            began = process.wait_to_say("first record" if who == JAVA else "state: running")
            ended = process.wait_until(lambda: kafka.committed(arena.id, "in") == ends, 0.1)
            process.stop()
        return (ended.cpu - began.cpu) * 1e6 / updates, updates / (ended.time - began.time)

    run("fill", keys, keys, 8)
    for name, load in {
        "uniform": ("fill", updates, keys, 8),
        "skewed": ("skew", updates, keys),
    }.items():
        forget_pages(arena.state)
        with _limited(arena):
            yield name, *run(*load)
    assert arena.inputs.digest("out", "last") == arena.inputs.digest("in", "counted")
