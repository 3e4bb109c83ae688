"""A value of every type goes from Java's writer to Weir, and from Weir to Java's reader."""

import json
import subprocess
from pathlib import Path

from harness.programs import executable
from harness.reference import class_path_of
from kafka_broker.java import QUICK_START

HERE = Path(__file__).parent
UUID = "123e4567-e89b-12d3-a456-426614174000"
TIME = "2024-03-01T10:00:00.123"


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


# In the order of Java's values: each field's Avro type, and its value in Weir's JSON.
AVRO = {
    "flag": ("boolean", True),
    "small": ("int", -(2**31)),
    "large": ("long", 2**63 - 1),
    "single": ("float", 1.5),
    "real": ("double", -0.1),
    "raw": ("bytes", "AP8="),
    "text": ("string", "Zoë"),
    "symbol": ({"type": "enum", "name": "Letter", "symbols": ["A", "B"]}, "B"),
    "list": ({"type": "array", "items": "int"}, [1, 2]),
    "map": ({"type": "map", "values": "long"}, {"k": 3}),
    "maybe": (["null", "string"], "some"),
    "decimal": (logical("bytes", "decimal", precision=9, scale=2), -12.5),
    "big": (logical("bytes", "big-decimal"), -1234.567),
    "id": (logical("string", "uuid"), UUID),
    "period": ({**logical("fixed", "duration", size=12), "name": "Period"}, "AQAAAAIAAAADAAAA"),
    "date": (logical("int", "date"), "2024-03-01"),
    "time_ms": (logical("int", "time-millis"), 36_000_123_000_000),
    "time_us": (logical("long", "time-micros"), 36_000_123_456_000),
    "at_ms": (logical("long", "timestamp-millis"), f"{TIME}Z"),
    "at_us": (logical("long", "timestamp-micros"), f"{TIME}456Z"),
    "at_ns": (logical("long", "timestamp-nanos"), f"{TIME}456789Z"),
    "local_ms": (logical("long", "local-timestamp-millis"), f"{TIME}Z"),
    "local_us": (logical("long", "local-timestamp-micros"), f"{TIME}456Z"),
    "local_ns": (logical("long", "local-timestamp-nanos"), f"{TIME}456789Z"),
}


def go_round(kind: str, schema: Path, *for_weir: str) -> object:
    java = [
        "java",
        *QUICK_START,
        "-cp",
        class_path_of("formats-reference"),
        HERE / "EveryType.java",
        kind,
        schema,
    ]
    written = subprocess.check_output(java, text=True).strip()
    value, again = subprocess.check_output(
        [executable("every-type"), written, *for_weir], text=True
    ).splitlines()
    assert subprocess.check_output([*java, again], text=True) == "true\n"
    return json.loads(value)


def test_avro(tmp_path: Path) -> None:
    fields = [{"name": name, "type": kind} for name, (kind, _) in AVRO.items()]
    schema = tmp_path / "every.avsc"
    schema.write_text(json.dumps({"type": "record", "name": "Every", "fields": fields}))
    assert go_round("avro", schema, schema.read_text()) == {
        name: value for name, (_, value) in AVRO.items()
    }


def test_protobuf(tmp_path: Path) -> None:
    schema = tmp_path / "every.pb"
    subprocess.run(["protoc", f"-I{HERE}", f"-o{schema}", "every_type.proto"], check=True)
    numbers = [
        -0.1,
        1.5,
        -1,
        "-9007199254740993",
        2**32 - 1,
        str(2**64 - 1),
        -2,
        "-3",
        4,
        "5",
        -6,
        "-7",
    ]
    others = [True, "Zoë", "AP8=", "SECOND", [1, 2], {"k": {"text": "v"}}, {"text": "chosen"}]
    assert go_round("protobuf", schema) == dict(
        zip("abcdefghijklmnopqrs", numbers + others, strict=True)
    )
