"""Kafka Streams' wire formats and units."""

import base64
import struct
import time
from dataclasses import dataclass

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# For values and secrets, which no message may quote.
MARKER = b"confidential-marker"


def now() -> int:
    return time.time_ns() // 1_000_000


def int64(number: int) -> bytes:
    return struct.pack(">q", number)


def from_int64(data: bytes | None) -> int:
    assert data is not None
    return int(struct.unpack(">q", data)[0])


def windowed_key(key: bytes, start: int) -> bytes:
    return key + int64(start)


def window_changelog_key(key: bytes, start: int, sequence: int = 0) -> bytes:
    return key + struct.pack(">qi", start, sequence)


@dataclass(frozen=True)
class CommitMetadata:
    """As Kafka Streams reads it, which ignores the checkpoint that follows."""

    partition_time: int
    entries: dict[str, int]

    @staticmethod
    def decode(text: str) -> "CommitMetadata":
        data = base64.b64decode(text, validate=True)
        version, partition_time = struct.unpack_from(">bq", data)
        assert version == 2
        entries = {}
        position = 9
        if position < len(data):
            (count,) = struct.unpack_from(">i", data, position)
            position += 4
            for _ in range(count):
                (length,) = struct.unpack_from(">i", data, position)
                name, number = struct.unpack_from(f">{length}sq", data, position + 4)
                entries[name.decode()] = number
                position += 4 + length + 8
        return CommitMetadata(partition_time, entries)
