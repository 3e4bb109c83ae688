"""Several processes of one of the probe's counting topologies, and the check of their counts."""

import re
import subprocess
from collections import Counter, defaultdict
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import pytest

from harness.formats import MARKER, from_int64
from harness.kafka import Record, Settings
from harness.programs import Apps, Process
from harness.waiting import wait_until

AT_LEAST_ONCE = {"processing.guarantee": "at_least_once"}
AT_MOST_ONCE = {"processing.guarantee": "at_most_once"}
EXACTLY_ONCE = {"processing.guarantee": "exactly_once_v2"}

_PROTO = Path(__file__).resolve().parents[2] / "proto"


def under(*guarantees: Settings) -> pytest.MarkDecorator:
    """Runs a test once for each, as its argument `guarantee`."""
    names = [each["processing.guarantee"] for each in guarantees]
    return pytest.mark.parametrize("guarantee", guarantees, ids=names)


def events(process: Process, kind: str) -> list[list[str]]:
    """The words after `kind`, of each such line that the probe has announced."""
    lines = (line.split() for line in process.stdout.splitlines())
    return [words[1:] for words in lines if words[:1] == [kind]]


def counting(process: Process) -> set[int]:
    """The partitions whose counter is open in this process."""
    opened, closed = (Counter(p for (p,) in events(process, kind)) for kind in ("init", "close"))
    return {int(partition) for partition in opened - closed}


def assignments(process: Process) -> list[tuple[set[str], set[str]]]:
    """The active and standby tasks, as the process was given them one plan after another."""
    found = re.findall(r"tasks: active \[(.*)\], standby \[(.*)\]", process.stderr)
    return [(set(active.split()), set(standby.split())) for active, standby in found]


def restores(process: Process) -> dict[int, range]:
    """By partition, the offsets that the last finished restore had to read."""
    return {
        int(partition): range(int(start), int(end))
        for _store, _topic, partition, start, position, end in events(process, "restore")
        if position == end
    }


class Fleet:
    """Each name has a state directory of its own. The first name in the alphabet leads."""

    def __init__(
        self,
        apps: Apps,
        settings: Settings | None = None,
        *,
        topology: str = "steered",
        partitions: int = 2,
    ) -> None:
        self.app = apps.probe(topology, partitions)
        self.kafka = apps.kafka
        self.partitions = partitions
        self.changelog = self.app.changelog("counts")
        self.coordination = f"{self.app.id}-coordination"
        self._settings = {"heartbeat.interval.ms": "100", **(settings or {})}

    def state_of(self, name: str) -> Path:
        return self.app.state_dir / name / self.app.id

    def launch(self, name: str, settings: Settings | None = None, *arguments: str) -> Process:
        app = replace(self.app, state_dir=self.app.state_dir / name)
        return app.launch(
            *arguments, settings={"client.id": name, **self._settings, **(settings or {})}
        )

    def start(self, name: str, settings: Settings | None = None, *arguments: str) -> Process:
        process = self.launch(name, settings, *arguments)
        process.wait_to_say("state: running")
        return process

    def wait_for_balance(self, *processes: Process) -> None:
        """Until these, and no others, count equal shares of the partitions."""

        def is_balanced() -> bool:
            assert all(process.running for process in processes), "a process has ended"
            shares = [counting(process) for process in processes]
            sizes = [len(share) for share in shares]
            everyone = sorted(partition for share in shares for partition in share)
            return everyone == list(range(self.partitions)) and max(sizes) - min(sizes) <= 1

        wait_until(is_balanced, f"a balance among {len(processes)} processes")

    def round(self, keys: int = 1) -> list[Record]:
        """That many keys for each partition."""
        return [
            Record(b"%d-%d" % (partition, number), MARKER, partition=partition)
            for partition in range(self.partitions)
            for number in range(keys)
        ]

    def feed(self, keys: int = 1) -> None:
        self.kafka.write("in", self.round(keys))

    def traffic(self) -> AbstractContextManager[None]:
        return self.kafka.traffic("in", lambda: self.round(3))

    def order(self, process: Process, command: str, partition: int) -> Path:
        """Has a counter "fail" or "block" in this process, until the file is removed."""
        switch = process.directory / command
        switch.touch()
        self.kafka.write("in", [Record(b"%d-0" % partition, command.encode(), partition=partition)])
        process.wait_until(lambda: [str(partition)] in events(process, command), command)
        return switch

    def wait_for_commit(self) -> None:
        topics = ["in", *({self.app.repartition("keys")} & self.kafka.topics().keys())]
        wait_until(
            lambda: all(self.app.committed(topic) == self.kafka.ends(topic) for topic in topics),
            "a commit of all input",
        )

    def wait_for_progress(self, *partitions: int) -> None:
        """Until these, or all, have committed input that has yet to arrive."""
        ends = self.kafka.ends("in")

        def has_progressed() -> bool:
            committed = self.app.committed("in")
            return all(committed[p] > ends[p] for p in partitions or range(self.partitions))

        wait_until(has_progressed, "progress")

    def counts(self) -> dict[bytes | None, list[int]]:
        """Each key's committed output, in order."""
        counts = defaultdict(list)
        for key, value in self.kafka.pairs("out"):
            counts[key].append(from_int64(value))
        return dict(counts)

    def expected(self) -> dict[bytes | None, list[int]]:
        totals = Counter(key for key, _ in self.kafka.pairs("in"))
        return {key: list(range(1, total + 1)) for key, total in totals.items()}

    def check_exact(self) -> None:
        """Waits for the end of the input, every record of which must have been counted once."""
        self.wait_for_commit()
        expected = self.expected()
        assert expected
        # At most once, offsets are committed ahead of their output.
        size = sum(map(len, expected.values()))
        wait_until(lambda: len(self.kafka.read("out")) >= size, f"{size} records of output")
        assert self.counts() == expected

    def check_nothing_lost(self) -> None:
        self.wait_for_commit()
        counts = self.counts()
        for key, expected in self.expected().items():
            assert set(counts[key]) >= set(expected), key

    def check(self, guarantee: Settings) -> None:
        """What the guarantee promises after a crash."""
        self.check_exact() if guarantee == EXACTLY_ONCE else self.check_nothing_lost()

    def last_status(self, name: str) -> str:
        """In Protobuf's text format, or empty."""
        for _, value in reversed(self.kafka.pairs(self.coordination)):
            if value is None or f"{name}-".encode() not in value:
                continue
            text = decode_coordination(value)
            if text.count("status {") and f'name: "{name}-' in text:
                return text
        return ""

    def copies_of(self, name: str) -> dict[int, int]:
        """By partition, the changelog offset of each local copy, as that process last reported."""
        copies = re.findall(r"copies \{(.*?)\n  \}", self.last_status(name), re.DOTALL)
        return {_field(copy, "partition"): _field(copy, "position") for copy in copies}

    def records_copied(self, name: str) -> dict[int, int]:
        """As `copies_of`, but in records of the changelog, so that markers do not count."""
        copies = self.copies_of(name)
        log = self.kafka.read(self.changelog) if copies else []
        return {p: _records_before(log, p, offset) for p, offset in copies.items()}

    def records_restored(self, process: Process) -> dict[int, range]:
        """As `restores`, but in records of the changelog, so that markers do not count."""
        log = self.kafka.read(self.changelog)
        return {
            p: range(_records_before(log, p, read.start), _records_before(log, p, read.stop))
            for p, read in restores(process).items()
        }

    def wait_for_reports(self, number: int) -> None:
        """A clock for what must not happen: each process reports thrice a session timeout."""
        wait_until(lambda: self.kafka.has_leaders(self.coordination), "the coordination topic")
        (start,) = self.kafka.ends(self.coordination)
        wait_until(lambda: self.kafka.ends(self.coordination)[0] >= start + number, "reports")

    def append_to_coordination(self, text: str) -> None:
        """Takes a record in Protobuf's text format."""
        self.kafka.write(self.coordination, [Record(None, _protoc("--encode", text.encode()))])


def decode_coordination(record: bytes) -> str:
    return _protoc("--decode", record).decode()


def _records_before(log: list[Record], partition: int, offset: int) -> int:
    return sum(record.partition == partition and (record.offset or 0) < offset for record in log)


def _protoc(direction: str, data: bytes) -> bytes:
    kind = f"{direction}=weir.format.CoordinationRecord"
    return subprocess.check_output(
        ["protoc", f"-I{_PROTO}", kind, "coordination.proto"], input=data
    )


def _field(text: str, name: str) -> int:
    found = re.search(rf"{name}: (\d+)", text)
    return int(found[1]) if found else 0
