"""What a stopped or killed application has left, kept in a folder and loaded into another broker.

Unlike a snapshot it has any number of partitions, and every record keeps its offset: transactions
are written again, with their markers, and the one that was open is left open.
"""

import gzip
import json
import shutil
import struct
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

from harness.kafka import Kafka, Record
from harness.programs import App
from harness.waiting import PATIENCE_SECONDS, wait_until

Json = dict[str, Any]
Place = tuple[str, int]

# How a run of records was written.
PLAIN, COMMITTED, ABORTED, OPEN = "plain", "committed", "aborted", "open"
_PURGED = Record(b"purged", b"", 1)


def save(app: App, folder: Path, notes: Json, omit: Mapping[Place, set[int]]) -> None:
    """`omit` has offsets past the last commit that are not the application's work."""
    kafka = app.kafka
    commits, pending = read_commits(app), read_commits(app, uncommitted=True)
    topics = {}
    for topic in sorted(kafka.topics()):
        written, visible = kafka.read(topic, uncommitted=True), kafka.read(topic)
        partitions = []
        for index, (start, end) in enumerate(
            zip(kafka.starts(topic), kafka.ends(topic), strict=True)
        ):
            place = (topic, index)
            records = dict.fromkeys(range(start), _PURGED)
            seen = {*records, *(r.offset or 0 for r in visible if r.partition == index)}
            records |= {r.offset or 0: r for r in written if r.partition == index}
            offsets = [offset for offset in range(end) if offset not in omit.get(place, ())]
            partitions.append(
                {
                    "start": start,
                    "runs": _runs(offsets, records, seen),
                    "commit": commits.get(place),
                    "pending": pending[place] if pending.get(place) != commits.get(place) else None,
                }
            )
        topics[topic] = {
            "policy": kafka.settings_of(topic)["cleanup.policy"],
            "partitions": partitions,
        }
    folder.mkdir(parents=True)
    shutil.make_archive(str(folder / "state"), "gztar", app.state_dir, owner="root", group="root")
    content = {"application": app.id, **notes, "topics": topics}
    (folder / "kafka.json.gz").write_bytes(gzip.compress(json.dumps(content).encode(), mtime=0))


def describe(folder: Path) -> Json:
    return dict(json.loads(gzip.decompress((folder / "kafka.json.gz").read_bytes())))


def load(kafka: Kafka, folder: Path, state_dir: Path) -> None:
    shutil.unpack_archive(folder / "state.tar.gz", state_dir)
    content = describe(folder)
    logs: dict[Place, Json] = {}
    alike: dict[tuple[str, int], list[str]] = {}
    for name, topic in content["topics"].items():
        alike.setdefault((topic["policy"], len(topic["partitions"])), []).append(name)
        logs |= {(name, index): each for index, each in enumerate(topic["partitions"])}
    for (policy, count), names in alike.items():
        # A marker is years younger than the records, so it would close their segment to compaction.
        settings = {"cleanup.policy": policy, "segment.ms": str(2**62)}
        # The files grow older, and would be rebuilt lest they had missed a deletion.
        settings["delete.retention.ms"] = str(2**62)
        kafka.create(*names, partitions=count, settings=settings)

    writer = _Writer(kafka, content["application"], content["transaction"] or "remains")
    for runs in zip_longest(*(log["runs"] for log in logs.values())):
        for fate in (PLAIN, COMMITTED, ABORTED):
            writer.write(fate, _having(fate, zip(logs, runs, strict=True)), {})
    writer.write(COMMITTED, {}, {p: log["commit"] for p, log in logs.items() if log["commit"]})
    for (name, index), log in logs.items():
        if log["start"]:
            kafka.trim(name, log["start"], index)
    last_runs = ((place, log["runs"][-1]) for place, log in logs.items() if log["runs"])
    pending = {place: log["pending"] for place, log in logs.items() if log["pending"]}
    writer.write(OPEN, _having(OPEN, last_runs), pending)


def transactional_producer(kafka: Kafka, name: str) -> Producer:
    """Ends the transaction that is open under that name."""
    # The timeout is the releases' default.
    settings = {"transactional.id": name, "transaction.timeout.ms": 10_000, "retry.backoff.ms": 10}
    producer = Producer({"bootstrap.servers": kafka.address, "log_level": 3, **settings})
    producer.list_topics(timeout=PATIENCE_SECONDS)
    producer.init_transactions(PATIENCE_SECONDS)
    return producer


class _Writer:
    def __init__(self, kafka: Kafka, group: str, transaction: str) -> None:
        self._kafka = kafka
        self._group = group
        self._transactional = transactional_producer(kafka, transaction)
        self._plain = Producer({"bootstrap.servers": kafka.address, "max.in.flight": 1})
        self._ends: dict[Place, int] = {}

    def write(self, fate: str, runs: Mapping[Place, Any], commits: Mapping[Place, Any]) -> None:
        if not runs and not commits:
            return
        producer = self._plain if fate == PLAIN else self._transactional
        if fate != PLAIN:
            producer.begin_transaction()
        for (topic, partition), records in runs.items():
            producer.list_topics(topic, timeout=PATIENCE_SECONDS)
            for key, value, time, *headers in records:
                producer.produce(
                    topic,
                    _bytes(value),
                    _bytes(key),
                    partition=partition,
                    timestamp=time,
                    headers=[(name, _bytes(data)) for name, data in headers],
                )
            size = len(records) + (fate in (COMMITTED, ABORTED))
            self._ends[topic, partition] = self._ends.get((topic, partition), 0) + size
        assert producer.flush(PATIENCE_SECONDS) == 0
        if commits:
            consumer = Consumer({"group.id": self._group, "log_level": 3})
            offsets = [TopicPartition(*place, *commit) for place, commit in commits.items()]
            group = consumer.consumer_group_metadata()
            producer.send_offsets_to_transaction(offsets, group, PATIENCE_SECONDS)
            consumer.close()
        if fate == COMMITTED:
            producer.commit_transaction(PATIENCE_SECONDS)
        elif fate == ABORTED:
            producer.abort_transaction(PATIENCE_SECONDS)
        wait_until(
            lambda: all(self._kafka.ends(t)[p] == self._ends[t, p] for t, p in runs),
            "the original offsets",
        )


def _having(fate: str, runs: Iterable[tuple[Place, Json | None]]) -> dict[Place, Any]:
    return {place: run["records"] for place, run in runs if run and run["fate"] == fate}


def _runs(offsets: list[int], records: Mapping[int, Record], seen: set[int]) -> list[Json]:
    """An offset with no record is a marker. Records that no reader sees yet come last."""
    runs: list[Json] = []
    run: list[int] = []

    def close(fate: str, part: list[int]) -> None:
        if part:
            runs.append({"fate": fate, "records": [_encode(records[offset]) for offset in part]})

    for offset in offsets:
        if offset in records:
            run.append(offset)
            continue
        assert run, "a marker with no record before it cannot be written again"
        hidden = [each for each in run if each not in seen]
        close(PLAIN if hidden else COMMITTED, run[: len(run) - len(hidden)])
        close(ABORTED, hidden)
        run = []
    close(PLAIN, [each for each in run if each in seen])
    close(OPEN, [each for each in run if each not in seen])
    return runs


def read_commits(app: App, *, uncommitted: bool = False) -> dict[Place, tuple[int, str]]:
    """From the broker's own topic, since it answers no question during an open transaction."""
    prefix = struct.pack(">hh", 1, len(app.id)) + app.id.encode()
    commits = {}
    for record in app.kafka.read("__consumer_offsets", uncommitted=uncommitted):
        if record.key and record.value and record.key.startswith(prefix):
            place = (record.key[len(prefix) + 2 : -4].decode(), int.from_bytes(record.key[-4:]))
            version, offset, _epoch, low, high = struct.unpack_from(">hqiBB", record.value)
            assert version == 4
            start, size = (15, low) if low < 0x80 else (16, (low & 0x7F) | high << 7)
            commits[place] = (offset, record.value[start : start + size - 1].decode())
    return commits


def _encode(record: Record) -> list[Any]:
    headers = ([name, _hex(value)] for name, value in record.headers)
    return [_hex(record.key), _hex(record.value), record.time, *headers]


def _hex(data: bytes | None) -> str | None:
    return None if data is None else data.hex()


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else bytes.fromhex(text)
