"""An independent Kafka client: confluent-kafka, kcat and Java's console producer."""

import struct
import subprocess
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_INVALID,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
    ResourcePatternType,
    ResourceType,
)

from harness.transactions import open_transactions, wait_for_markers
from harness.waiting import PATIENCE_SECONDS, wait_until
from kafka_broker import java_command

Settings = Mapping[str, str]

_NO_COORDINATOR_YET = (
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
)
_PASSIVE = {"enable.auto.commit": False, "fetch.wait.max.ms": 10, "auto.offset.reset": "earliest"}


@dataclass(frozen=True)
class Record:
    """What is left out of one to be written, the producer chooses."""

    key: bytes | None
    value: bytes | None
    time: int | None = None
    partition: int | None = None
    headers: list[tuple[str, Any]] = field(default_factory=list)
    offset: int | None = None


class Kafka:
    """Every call returns only once its effect can be seen."""

    def __init__(self, address: str, settings: Settings | None = None) -> None:
        self.address = address
        self._settings: dict[str, Any] = {
            "bootstrap.servers": address,
            "retry.backoff.ms": 10,
            "log_level": 3,
            **(settings or {}),
        }
        self._admin = AdminClient(self._settings)
        self._observers: dict[str, Consumer] = {}
        # How the values begin that `write` was given, if they are too long to be a common word.
        self.written: set[bytes] = set()

    def close(self) -> None:
        while self._observers:
            self._observers.popitem()[1].close()

    def topics(self) -> dict[str, int]:
        """The partition count of each topic, but for Kafka's own."""
        topics = self._admin.list_topics(timeout=PATIENCE_SECONDS).topics
        return {name: len(t.partitions) for name, t in topics.items() if not name.startswith("__")}

    def replicas_of(self, topic: str) -> int:
        topics = self._admin.list_topics(timeout=PATIENCE_SECONDS).topics
        return len(topics[topic].partitions[0].replicas)

    def create(
        self,
        *topics: str,
        partitions: int = 1,
        replicas: int = -1,
        settings: Settings | None = None,
    ) -> None:
        """The topics keep their records for ever, unless the settings say otherwise."""
        config = {"retention.ms": "-1", **(settings or {})}
        _results(
            self._admin.create_topics(
                [NewTopic(t, partitions, replicas, config=config) for t in topics]
            )
        )
        wait_until(lambda: all(map(self.has_leaders, topics)), f"leaders of {topics}")

    def delete(self, *topics: str, wait: bool = True) -> None:
        """Do not wait if another client makes them again at once."""
        if topics:
            _results(self._admin.delete_topics(list(topics)))
        if wait:
            wait_until(lambda: self.topics().keys().isdisjoint(topics), f"deletion of {topics}")

    def abort_open_transactions(self) -> None:
        for each in open_transactions(self.address):
            self._producer({"transactional.id": each}).init_transactions(PATIENCE_SECONDS)
        wait_for_markers(self.address)

    def grow(self, topic: str, partitions: int) -> None:
        _results(self._admin.create_partitions([NewPartitions(topic, partitions)]))
        wait_until(
            lambda: self.topics()[topic] == partitions and self.has_leaders(topic),
            f"the growth of {topic}",
        )

    def settings_of(self, topic: str) -> dict[str, str]:
        (entries,) = _results(self._admin.describe_configs([ConfigResource("topic", topic)]))
        return {name: entry.value for name, entry in entries.items()}

    def configure(self, topic: str, key: str, value: str) -> None:
        entry = ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
        change = ConfigResource("topic", topic, incremental_configs=[entry])
        _results(self._admin.incremental_alter_configs([change]))
        wait_until(lambda: self.settings_of(topic)[key] == value, f"{key} of {topic}")

    @contextmanager
    def denying(self, right: str, name: str, kind: str = "topic") -> Iterator[None]:
        """Clients that log in lack one right on all whose names start so, for the `with` block."""
        scope = (ResourceType[kind.upper()], name, ResourcePatternType.PREFIXED, "User:*", "*")
        allowed = AclBinding(*scope, AclOperation.ALL, AclPermissionType.ALLOW)
        denied = AclBinding(*scope, AclOperation[right.upper()], AclPermissionType.DENY)
        both = AclBindingFilter(*scope, AclOperation.ANY, AclPermissionType.ANY)

        def count() -> int:
            return len(self._admin.describe_acls(both).result(PATIENCE_SECONDS))

        _results(self._admin.create_acls([allowed, denied]))
        try:
            wait_until(lambda: count() == 2, f"the denial of {right}")
            yield
        finally:
            _results(self._admin.delete_acls([both]))
            wait_until(lambda: count() == 0, f"the return of {right}")

    def trim(self, topic: str, offset: int, partition: int = 0) -> None:
        """Deletes the records before `offset`, as retention would, even from a compacted topic."""
        policy = self.settings_of(topic)["cleanup.policy"]
        self.configure(topic, "cleanup.policy", "delete")

        def is_trimmed() -> bool:
            cut = self._admin.delete_records([TopicPartition(topic, partition, offset)])
            error = next(iter(cut.values())).exception(PATIENCE_SECONDS)
            # The log takes on its new policy a moment after the broker shows it.
            assert error is None or error.args[0].code() == KafkaError.POLICY_VIOLATION, error
            return error is None

        wait_until(is_trimmed, f"the trimming of {topic}")
        self.configure(topic, "cleanup.policy", policy)

    def starts(self, topic: str) -> list[int]:
        return self._offsets(topic, OffsetSpec.earliest())  # type: ignore[no-untyped-call]

    def ends(self, topic: str) -> list[int]:
        """Markers and aborted records have offsets too, so to count records, `read` them."""
        wait_for_markers(self.address)
        return self._high_watermarks(topic)

    def _high_watermarks(self, topic: str) -> list[int]:
        return self._offsets(topic, OffsetSpec.latest())  # type: ignore[no-untyped-call]

    def committed(self, group: str, topic: str) -> list[int]:
        """By partition; 0 where nothing is committed."""
        # The admin client's call for this can hang or crash while the group has no coordinator.
        # A consumer that never subscribes does not join the group.
        if group not in self._observers:
            self._observers[group] = Consumer({**self._settings, **_PASSIVE, "group.id": group})
        commits: list[TopicPartition] = []

        def fetch() -> bool:
            try:
                commits.extend(
                    self._observers[group].committed(self._partitions(topic), PATIENCE_SECONDS)
                )
            except KafkaException as error:
                if error.args[0].code() not in _NO_COORDINATOR_YET:
                    raise
            return bool(commits)

        wait_until(fetch, f"the coordinator of {group}")
        return [max(c.offset, 0) for c in sorted(commits, key=lambda commit: commit.partition)]

    def commit(self, group: str, topic: str, offset: int, metadata: str) -> None:
        """For partition 0, in a group that has no members."""
        self.committed(group, topic)
        place = TopicPartition(topic, 0, offset, metadata)
        self._observers[group].commit(offsets=[place], asynchronous=False)

    def forget_group(self, group: str) -> None:
        """As when its offsets expire."""
        _results(self._admin.delete_consumer_groups([group]))

    def commit_metadata(self, group: str, topic: str, partition: int = 0) -> str:
        """Read from the broker's own topic, since confluent-kafka reads past this text's end."""
        names = b"".join(struct.pack(">h", len(name)) + name.encode() for name in (group, topic))
        value = self.latest("__consumer_offsets")[b"\0\1" + names + struct.pack(">i", partition)]
        assert value is not None
        version, _offset, _leader_epoch = struct.unpack_from(">hqi", value)
        assert version == 4
        length, start = 0, 14
        for shift in (0, 7):
            length |= (value[start] & 0x7F) << shift
            start += 1
            if value[start - 1] < 0x80:
                break
        return value[start : start + length - 1].decode()

    def members(self, group: str) -> list[str]:
        """Their client ids."""
        (description,) = _results(self._admin.describe_consumer_groups([group]))
        return [member.client_id for member in description.members]

    def coordinator(self, group: str) -> int:
        """The broker's id."""
        (description,) = _results(self._admin.describe_consumer_groups([group]))
        return int(description.coordinator.id)

    @contextmanager
    def member(self, group: str, topic: str, assignor: str) -> Iterator[None]:
        """A consumer that is not Weir's is in the group for the `with` block."""
        joining = {"group.id": group, "partition.assignment.strategy": assignor}
        consumer = Consumer({**self._settings, **_PASSIVE, **joining, "heartbeat.interval.ms": 100})
        leaving = threading.Event()

        def keep_polling() -> None:
            while not leaving.is_set():
                consumer.poll(0.05)

        placed = threading.Event()
        consumer.subscribe([topic], on_assign=lambda *_: placed.set())
        poller = threading.Thread(target=keep_polling)
        poller.start()
        try:
            wait_until(placed.is_set, f"a place in {group}")
            yield
        finally:
            leaving.set()
            poller.join()
            consumer.close()

    @contextmanager
    def traffic(
        self, topic: str, rounds: Callable[[], Iterable[Record]], settings: Settings | None = None
    ) -> Iterator[None]:
        """Writes a round of records fifty times a second, throughout the `with` block."""
        producer = self._producer(settings or {})
        ending = threading.Event()

        def keep_writing() -> None:
            while not ending.wait(0.02):
                _send(producer, topic, rounds())

        with ThreadPoolExecutor() as pool:
            writing = pool.submit(keep_writing)
            try:
                yield
            finally:
                ending.set()
            writing.result()

    def write(self, topic: str, records: Iterable[Record]) -> None:
        records = list(records)
        self.written |= {r.value[:20] for r in records[:100] if r.value and len(r.value) >= 12}
        _send(self._producer({}), topic, records)

    @contextmanager
    def transaction(self, topic: str, records: Iterable[Record], *, commit: bool) -> Iterator[None]:
        """Writes the records in a transaction that stays open for the `with` block."""
        producer = self._transactional_producer(topic)
        _send(producer, topic, records)
        try:
            yield
        finally:
            end = sum(self.ends(topic))
            (producer.commit_transaction if commit else producer.abort_transaction)(
                PATIENCE_SECONDS
            )
            wait_until(lambda: sum(self.ends(topic)) > end, f"a transaction marker in {topic}")

    @contextmanager
    def pending_offsets(self, group: str, topic: str, partitions: Iterable[int]) -> Iterator[None]:
        """An open transaction keeps anyone from learning these offsets, for the `with` block."""
        self.committed(group, topic)
        producer = self._transactional_producer(topic)
        offsets = [TopicPartition(topic, partition, 0) for partition in partitions]
        metadata = self._observers[group].consumer_group_metadata()
        producer.send_offsets_to_transaction(offsets, metadata, PATIENCE_SECONDS)
        try:
            yield
        finally:
            producer.abort_transaction(PATIENCE_SECONDS)

    def write_in_turn(self, records: Iterable[tuple[str, Record]]) -> None:
        """Each to its topic, and only once the one before it has been acknowledged."""
        producer = self._producer({"linger.ms": 0})
        for topic, record in records:
            _send(producer, topic, [record])

    def write_transaction(self, topic: str, records: Iterable[Record], *, commit: bool) -> None:
        with self.transaction(topic, records, commit=commit):
            pass

    def write_with_kcat(self, topic: str, lines: Iterable[str], *, keyed: bool = False) -> None:
        """Keyed lines are `key<TAB>value`. kcat places them by CRC32, unlike Java and Weir."""
        command = ["kcat", "-P", "-b", self.address, "-t", topic]
        # Without stickiness, lines with no key spread over all partitions.
        command += ["-K", "\t"] if keyed else ["-X", "sticky.partitioning.linger.ms=0"]
        _feed(command, lines)

    def write_with_java(self, topic: str, lines: Iterable[str]) -> None:
        """Lines are `key<TAB>value`."""
        arguments = ["--bootstrap-server", self.address, "--topic", topic]
        arguments += ["--reader-property", "parse.key=true"]
        producer = java_command("org.apache.kafka.tools.ConsoleProducer", *arguments)
        _feed([producer[0], "-Dfile.encoding=UTF-8", *producer[1:]], lines)

    def read(self, topic: str, *, uncommitted: bool = False) -> list[Record]:
        """All committed records that the topic holds now, by partition and offset."""
        wait_for_markers(self.address)
        partitions = self._partitions(topic, OFFSET_BEGINNING)
        unfinished = {partition.partition for partition in partitions}
        records = []
        reading = {"group.id": "reader", "enable.partition.eof": True}
        reading["isolation.level"] = "read_uncommitted" if uncommitted else "read_committed"
        consumer = Consumer({**self._settings, **_PASSIVE, **reading})
        try:
            consumer.list_topics(topic, timeout=PATIENCE_SECONDS)
            consumer.assign(partitions)
            while unfinished:
                message = consumer.poll(PATIENCE_SECONDS)
                assert message is not None, f"partitions {unfinished} of {topic} never ended"
                if (error := message.error()) is None:
                    records.append(_record(message))
                elif error.code() == KafkaError._PARTITION_EOF:
                    unfinished -= {message.partition()}
                else:
                    raise KafkaException(error)
        finally:
            consumer.close()
        return sorted(records, key=lambda record: (record.partition, record.offset))

    def pairs(self, topic: str) -> list[tuple[bytes | None, bytes | None]]:
        return [(record.key, record.value) for record in self.read(topic)]

    def latest(self, topic: str) -> dict[bytes | None, bytes | None]:
        """Each key's last value. A key must keep to one partition for that to mean anything."""
        records = self.read(topic)
        places = {(record.key, record.partition) for record in records}
        latest = {record.key: record.value for record in records}
        assert len(places) == len(latest), f"a key is in several partitions of {topic}"
        return latest

    def _producer(self, settings: Mapping[str, Any]) -> Producer:
        in_order_and_placed_as_by_java = {"max.in.flight": 1, "partitioner": "murmur2_random"}
        return Producer({**self._settings, **in_order_and_placed_as_by_java, **settings})

    def _transactional_producer(self, topic: str) -> Producer:
        """In a transaction."""
        producer = self._producer(
            {"transactional.id": uuid.uuid4().hex, "transaction.timeout.ms": 600_000}
        )
        producer.list_topics(topic, timeout=PATIENCE_SECONDS)
        producer.init_transactions(PATIENCE_SECONDS)
        producer.begin_transaction()
        return producer

    def _partitions(self, topic: str, offset: int = OFFSET_INVALID) -> list[TopicPartition]:
        partitions = self._admin.list_topics(timeout=PATIENCE_SECONDS).topics[topic].partitions
        return [TopicPartition(topic, index, offset) for index in range(len(partitions))]

    def _offsets(self, topic: str, which: Any) -> list[int]:
        partitions = self._partitions(topic)
        answers = self._admin.list_offsets(dict.fromkeys(partitions, which))
        return [answers[partition].result(PATIENCE_SECONDS).offset for partition in partitions]

    def has_leaders(self, topic: str) -> bool:
        try:
            return bool(self._high_watermarks(topic))
        except (KeyError, KafkaException):
            return False


def _results(futures: Mapping[Any, Any]) -> list[Any]:
    return [future.result(PATIENCE_SECONDS) for future in futures.values()]


def _record(message: Any) -> Record:
    return Record(
        message.key(),
        message.value(),
        message.timestamp()[1],
        message.partition(),
        message.headers() or [],
        message.offset(),
    )


def _send(producer: Producer, topic: str, records: Iterable[Record]) -> None:
    errors: list[KafkaError | None] = []
    producer.list_topics(topic, timeout=PATIENCE_SECONDS)
    for record in records:
        producer.produce(
            topic,
            record.value,
            record.key,
            partition=-1 if record.partition is None else record.partition,
            timestamp=record.time or 0,
            headers=record.headers,
            on_delivery=lambda error, _: errors.append(error),
        )
    assert producer.flush(PATIENCE_SECONDS) == 0, f"writing to {topic} timed out"
    assert {str(error) for error in errors if error is not None} == set()


def _feed(command: list[str], lines: Iterable[str]) -> None:
    text = "".join(f"{line}\n" for line in lines)
    subprocess.run(command, input=text.encode(), check=True, timeout=PATIENCE_SECONDS)
