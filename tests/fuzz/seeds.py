"""Writes first inputs for the fuzzer, into a folder for each parser."""

import json
import sys
from pathlib import Path

from ecosystem.test_avro import random_cases


def of_each_length(*texts: bytes) -> list[bytes]:
    """Some parsers choose a type by the length of their input."""
    return [text + b" " * blanks for text in texts for blanks in range(4)]


SEEDS = {
    "files": [b'[\n{"a": "b\\"}"},\r\n{"c": [1]}]', "a\tb\r\n😀\n".encode("utf-16")],
    "properties": [b"a = b\\\n c\n#d\ne:\\u00e9\\ud83d\\ude00"],
    "dates": [b"2018-09-08T09:01:20.5+09:00"],
    "durations": [b"500ms"],
    "json_dates": [
        b'{"date":{"year":2018,"month":9,"day":8},"time":{"hour":9,"minute":0,"second":0,"nano":0}}'
    ],
    "coordination": [b"\x08\x01\x1a\x04\x08\x07\x10\x02"],
    "metadata": [b"AgAAAAAAAAAFAAAAAQAAAAFhAAAAAAAAAAc="],
    "changelog_keys": [b"k\0y" + bytes(16)],
    "avro_data": [
        b'{"type":"record","name":"A","fields":[{"name":"a","type":["null","A"]}]}\n\n={"a":null}',
        *(
            f"{json.dumps(writer)}\n{json.dumps(reader)}\n".encode() + data
            for writer, reader, data in random_cases(60, evolve=True)
        ),
    ],
    "frames": [b"\0\0\0\0\1\4\2\0\x08\1"],
    "moves": [b"\2ab\2"],
    "subscriptions": [bytes(13)],
    "json_values": of_each_length(
        rb'{"a\u00e9":[null,true,-1.5e3,"\ud83d\n"]}',
        b'["2018-09-08T09:01:20.5+09:00[A/B]","+10000-01-01",[2018,9,8],{"seconds":1},1.5]',
        b'["-100:01:02.5",7]',
    ),
    "change_events": of_each_length(
        b'{"schema":{"fields":[{"field":"after","fields":[{"field":"t","name":"io.debezium.time.Time"}]}]},'
        b'"payload":{"op":"c","after":{"t":5,"d":"BOI=","v":[{"scale":1,"value":"AQ=="}]}}}'
    ),
    "sheets": [b'Title\r\nA;b;c\r\n"x\n""y";1,5;03/04/2018 10:00\r\n', b"'=a,1,2018-09-08\n"],
    "json_schemas": [
        b'{"properties":{"a":{"$ref":"#/$defs/b"}},"$defs":{"b":{"pattern":"^(a|b)*$"}}}\n{"a":"ab"}',
        b'{"items":[{"format":"date-time"},{"format":"uri"},{"format":"email"},{"multipleOf":0.5}]}'
        b'\n["2018-09-08T09:01:20Z","a://b/c?d","a@b.c",3]',
        b'{"$schema":"2020-12","$id":"a:b","$dynamicAnchor":"c","items":{"$dynamicRef":"#c"},'
        b'"unevaluatedItems":false,"uniqueItems":true}\n[[1],{}]',
    ],
    "sql_setups": of_each_length(b"-- a\nSET b TO 'c;'; PRAGMA d; CREATE TEMP e $f$;$f$ /* g */"),
    "decimals": [b"-12.50e1"],
    "packs": [
        b"\1\0\x1b\2\3\1k\1v\1\1h\2x",
        b"\1\x12{\1a\0\1s\1b\1\2?d\1c\1\1j\6\2\x08\1x\0\4null",
        b"\1\x0b[{\1a\0\2?t\0\0\0\6\2\4\1\1\2\0",
    ],
    "logins": [b"a.OAuthBearerLoginModule required clientId='a' extension_b=c;"],
    "inline_certificates": [b"-----BEGIN CERTIFICATE----- QUJD -----END CERTIFICATE-----"],
    "stored_values": [b"\xf7weir-v\2" + bytes(11), b"\0\0\0\x08" + bytes(8)],
}


def main(corpus: Path) -> None:
    for parser, seeds in SEEDS.items():
        (corpus / parser).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (corpus / parser / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
