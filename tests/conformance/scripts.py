"""Seeded input for the runners, with few keys and small times to make edges and ties common."""

import random

STREAM_JOINS = ("join/inner", "join/left", "join/outer")
#: A record's topic, key and time.
Version = tuple[str, str, int]


def keeps_rows_back(name: str) -> bool:
    return name in STREAM_JOINS[1:] or any(word in name for word in ("final", "throttle", "grace"))


def meets_oldest_row(record: Version, stored: set[Version], size: int, retention: int) -> bool:
    """Whether the other side has the record's key within reach, at the very end of its store."""
    topic, key, time = record
    others = [row for row in stored if row[0] != topic]
    oldest = max((row[2] for row in others), default=0) - retention
    return abs(time - oldest) <= size and any(row[1:] == (key, oldest) for row in others)


def may_join_closed_session(record: Version, stored: set[Version], gap: int, closing: int) -> bool:
    _, key, time = record
    return any(row[1] == key and row[2] < closing and abs(time - row[2]) <= gap for row in stored)


def script(name: str, seed: int, topics: list[str]) -> list[str]:
    chance = random.Random(f"{name} {seed}")
    size = chance.choice((1, 2, 5, 10, 20))
    step = chance.randint(1, size)
    if name.startswith("join"):
        step = chance.choice((0, step, size, 2 * size))
    grace = chance.choice((0, 1, 3, 10, 40))
    lines = [f"case {name} {seed} {size} {step} {grace}"]

    keys = "abcd"[: chance.randint(1, 4)]
    nulls = chance.choice((0, 0.05, 0.25))
    # A stream-time punctuator fires again after a restart, in Kafka Streams too.
    restarts = 0 if name.startswith("punctuate") else chance.choice((0, 0.15))
    clock = chance.choice((0, 0, 1000))
    has_versions = "versioned" in name or "grace" in name
    versions: set[Version] = set()
    stored: set[Version] = set()
    reached = -1
    for _ in range(chance.randint(10, 40)):
        clock += chance.choice((0, 0, 1, 1, 2, size, size + 1, chance.randint(0, 3 * size + grace)))
        edge = chance.choice((size, step, 2 * size, 0)) + grace + chance.randint(-1, 1)
        behind = chance.choice((0, 0, 0, chance.randint(0, size + grace), edge))
        # Java gives each stream of a cogroup its own clock, and then restarts a total that the
        # other stream has let expire.
        if name.startswith("cogroup"):
            behind = max(min(behind, grace), 0)
        key = "null" if chance.random() < nulls / 2 else chance.choice(keys)
        value = (
            "null" if chance.random() < nulls else f"{chance.choice('abcd')}{chance.randrange(6)}"
        )
        version = (chance.choice(topics), key, max(clock - behind, 0))
        if keeps_rows_back(name) and version[2] > reached:
            # Such a step goes by the watermark, which any record raises before it is processed.
            # Java's goes by the records that it takes, so one of a key of its own brings the time.
            reached = version[2]
            for topic in topics if name in STREAM_JOINS else topics[:1]:
                lines.append(f"write {topic} t{reached} a0 {reached}")
                stored.add((topic, f"t{reached}", reached))
                versions.add((topic, f"t{reached}", reached))
        if name in STREAM_JOINS[1:]:
            # Java emits such a record alone before its grace is over, and keeps others for longer
            # than theirs, which one beyond the grace would show. The unit tests cover both.
            now = max((row[2] for row in versions), default=0)
            if now - version[2] > min(grace, step if version[0] == "left" else size):
                continue
        if name in STREAM_JOINS and step == 0 and "null" not in (key, value):
            # Java has expired that row a millisecond too soon. The unit tests cover it.
            if meets_oldest_row(version, stored, size, size + grace):
                continue
            stored.add(version)
        if name == "session/final" and key != "null":
            # Java would emit that session's records again. The unit tests cover it.
            latest = max((row[2] for row in stored), default=0)
            if may_join_closed_session(version, stored, size, latest - size - grace):
                continue
            stored.add(version)
        # Java forgets an erasure that replaces a version of its own time. The unit tests cover it.
        if not (has_versions and value == "null" and version in versions):
            lines.append(f"write {version[0]} {key} {value} {version[2]}")
        versions.add(version)
        if "wall" in name:
            lines.append(f"wait {chance.choice((0, 1, size - 1, size, 3 * size + 1))}")
        if chance.random() < restarts:
            lines.append("restart")
    if name in STREAM_JOINS[1:]:
        # Both are then sure to have emitted every record that has stayed alone.
        lines += [f"write {topic} last a0 {clock + far}" for far in (500, 1000) for topic in topics]
    return [*lines, "end"]
