"""Random topologies of timed steps, on a real broker."""

import subprocess
from collections import defaultdict
from dataclasses import replace

import pytest

from harness.formats import from_int64, int64
from harness.kafka import Kafka, Record
from harness.programs import Apps, executable

ERASED = -(2**63)


def write_input(kafka: Kafka, seed: int) -> list[str]:
    text = subprocess.check_output([executable("replay"), "input", str(seed)], text=True)
    partitions, topics, *lines = text.splitlines()
    kafka.create(*topics.split(), partitions=int(partitions))
    records = defaultdict(list)
    for topic, partition, key, value, time in map(str.split, lines):
        records[topic].append(Record(key.encode(), int64(int(value)), int(time), int(partition)))
    for topic, its_records in records.items():
        kafka.write(topic, its_records)
    return topics.split()


@pytest.mark.parametrize("seed", range(6))
def test_a_random_pipeline_gives_the_result_of_a_batch(kafka: Kafka, apps: Apps, seed: int) -> None:
    topics = write_input(kafka, seed)
    app = apps.app("replay", "run", str(seed))
    guarantee = ["exactly_once_v2", "at_least_once", "at_most_once"][seed % 3]
    settings = {"processing.guarantee": guarantee, "late.record.action": "fail"}
    copies = [replace(app, state_dir=app.state_dir / name) for name in "ab"[: 1 + seed % 2]]
    for process in [each.launch("--input-complete", settings=settings) for each in copies]:
        process.wait_for_exit()
    results = "".join(
        f"{topic} {(r.key or b'').decode()} {from_int64(r.value) if r.value else ERASED} {r.time}\n"
        for topic in topics
        for r in kafka.read(topic)
    )
    apps.programs.run("replay", "check", str(seed), stdin=results)
