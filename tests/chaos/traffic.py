"""A steady flow of payments into the ledger, and a watch on the receipts that come out."""

import random
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, Self

from confluent_kafka import Consumer, Producer, TopicPartition

from harness.kafka import Kafka
from harness.waiting import PATIENCE_SECONDS

PAYMENTS = "payments"
RECEIPTS = "receipts"
PARTITIONS = 6
PAYEES = 1000


class Arrival(NamedTuple):
    """A payment's first committed receipt. Times are those of `time.monotonic`."""

    sent: float
    received: float
    #: The partitions of the first stage and of the second that it went through.
    route: tuple[int, int]


class Traffic:
    """Flows during a `with` block, and ends at `finish`. Its clients go straight to the brokers."""

    def __init__(self, kafka: Kafka, *, payers: int, per_second: int, seed: int) -> None:
        self.arrivals: list[Arrival] = []
        self._kafka = kafka
        self._payers = payers
        self._per_second = per_second
        self._chance = random.Random(seed)
        self._client = {
            "bootstrap.servers": kafka.address,
            "log_level": 0,
            "reconnect.backoff.max.ms": 500,
            "socket.nagle.disable": True,
        }
        self._producer = Producer(
            {**self._client, "enable.idempotence": True, "message.timeout.ms": 0}
        )
        self._count = 0
        self._pending: dict[int, tuple[float, int]] = {}
        self._lock = threading.Lock()
        self._stop_sending = threading.Event()
        self._stop_watching = threading.Event()
        self._pool = ThreadPoolExecutor()
        self._jobs: list[Future[None]] = []

    def pay_once_each(self) -> None:
        """Before the flow starts: gives every payer a key in the store. These are not watched."""
        for payer in range(self._payers):
            self._pay(payer)
            if payer % 50_000 == 0:
                self._flush()
        self._flush()

    def __enter__(self) -> Self:
        starts = self._kafka.ends(RECEIPTS)
        self._jobs = [self._pool.submit(self._send), self._pool.submit(self._watch, starts)]
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_sending.set()
        self._stop_watching.set()
        self._pool.shutdown()

    def finish(self) -> None:
        self._stop_sending.set()
        self._jobs[0].result()
        self._flush()

    def has_answered(self, until: float) -> bool:
        """Whether every payment that was sent before then has a receipt."""
        for job in self._jobs:
            if job.done():
                job.result()
        with self._lock:
            return all(sent >= until for sent, _ in self._pending.values())

    def _pay(self, payer: int) -> int:
        value = f"{self._count} payee-{self._chance.randrange(PAYEES)}"
        self._producer.produce(PAYMENTS, value, f"payer-{payer}", partition=payer % PARTITIONS)
        self._count += 1
        return self._count - 1

    def _flush(self) -> None:
        assert self._producer.flush(PATIENCE_SECONDS) == 0, "the brokers take no payments"

    def _send(self) -> None:
        batches_a_second = 50
        while not self._stop_sending.wait(1 / batches_a_second):
            with self._lock:
                for _ in range(self._per_second // batches_a_second):
                    payer = self._chance.randrange(self._payers)
                    self._pending[self._pay(payer)] = time.monotonic(), payer % PARTITIONS
            self._producer.poll(0)

    def _watch(self, starts: list[int]) -> None:
        reading = {
            "group.id": "watcher",
            "enable.auto.commit": False,
            "isolation.level": "read_committed",
            "fetch.wait.max.ms": 50,
            "fetch.error.backoff.ms": 100,
        }
        consumer = Consumer({**self._client, **reading})
        try:
            consumer.assign([TopicPartition(RECEIPTS, *start) for start in enumerate(starts)])
            while not self._stop_watching.is_set():
                messages = consumer.consume(10_000, 0.02)
                now = time.monotonic()
                with self._lock:
                    for message in messages:
                        if message.error() is None:
                            self._note(message.value() or b"", message.partition() or 0, now)
        finally:
            consumer.close()

    def _note(self, receipt: bytes, partition: int, now: float) -> None:
        if payment := self._pending.pop(int(receipt.split()[0]), None):
            sent, first_partition = payment
            self.arrivals.append(Arrival(sent, now, (first_partition, partition)))
