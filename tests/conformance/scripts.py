"""Seeded input for the runners, with few keys and small times to make edges and ties common."""

import random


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
    versions: set[tuple[str, str, int]] = set()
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
        # Java forgets an erasure that replaces a version of its own time. The unit tests cover it.
        if not (has_versions and value == "null" and version in versions):
            lines.append(f"write {version[0]} {key} {value} {version[2]}")
        versions.add(version)
        if "wall" in name:
            lines.append(f"wait {chance.choice((0, 1, size - 1, size, 3 * size + 1))}")
        if chance.random() < restarts:
            lines.append("restart")
    return [*lines, "end"]
