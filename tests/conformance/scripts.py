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
    for _ in range(chance.randint(10, 40)):
        clock += chance.choice((0, 0, 1, 1, 2, size, size + 1, chance.randint(0, 3 * size + grace)))
        edge = chance.choice((size, step, 2 * size, 0)) + grace + chance.randint(-1, 1)
        behind = chance.choice((0, 0, 0, chance.randint(0, size + grace), edge))
        key = "null" if chance.random() < nulls / 2 else chance.choice(keys)
        value = (
            "null" if chance.random() < nulls else f"{chance.choice('abcd')}{chance.randrange(6)}"
        )
        lines.append(f"write {chance.choice(topics)} {key} {value} {max(clock - behind, 0)}")
        if "wall" in name:
            lines.append(f"wait {chance.choice((0, 1, size - 1, size, 3 * size + 1))}")
        if chance.random() < restarts:
            lines.append("restart")
    return [*lines, "end"]
