"""Seeded Avro schemas, values of them, and later versions of them."""

import random
import struct
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"]
LOGICAL = {"timestamp-millis": "long", "timestamp-micros": "long", "date": "int", "uuid": "string"}
PROMOTIONS = {
    "int": ["long", "double"],
    "long": ["double"],
    "float": ["double"],
    "string": ["bytes"],
}
DEFAULTS = [
    ("long", -5),
    ("string", "é"),
    (["null", "int"], None),
    ({"type": "array", "items": "int"}, [1, 2]),
]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class RandomAvro:
    def __init__(self, seed: int) -> None:
        self._chance = random.Random(seed)
        self._names = (f"N{number}" for number in range(10**6))

    def schema(self, depth: int = 0) -> Any:
        chance = self._chance
        kinds = ["primitive", "primitive", "logical", "decimal", "enum", "fixed"]
        kind = chance.choice(kinds + ["record", "record", "array", "map", "union"] * (3 - depth))
        name = next(self._names)
        match kind:
            case "primitive":
                return chance.choice(PRIMITIVES)
            case "logical":
                logical = chance.choice(list(LOGICAL))
                return {"type": LOGICAL[logical], "logicalType": logical}
            case "decimal":
                base: Any = chance.choice(
                    [{"type": "bytes"}, {"type": "fixed", "name": name, "size": 12}]
                )
                return {
                    **base,
                    "logicalType": "decimal",
                    "precision": 25,
                    "scale": chance.randrange(8),
                }
            case "enum":
                return {"type": "enum", "name": name, "symbols": ["A", "B", "C"]}
            case "fixed":
                return {"type": "fixed", "name": name, "size": chance.randrange(1, 5)}
            case "array":
                return {"type": "array", "items": self.schema(depth + 1)}
            case "map":
                return {"type": "map", "values": self.schema(depth + 1)}
            case "record":
                return self._record(name, depth)
        branches = ["null", "boolean", "long", "string", self._record(name, depth)]
        return chance.sample(branches, chance.randint(1, 4))

    def _record(self, name: str, depth: int) -> Any:
        count = self._chance.randint(1, 4)
        fields = [{"name": f"f{index}", "type": self.schema(depth + 1)} for index in range(count)]
        return {"type": "record", "name": name, "fields": fields}

    def value(self, schema: Any) -> Any:
        chance = self._chance
        if isinstance(schema, list):
            return self.value(chance.choice(schema))
        whole = schema if isinstance(schema, dict) else {"type": schema}
        size = chance.randrange(4)
        makers = {
            "null": lambda: None,
            "boolean": lambda: chance.random() < 0.5,
            "int": lambda: self._integer(31),
            "long": lambda: self._integer(63),
            "float": lambda: struct.unpack("f", struct.pack("f", chance.uniform(-1e9, 1e9)))[0],
            "double": lambda: chance.choice([chance.uniform(-1e300, 1e300), 0.0, float("inf")]),
            "bytes": lambda: chance.randbytes(size * 50),
            "string": lambda: "".join(chance.choices('a"\0é日😀', k=size * 20)),
            "timestamp-millis": lambda: EPOCH + timedelta(milliseconds=self._integer(41)),
            "timestamp-micros": lambda: EPOCH + timedelta(microseconds=self._integer(51)),
            "date": lambda: date(1970, 1, 1) + timedelta(days=self._integer(16)),
            "uuid": lambda: uuid.UUID(bytes=chance.randbytes(16)),
            "decimal": lambda: Decimal(self._integer(80)).scaleb(-whole["scale"]),
            "enum": lambda: chance.choice(whole["symbols"]),
            "fixed": lambda: chance.randbytes(whole["size"]),
            "array": lambda: [self.value(whole["items"]) for _ in range(size)],
            "map": lambda: {f"k{index}": self.value(whole["values"]) for index in range(size)},
            "record": lambda: {
                field["name"]: self.value(field["type"]) for field in whole["fields"]
            },
        }
        return makers[str(whole.get("logicalType", whole["type"]))]()  # type: ignore[no-untyped-call]

    def _integer(self, bits: int) -> int:
        limit = 1 << self._chance.choice([bits, self._chance.randint(0, bits)])
        return self._chance.choice([-limit, limit - 1, self._chance.randrange(-limit, limit)])

    def evolved(self, schema: Any) -> Any:
        """A reader's schema that takes all that `schema` writes."""
        chance = self._chance
        if isinstance(schema, list):
            branches = [self.evolved(each) if isinstance(each, dict) else each for each in schema]
            return chance.sample(branches, len(branches))
        if isinstance(schema, str):
            wider = chance.choice([schema, *PROMOTIONS.get(schema, [])])
            return ["null", wider] if wider != "null" and chance.random() < 0.2 else wider
        match schema["type"]:
            case "array":
                return {**schema, "items": self.evolved(schema["items"])}
            case "map":
                return {**schema, "values": self.evolved(schema["values"])}
            case "enum":
                return {**schema, "symbols": ["Z", "B", "A"], "default": "Z"}
            case "record":
                return self._evolved_record(schema)
        return schema

    def _evolved_record(self, schema: Any) -> Any:
        chance = self._chance
        kind, default = chance.choice(DEFAULTS)
        fields = [{"name": "added", "type": kind, "default": default}]
        for field in chance.sample(schema["fields"], chance.randint(0, len(schema["fields"]))):
            renamed = {"name": f"new_{field['name']}", "aliases": [field["name"]]}
            fields.append({**chance.choice([field, renamed]), "type": self.evolved(field["type"])})
        renamed = {"name": f"New{schema['name']}", "aliases": [schema["name"]]}
        return {**schema, **chance.choice([{}, renamed]), "fields": fields}
