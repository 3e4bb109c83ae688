"""The development broker: one node that runs in the background until it is stopped."""

import argparse
import fcntl
import json
import os
import shutil
import signal
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from kafka_broker.cluster import STOP_SECONDS, Cluster
from kafka_broker.errors import BrokerError
from kafka_broker.java import HOME
from kafka_broker.ports import free_port, is_free

USUAL_PORT = 9092
# Samples carry old dates, which the default retention of a week would delete within minutes.
SETTINGS = {"log.retention.ms": "-1"}
# The optimising compiler stays on, since this broker also serves measurements.
JVM_FLAGS = ("-XX:+UseParallelGC", "-XX:-UsePerfData", "-Xshare:auto")


@dataclass(frozen=True)
class Started:
    """What `start` leaves on disk for `stop`."""

    pid: int
    address: str
    settings_file: str

    def alive(self) -> bool:
        """Process ids are reused, so the command line must also be that broker's."""
        try:
            arguments = Path(f"/proc/{self.pid}/cmdline").read_bytes().split(b"\0")
        except OSError:
            return False
        return b"kafka.Kafka" in arguments and os.fsencode(self.settings_file) in arguments


def running_broker(directory: Path) -> Started | None:
    try:
        started = Started(**json.loads((directory / "started.json").read_text()))
    except FileNotFoundError:
        return None
    return started if started.alive() else None


def choose_port(wanted: int | None) -> int:
    if wanted is None:
        return USUAL_PORT if is_free(USUAL_PORT) else free_port()
    if not 0 < wanted < 65536 or not is_free(wanted):
        raise BrokerError(f"cannot listen on port {wanted}")
    return wanted


def start(directory: Path, port: int | None, fresh: bool) -> None:
    if fresh:
        stop(directory)
        shutil.rmtree(directory / "broker-1", ignore_errors=True)
    if started := running_broker(directory):
        print("Kafka is already running", file=sys.stderr)
    else:
        cluster = Cluster(
            directory, settings=SETTINGS, port=choose_port(port), jvm_flags=JVM_FLAGS, detached=True
        )
        cluster.start()
        broker = cluster.brokers[0]
        started = Started(broker.pid, cluster.address, str(broker.settings_file))
        (directory / "started.json").write_text(json.dumps(asdict(started)))
        print(f"Kafka is running; its data and log are in {broker.directory}", file=sys.stderr)
    print(started.address)


def stop(directory: Path) -> None:
    started = running_broker(directory)
    if started is None:
        print("Kafka is not running", file=sys.stderr)
        return
    os.kill(started.pid, signal.SIGTERM)
    deadline = time.monotonic() + STOP_SECONDS
    while started.alive():
        if time.monotonic() > deadline:
            os.kill(started.pid, signal.SIGKILL)
        time.sleep(0.05)
    (directory / "started.json").unlink()
    print("Kafka has stopped", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/kafka", description=__doc__)
    parser.add_argument("command", choices=["start", "stop"])
    parser.add_argument("--port", type=int, help=f"default: {USUAL_PORT}, or else any free one")
    parser.add_argument("--fresh", action="store_true", help="start anew, with no topics")
    parser.add_argument("--dir", type=Path, default=HOME / "dev", help="where it keeps its files")
    options = parser.parse_args()
    try:
        options.dir.mkdir(parents=True, exist_ok=True)
        with (options.dir / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if options.command == "start":
                start(options.dir, options.port, options.fresh)
            else:
                stop(options.dir)
    except (BrokerError, OSError) as error:
        print(f"kafka: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
