"""All that an application has stored, as a folder: its files, its topics and its commits.

To keep a new format, start a broker with no topics and run `python -m compatibility.snapshot
ADDRESS FOLDER PROGRAM [OPTION...]`. Never change a folder that is there.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness.kafka import Kafka, Record
from harness.programs import executable
from harness.waiting import wait_until

APPLICATION = "kept"
_chance = random.Random(1)
INPUT = [
    Record(
        _chance.choice([b"a", b"b", b"c", b"zero\0byte", b"long" * 150, b""]),
        b"%s%d" % (_chance.choice([b"a", b"b", b"c"]), number),
        time=1_700_000_000_000 + number * 700 + _chance.randrange(2000),
    )
    for number in range(120)
]
KEPT_INPUT, LATER_INPUT = INPUT[:60], INPUT[60:]


def take(kafka: Kafka, folder: Path, program: str, *own_options: str) -> None:
    kafka.create("in", "out")
    kafka.write("in", KEPT_INPUT)
    with tempfile.TemporaryDirectory() as state:
        options = ["-b", kafka.address, "--application-id", APPLICATION, "--state-dir", state]
        with subprocess.Popen([executable(program), *options, *own_options]) as process:
            # A run to the end would wait for the calls that are to be kept.
            if "--until-end" not in own_options:
                wait_until(lambda: kafka.committed(APPLICATION, "in") == [len(KEPT_INPUT)], "all")
                process.terminate()
        assert process.returncode == 0
        shutil.make_archive(str(folder / "state"), "gztar", state, owner="root", group="root")
    topics = {
        topic: {
            "policy": kafka.settings_of(topic)["cleanup.policy"],
            "commit": [offset, kafka.commit_metadata(APPLICATION, topic)]
            if (offset := kafka.committed(APPLICATION, topic)[0])
            else None,
            "start": kafka.starts(topic)[0],
            "records": [
                [_hex(r.key), _hex(r.value), r.time, *([n, _hex(v)] for n, v in r.headers)]
                for r in kafka.read(topic)
            ],
        }
        for topic in kafka.topics()
    }
    lines = (
        json.dumps({"topic": topic, **content}) + "\n" for topic, content in sorted(topics.items())
    )
    (folder / "topics.jsonl").write_text("".join(lines))


def put_back(kafka: Kafka, folder: Path, state: Path) -> None:
    shutil.unpack_archive(folder / "state.tar.gz", state)
    for topic in map(json.loads, (folder / "topics.jsonl").read_text().splitlines()):
        kafka.create(topic["topic"], settings={"cleanup.policy": topic["policy"]})
        if topic["start"]:
            kafka.write(topic["topic"], [Record(b"purged", b"")] * topic["start"])
            kafka.trim(topic["topic"], topic["start"])
        kafka.write(
            topic["topic"],
            [
                Record(_bytes(key), _bytes(value), time, None, [(n, _bytes(v)) for n, v in headers])
                for key, value, time, *headers in topic["records"]
            ],
        )
        if topic["commit"]:
            kafka.commit(APPLICATION, topic["topic"], *topic["commit"])


def _hex(data: bytes | None) -> str | None:
    return None if data is None else data.hex()


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else bytes.fromhex(text)


if __name__ == "__main__":
    with closing(Kafka(sys.argv[1])) as client:
        take(client, Path(sys.argv[2]), *sys.argv[3:])
