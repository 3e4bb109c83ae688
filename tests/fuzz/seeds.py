"""Writes first inputs for the fuzzer into a folder. The first byte of each picks a parser."""

import json
import sys
from pathlib import Path

from ecosystem.test_avro import random_cases

SEEDS = [
    b'\0[\n{"a": "b\\"}"},\r\n{"c": [1]}]',
    b"\0" + "a\tb\r\n😀\n".encode("utf-16"),
    b"\1a = b\\\n c\n#d\ne:\\u00e9\\ud83d\\ude00",
    b"\0022018-09-08T09:01:20.5+09:00",
    b"\003500ms",
    b'\4{"date":{"year":2018,"month":9,"day":8},"time":{"hour":9,"minute":0,"second":0,"nano":0}}',
    b"\5\x08\x01\x1a\x04\x08\x07\x10\x02",
    b"\6AgAAAAAAAAAFAAAAAQAAAAFhAAAAAAAAAAc=",
    b"\7k\0y" + bytes(16),
    b'\x08{"type":"record","name":"A","fields":[{"name":"a","type":["null","A"]}]}\n\n={"a":null}',
    b"\x09\0\0\0\0\1\4\2\0\x08\1",
    b"\x0a\2ab\2",
    b"\x0b\0" + bytes(12),
]


def main(folder: Path) -> None:
    avro = [
        f"\x08{json.dumps(w)}\n{json.dumps(r)}\n".encode() + data
        for w, r, data in random_cases(60, evolve=True)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS + avro):
        (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
