"""Measures --reshard from 4 to 7 partitions against a restore of the same store."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from harness.kafka import Kafka, Record
from harness.programs import executable
from kafka_broker import DIE_WITH_PARENT, Cluster

BATCH = 50_000


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/reshard", description=__doc__)
    parser.add_argument("--keys", type=int, default=10_000_000, help="(10 million)")
    keys = parser.parse_args().keys
    with (
        tempfile.TemporaryDirectory(prefix="weir-reshard-") as directory,
        Cluster(Path(directory) / "kafka") as cluster,
        closing(Kafka(cluster.address)) as kafka,
    ):
        state = Path(directory) / "state"
        command = [*DIE_WITH_PARENT, str(executable("probe")), "--topology", "count"]
        command += ["--application-id", "reshard"]
        command += ["-b", cluster.address, "--state-dir", str(state), "-X", "log.level=warning"]

        def run(what: str, option: str) -> float:
            began = time.monotonic()
            quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
            child = os.posix_spawnp(command[0], [*command, option], os.environ, file_actions=quiet)
            _, status, usage = os.wait4(child, 0)
            assert status == 0, f"{what} has failed"
            seconds = time.monotonic() - began
            print(f"{what}: {seconds:.1f} s, at most {usage.ru_maxrss >> 10} MB", flush=True)
            shutil.rmtree(state, ignore_errors=True)
            return seconds

        kafka.create("in", "out", partitions=4)
        for first in range(0, keys, BATCH):
            numbers = range(first, min(first + BATCH, keys))
            kafka.write("in", (Record(b"key-%d" % number, b"") for number in numbers))
        run(f"Counting {keys} keys", "--until-end")
        restore = run("Restoring them", "--until-end")
        kafka.grow("in", 7)
        ratio = run("Resharding them", "--reshard") / restore
        run("Restoring them after that", "--until-end")
    print(f"{ratio:.2f} times the restore (target 3): {'met' if ratio <= 3 else 'MISSED'}")
    return int(ratio > 3)


if __name__ == "__main__":
    sys.exit(main())
