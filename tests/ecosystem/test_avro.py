"""Weir's Avro codec, held against fastavro."""

import io
import json
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import pytest
from fastavro import schemaless_reader, schemaless_writer

from ecosystem.random_avro import RandomAvro
from harness.programs import executable

Case = tuple[Any, Any, bytes]


def encode(schema: Any, value: Any) -> bytes:
    out = io.BytesIO()
    schemaless_writer(out, schema, value)
    return out.getvalue()


def decode(data: bytes, writer: Any, reader: Any = None) -> Any:
    return schemaless_reader(io.BytesIO(data), writer, reader)


def echo(cases: list[Case]) -> list[list[str]]:
    lines = [
        f"{json.dumps(writer)}\t{json.dumps(reader)}\t{data.hex()}\n"
        for writer, reader, data in cases
    ]
    output = subprocess.check_output([executable("avro-echo")], input="".join(lines).encode())
    return [line.split("\t") for line in output.decode().split("\n")[:-1]]


def random_cases(seeds: int, *, evolve: bool) -> list[Case]:
    cases = []
    for seed in range(seeds):
        source = RandomAvro(seed)
        writer = source.schema()
        reader = source.evolved(writer) if evolve else writer
        cases += [(writer, reader, encode(writer, source.value(writer))) for _ in range(3)]
    return cases


@pytest.mark.parametrize("evolve", [False, True], ids=["same_schema", "evolved_schema"])
def test_each_reads_what_the_other_wrote(evolve: bool) -> None:
    cases = random_cases(1000, evolve=evolve)
    for (writer, reader, data), (ours, text) in zip(cases, echo(cases), strict=True):
        assert ours != "error", (writer, reader, text)
        assert decode(bytes.fromhex(ours), reader) == decode(data, writer, reader), (writer, reader)


def test_values_mean_what_they_do_to_fastavro() -> None:
    """An echo alone would hide a mistake that the decoder and the encoder share."""
    money = {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 3}
    identity = UUID("123e4567-e89b-12d3-a456-426614174000")
    known = [
        ("long", -(2**63), -(2**63)),
        ("int", 300, 300),
        ("float", -1.5, -1.5),
        ("double", 1e-7, 1e-7),
        ("boolean", True, True),
        ("bytes", b"\xff\0", "ÿ\0"),
        (money, Decimal("-0.050"), "-0.050"),
        (money, Decimal("12345678901234567890123.456"), "12345678901234567890123.456"),
        ({"type": "int", "logicalType": "date"}, date(1969, 12, 30), -2),
        (
            {"type": "long", "logicalType": "timestamp-micros"},
            datetime(1970, 1, 1, 0, 0, 1, 5, UTC),
            1_000_005,
        ),
        ({"type": "string", "logicalType": "uuid"}, identity, str(identity)),
        ({"type": "map", "values": ["null", "int"]}, {"a": None, "b": 1}, {"a": None, "b": 1}),
    ]
    answers = echo([(schema, schema, encode(schema, value)) for schema, value, _ in known])
    assert [json.loads(text) for _, text in answers] == [shown for *_, shown in known]


def test_every_truncation_is_an_error() -> None:
    cut = [
        (w, r, data[:size])
        for w, r, data in random_cases(60, evolve=True)
        for size in range(min(len(data), 80))
    ]
    assert len(cut) > 1000
    assert {(status, "cut short" in text) for status, text in echo(cut)} == {("error", True)}


CHAIN = {"type": "record", "name": "Link", "fields": [{"name": "next", "type": ["null", "Link"]}]}
NULLS = {"type": "array", "items": "null"}


@pytest.mark.parametrize(
    ("writer", "reader", "data", "fact"),
    [
        ("bytes", "bytes", encode("long", 2**62), "cut short"),
        ("string", "string", encode("long", -1), "length"),
        ("string", "string", b"\2\xff", "UTF-8"),
        (NULLS, NULLS, encode("long", 2**62), "1000000 values"),
        (NULLS, NULLS, encode("long", 600_000) * 2, "1000000 values"),
        (CHAIN, CHAIN, b"\2" * 100_000 + b"\0", "deeper than 128"),
        ("long", "long", b"\xff" * 11, "64 bits"),
        ("int", "int", encode("long", 2**31), "range"),
        ("int", "int", b"\0\0", "1 bytes follow"),
        (["null", "int"], "int", b"\4", "choice 2"),
        ("long", "int", b"\0", "long cannot be read as int"),
        ({**CHAIN, "fields": []}, CHAIN, b"", "field 'next'"),
        ("Missing", "int", b"", "no type 'Missing'"),
    ],
    ids=range(13),
)
def test_bad_input_is_named(writer: Any, reader: Any, data: bytes, fact: str) -> None:
    ((status, text),) = echo([(writer, reader, data)])
    assert (status, fact in text) == ("error", True), text


def test_a_recursive_type_and_a_block_with_its_size_are_read() -> None:
    numbers = {"type": "array", "items": "int"}
    answers = echo([(CHAIN, CHAIN, b"\2\0"), (numbers, numbers, b"\3\4\2\4\0")])
    assert [json.loads(text) for _, text in answers] == [{"next": {"next": None}}, [1, 2]]
