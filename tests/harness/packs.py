"""A reader of repartitions' packs, written from docs/formats.md."""

from io import BytesIO

from harness.kafka import Record

PACK_KEY = b"\xff\0weir.pack"


def rows_in(records: list[Record]) -> list[Record]:
    """A row that stands for several is given once, and a compact value stays compact."""
    return [row for each in records for row in (_unpack(each) if each.key == PACK_KEY else [each])]


def _varint(data: BytesIO) -> int:
    (byte,) = data.read(1)
    return byte if byte < 0x80 else byte - 0x80 + (_varint(data) << 7)


def _unpack(pack: Record) -> list[Record]:
    data = BytesIO((pack.value or b"")[:-4])
    assert data.read(1) == b"\1"
    data.read(_varint(data))
    rows, time = [], 0
    while first := data.read(1):
        flags, step = first[0], _varint(data)
        time += -(step + 1) // 2 if step % 2 else step // 2
        if flags & 16:
            _varint(data)
        key, value = (data.read(_varint(data)) if flags & bit else None for bit in (1, 2))
        headers = []
        for _ in range(_varint(data) if flags & 8 else 0):
            name, size = data.read(_varint(data)).decode(), _varint(data)
            headers.append((name, data.read(size - 1) if size else None))
        rows.append(Record(key, value, time, pack.partition, headers, pack.offset))
    return rows
