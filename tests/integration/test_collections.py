"""Maps and lists, broadcasts, large values and the undoing of a change to one, on a real broker."""

import random
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, replace

import pytest

from harness.endpoint import Endpoint
from harness.fleet import AT_LEAST_ONCE, EXACTLY_ONCE, under
from harness.kafka import Kafka, Record, Settings
from harness.programs import App, Apps
from harness.waiting import wait_until

SKIP = {"processing.exception.handler": "skip"}


def probe(apps: Apps, topology: str, partitions: int = 1) -> App:
    apps.kafka.create("in", partitions=partitions)
    apps.kafka.create("out")
    return apps.app("collection-probe", "--topology", topology)


def results(kafka: Kafka) -> dict[bytes | None, list[str]]:
    by_key = defaultdict(list)
    for key, value in kafka.pairs("out"):
        by_key[key].append((value or b"").decode())
    return by_key


@dataclass
class Model:
    chance: random.Random
    maps: dict[bytes, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    lists: dict[bytes, deque[int]] = field(default_factory=lambda: defaultdict(deque))
    expected: dict[bytes | None, list[str]] = field(default_factory=lambda: defaultdict(list))

    def commands(self, count: int) -> list[Record]:
        return [self._command() for _ in range(count)]

    def _command(self) -> Record:
        key = b"k%d" % self.chance.randrange(12)
        weights = {"put": 30, "erase": 15, "push": 20, "pop": 15, "fill": 5, "clear": 3, "fail": 10}
        (verb,) = self.chance.choices(list(weights), list(weights.values()))
        first, second = self.chance.randrange(-20, 20), self.chance.randrange(100)
        entries, items = self.maps[key], self.lists[key]
        if verb == "put":
            entries[first] = second
        elif verb == "erase":
            entries.pop(first, None)
        elif verb == "push":
            items.append(first)
        elif verb == "pop" and items:
            items.popleft()
        elif verb == "fill":
            entries.update((at, at) for at in range(first, second))
            items.extend(range(first, second))
        elif verb == "clear":
            entries.clear()
            items.clear()
        if verb != "fail":
            ends = (min(entries), entries[max(entries)]) if entries else (0, 0)
            facts = (len(entries), *ends, len(items), *((items[0], items[-1]) if items else (0, 0)))
            self.expected[key].append(" ".join(map(str, facts)))
        return Record(key, f"{verb} {first} {second}".encode())


def test_collections_agree_with_a_model_through_kills_restores_and_a_reshard(
    kafka: Kafka, apps: Apps
) -> None:
    app = probe(apps, "collections", partitions=2)
    model = Model(random.Random(1))
    for turn in range(3):
        process = app.start(SKIP)
        for _ in range(4):
            before = kafka.ends("out")
            kafka.write("in", model.commands(150))
            process.wait_until(lambda: kafka.ends("out") != before, "output")  # noqa: B023
        process.kill()
        if turn == 1:
            app.lose_state()
    app.run(SKIP)
    kafka.grow("in", 5)
    app.launch("--reshard", settings=SKIP).wait_for_exit()
    kafka.write("in", model.commands(600))
    app.run(SKIP)
    assert results(kafka) == model.expected
    app.launch("--check").wait_for_exit()
    heads = sum(map(bool, model.maps.values()))
    live = {(each.partition, each.key): each.value for each in kafka.read(app.changelog("maps"))}
    assert sum(map(bool, live.values())) == heads + sum(map(len, model.maps.values()))


def test_a_standby_a_query_and_the_tool_show_a_collection(kafka: Kafka, apps: Apps) -> None:
    app = probe(apps, "collections")
    endpoints = [Endpoint(), Endpoint()]
    copies = [replace(app, state_dir=app.state_dir / name) for name in "ab"]
    for copy, endpoint in zip(copies, endpoints, strict=True):
        copy.start({**endpoint.settings, "num.standby.replicas": "1"})
    commands = [b"fill 100 200", b"clear", b"fill -3 4", b"erase 0", b"pop"]
    kafka.write("in", [Record(b"k", each) for each in commands] + [Record(b"kk", b"put 9 9")])
    expected = [str(number) for number in (-3, -2, -1, 1, 2, 3)]
    for copy, endpoint in zip(copies, endpoints, strict=True):

        def subkeys(at: Endpoint = endpoint, **parameters: object) -> list[str]:
            pages = at.pages("maps", key="k", limit=4, **parameters)
            return [row["subkey"] for page in pages for row in page]

        wait_until(lambda: subkeys() == subkeys(standby="true") == expected, "the map")
        assert subkeys(**{"from": -2, "to": 1}) == ["-2", "-1", "1"]  # type: ignore[arg-type]
        rows = endpoint.query("lists", key="k")["rows"]
        assert [row["value"] for row in rows] == [str(number) for number in range(-2, 4)]
        assert endpoint.get("/stores/maps")[0] == 400

        tool = ["state", "maps", "--application-id", app.id, "--state-dir", str(copy.state_dir)]
        lines = [f"k[{each}]\t{each}" for each in expected] + ["kk[9]\t9"]
        wait_until(
            lambda tool=tool, lines=lines: (
                apps.programs.run("weir", *tool, "--value-format=int64").stdout.splitlines()
                == lines
            ),
            "the files",
        )


def rules_and_events(start: int, seed: int) -> list[tuple[str, Record]]:
    """In order of time, with many ties."""
    chance = random.Random(seed)
    return [
        (
            "rules",
            Record(b"r%d" % chance.randrange(5), b"%d" % chance.randrange(999), start + step // 4),
        )
        if step % 4 == 0 and chance.random() < 0.5
        else ("in", Record(b"k%d" % chance.randrange(20), b"", start + step // 4))
        for step in range(400)
    ]


def judged(records: list[tuple[str, Record]]) -> dict[bytes | None, list[str]]:
    rules: dict[bytes | None, int] = {}
    counts: Counter[bytes | None] = Counter()
    expected = defaultdict(list)
    for topic, record in records:
        if topic == "rules":
            rules[record.key] = int(record.value or b"")
        else:
            counts[record.key] += 1
            expected[record.key].append(f"{counts[record.key]} {sum(rules.values())}")
    return expected


@pytest.mark.parametrize("is_live", [True, False], ids=["live", "replay"])
@pytest.mark.parametrize(("rule_partitions", "partitions"), [(1, 4), (3, 2)])
def test_a_rule_applies_from_its_own_time(
    kafka: Kafka, apps: Apps, rule_partitions: int, partitions: int, is_live: bool
) -> None:
    app = probe(apps, "rules", partitions)
    kafka.create("rules", partitions=rule_partitions)
    records = rules_and_events(int(time.time() * 1000) - 200, partitions)
    if not is_live:
        kafka.write_in_turn(records)
    process = app.start()
    if is_live:
        kafka.write_in_turn(records)
    expected = judged(records)
    total = sum(map(len, expected.values()))
    process.wait_until(lambda: len(kafka.read("out")) >= total, "every event")
    assert results(kafka) == expected


@pytest.mark.parametrize(("before", "after"), [(1, 3), (2, 5)])
def test_a_reshard_copies_the_rules_and_moves_the_rest(
    kafka: Kafka, apps: Apps, before: int, after: int
) -> None:
    app = probe(apps, "rules", before)
    kafka.create("rules")
    now = int(time.time() * 1000)
    first, unread = rules_and_events(now - 3000, 1), rules_and_events(now - 2000, 2)
    last = [each for each in rules_and_events(now - 1000, 3) if each[0] == "in"]
    kafka.write_in_turn(first)
    app.run()
    kafka.write_in_turn(unread)
    kafka.grow("in", after)
    app.launch("--reshard").wait_for_exit()
    kafka.write_in_turn(last)
    app.run()
    assert results(kafka) == judged(first + unread + last)


def test_a_value_of_20_mb_outlasts_compaction_and_leaves_nothing_behind(
    kafka: Kafka, apps: Apps
) -> None:
    app = probe(apps, "large")
    changelog = app.changelog("values")
    eager = {"topic.segment.bytes": str(4 << 20), "topic.min.cleanable.dirty.ratio": "0"}

    def resize(*sizes: int, key: bytes = b"k") -> None:
        kafka.write("in", [Record(key, b"%d" % size) for size in sizes])
        app.run(eager)

    resize(22_000_000)
    resize(20_000_000)
    # This takes the last parts out of the segment that is being written.
    resize(5_000_000, key=b"other")
    wait_until(
        lambda: sum(len(each.value or b"") for each in kafka.read(changelog)) < 26_000_000,
        "compaction",
    )
    app.lose_state()
    kafka.grow("in", 3)
    app.launch("--reshard").wait_for_exit()
    resize(7)
    resize(0, key=b"other")
    assert results(kafka) == {b"k": ["0", "22000000", "20000000"], b"other": ["0", "5000000"]}
    live = {(each.partition, each.key): each.value for each in kafka.read(changelog)}
    assert sorted(len(value) for value in live.values() if value is not None) == [0, 7]

    kafka.write("in", [Record(b"huge", b"%d" % (65 << 20))])
    assert app.run(status=1).said("'values'", "'huge'", "64 MiB")


@under(AT_LEAST_ONCE, EXACTLY_ONCE)
def test_a_failed_change_of_a_large_value_is_undone(
    kafka: Kafka, apps: Apps, guarantee: Settings
) -> None:
    app = probe(apps, "sets")
    kafka.create("dead")
    policy = {
        "processing.exception.handler": "dead_letter",
        "errors.dead.letter.queue.topic.name": "dead",
    }
    values = [b"fail %d" % n if n > 1000 and n % 10 == 0 else b"%d" % n for n in range(2000)]
    kafka.write("in", [Record(b"k", value) for value in values])
    process = app.run({**guarantee, **policy})
    bad = [value for value in values if value.startswith(b"fail")]
    assert results(kafka)[b"k"] == [str(size + 1) for size in range(len(values) - len(bad))]
    assert [value for _, value in kafka.pairs("dead")] == bad
    assert len(process.said("goes back to its last commit")) == (guarantee == EXACTLY_ONCE)
    assert not process.said("will be restarted")
