"""Random topologies of timed steps, on a real broker."""

import subprocess
from dataclasses import replace
from itertools import groupby

import pytest

from harness.formats import from_int64, int64
from harness.kafka import Kafka, Record
from harness.programs import App, Apps, executable

ERASED = -(2**63)
SEEDS_WITH_OWN_PROCESSORS = (5, 6)


Input = list[tuple[str, Record]]


def create_topics(kafka: Kafka, seed: int) -> tuple[list[str], Input]:
    text = subprocess.check_output([executable("replay"), "input", str(seed)], text=True)
    partitions, topics, *lines = text.splitlines()
    kafka.create(*topics.split(), partitions=int(partitions))
    return topics.split(), [
        (topic, Record(key.encode(), int64(int(value)), int(time), int(partition)))
        for topic, partition, key, value, time in map(str.split, lines)
    ]


def write(kafka: Kafka, records: Input) -> None:
    for topic, run in groupby(records, key=lambda each: each[0]):
        kafka.write(topic, [record for _, record in run])


def finish_and_check(copies: list[App], seed: int, topics: list[str], settings) -> None:
    for process in [each.launch("--input-complete", settings=settings) for each in copies]:
        process.wait_for_exit()
    results = "".join(
        f"{topic} {(r.key or b'').decode()} {from_int64(r.value) if r.value else ERASED} {r.time}\n"
        for topic in topics
        for r in copies[0].kafka.read(topic)
    )
    copies[0].programs.run("replay", "check", str(seed), stdin=results)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_pipeline_gives_the_result_of_a_batch(kafka: Kafka, apps: Apps, seed: int) -> None:
    topics, records = create_topics(kafka, seed)
    write(kafka, records)
    app = apps.app("replay", "run", str(seed))
    guarantee = ["exactly_once_v2", "at_least_once", "at_most_once"][seed % 3]
    settings = {"processing.guarantee": guarantee, "late.record.action": "fail"}
    copies = [replace(app, state_dir=app.state_dir / name) for name in "abc"[: 1 + seed % 3]]
    finish_and_check(copies, seed, topics, settings)


@pytest.mark.parametrize("way", ["live", "loaded"])
@pytest.mark.parametrize("seed", SEEDS_WITH_OWN_PROCESSORS)
def test_three_running_processes_give_it_too(kafka: Kafka, apps: Apps, seed: int, way: str) -> None:
    topics, records = create_topics(kafka, seed)
    app = apps.app("replay", "run", str(seed))
    settings = {"late.record.action": "fail"} | ({"idle.after.ms": "0"} if way == "live" else {})
    copies = [replace(app, state_dir=app.state_dir / name) for name in "abc"]
    processes = [each.start(settings) for each in copies]
    if way == "live":
        # One producer, so that a record reaches the broker before any that is much later.
        kafka.write_in_turn(sorted(records, key=lambda each: each[1].time))
        processes[0].wait_until(lambda: kafka.read("out"), "results while the input is open")
    else:
        records.sort(key=lambda each: (each[0], each[1].partition))
        for _, part in groupby(records, key=lambda each: (each[0], each[1].partition)):
            write(kafka, run := list(part))
            app.wait_for_commit(processes[0], run[0][0])
    for process in processes:
        process.stop()
    finish_and_check(copies, seed, topics, settings)
