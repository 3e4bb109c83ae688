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
    *(
        b"\x0c" + text + b" " * blanks
        for blanks in range(4)
        for text in (
            rb'{"a\u00e9":[null,true,-1.5e3,"\ud83d\n"]}',
            b'["2018-09-08T09:01:20.5+09:00[A/B]","+10000-01-01",[2018,9,8],{"seconds":1},1.5]',
            b'["-100:01:02.5",7]',
        )
    ),
    *(
        b'\x0d{"schema":{"fields":[{"field":"after","fields":[{"field":"t","name":"io.debezium.time.Time"}]}]},'
        b'"payload":{"op":"c","after":{"t":5,"d":"BOI=","v":[{"scale":1,"value":"AQ=="}]}}}' + blank
        for blank in (b"", b" ")
    ),
    b"\x0e-12.50e1",
    b"\x0fa.OAuthBearerLoginModule required clientId='a' extension_b=c;",
    b"\x10-----BEGIN CERTIFICATE----- QUJD -----END CERTIFICATE-----",
    b"\x11\xf7weir-v\2" + bytes(11),
    b"\x11\0\0\0\x08" + bytes(8),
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
