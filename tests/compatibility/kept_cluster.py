"""A broker's own files, with three applications that have stopped halfway through their input.

Since 2.0.0, commits and local files name topics by their ids. Those cannot be written again into
another broker, so the fixture holds the broker's files. To keep what the present build stores:

    PYTHONPATH=tests:subprojects/kafka-broker .deps/venv/bin/python \\
      -m compatibility.kept_cluster RELEASE

A fixture that is there is never changed.
"""

import signal
import sys
import tarfile
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from compatibility.make_remains import FIRST, SECOND
from harness.kafka import Kafka, Record
from harness.programs import App, Programs
from kafka_broker import Cluster

FOLDER = Path(__file__).parent / "clusters"
PROGRAMS = ("all-formats", "later-formats", "collection-formats")
_FOR_EVER = str(2**62)
# The fixture grows older, and nothing in it may expire.
_BROKER_SETTINGS = {
    "log.roll.ms": _FOR_EVER,
    "log.retention.ms": "-1",
    "log.cleaner.delete.retention.ms": _FOR_EVER,
    "offsets.retention.minutes": str(2**31 - 1),
}


def cluster_in(directory: Path) -> Cluster:
    return Cluster(directory / "kafka", settings=_BROKER_SETTINGS)


def applications(programs: Programs, kafka: Kafka, directory: Path) -> list[App]:
    return [App(programs, kafka, [name], directory / "state", f"kept-{name}") for name in PROGRAMS]


def _stop_halfway(app: App) -> None:
    """Leaves calls waiting, or else rows unread in a repartition."""
    with ExitStack() as stack:
        if app.command == ["later-formats"]:
            app = replace(app, command=[*app.command, "--service", "down"])
        else:
            # No reader gets past an open transaction.
            unread = app.repartition("groups")
            stack.enter_context(app.kafka.transaction(unread, [Record(b"", b"")], commit=False))
        process = app.start()
        app.wait_for_commit(process, "in")
        process.stop(signal.SIGKILL if app.command == ["collection-formats"] else signal.SIGTERM)


def _without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "root", "root"
    return entry


def make(release: str, work: Path) -> None:
    with cluster_in(work) as cluster:
        with closing(Kafka(cluster.address)) as kafka, closing(Programs(work / "runs")) as programs:
            kafka.create("in", "out")
            apps = applications(programs, kafka, work)
            kafka.write("in", FIRST)
            for app in apps:
                app.run()
            kafka.write("in", SECOND)
            for app in apps:
                _stop_halfway(app)
        cluster.stop()
    with tarfile.open(FOLDER / f"{release}.tar.xz", "x:xz") as archive:
        for part in ("kafka/broker-1/data", "state"):
            archive.add(work / part, part, filter=_without_owner)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        make(sys.argv[1], Path(temporary))
