"""The input topics, made on first use, and what the output for each must be."""

import random
import subprocess
from collections import Counter, defaultdict
from datetime import UTC, datetime
from functools import cache

from harness.kafka import Kafka
from harness.page_views import last_stats
from harness.programs import BUILD

LOAD = str(BUILD / "tests/bench/load")

#: Records, keys, bytes of a value, partitions.
SHAPES = {
    "few-keys": (8_000_000, 10_000, 64, 4),
    "few-keys-short": (800_000, 10_000, 64, 4),
    "many-keys": (4_000_000, 1_000_000, 64, 4),
    "rows": (1_000_000, 1_000_000, 64, 4),
    "most-keys": (20_000_000, 10_000_000, 8, 4),
    "wide": (8_000_000, 10_000, 64, 256),
    "spread": (500_000, 200_000, 8, 64),
    "one-partition": (2_000_000, 2_000_000, 64, 1),
    "large": (100_000, 10_000, 10_000, 4),
    "hot": (4_000_000, 1, 64, 4),
}
VIEWS = {"views": 1_000_000, "views-short": 100_000, "views-long": 4_000_000}


class Inputs:
    def __init__(self, kafka: Kafka, shrink: int) -> None:
        self._kafka = kafka
        self._shrink = shrink
        self._stats: dict[str, dict[tuple[str, int], tuple[int, list[str]]]] = {}
        self._expected = cache(self.digest)

    def prepare(self, name: str) -> str:
        """Gives the topic. page-stats has only one, so views replace each other."""
        if name in VIEWS:
            if name not in self._stats:
                self._kafka.delete(*{"pageaccess"} & self._kafka.topics().keys())
                self._stats = {name: self._write_views("pageaccess", VIEWS[name])}
            return "pageaccess"
        if name not in self._kafka.topics():
            records, keys, size, partitions = SHAPES[name]
            self._kafka.create(name, partitions=partitions)
            self._load(name, "fill", records // self._shrink, max(keys // self._shrink, 1), size)
        return name

    def warm_up_topic(self, job: str) -> str:
        if job != "page-stats":
            return self.prepare("few-keys-short")
        if "views-short" not in self._kafka.topics():
            self._write_views("views-short", VIEWS["views-short"])
        return "views-short"

    def check(self, job: str, name: str) -> None:
        if job == "page-stats":
            assert last_stats(self._kafka) == self._stats[name], "page-stats' output is wrong"
            return
        of_input, of_output = {
            "copy": ("all", "all"),
            "burst": ("all", "all"),
            "count": ("counted", "last"),
            "counts": ("counted", "last"),
            "join": ("joined", "all"),
        }[job]
        assert self.digest("out", of_output) == self._expected(name, of_input), (
            f"{job}'s output is wrong"
        )

    def digest(self, topic: str, kind: str) -> int:
        return int(self._load(topic, "digest", kind))

    def _load(self, topic: str, *arguments: object) -> str:
        return subprocess.check_output(
            [LOAD, self._kafka.address, topic, *map(str, arguments)], text=True
        )

    def _write_views(self, topic: str, count: int) -> dict[tuple[str, int], tuple[int, list[str]]]:
        """Ten minutes of 1,000 pages, by Zipf's law, and 50 users."""
        count //= self._shrink
        chance = random.Random(1)
        pages = chance.choices(
            [f"page-{n}" for n in range(1000)], [1 / (n + 1) for n in range(1000)], k=count
        )
        users = chance.choices([f"user-{n}" for n in range(50)], k=count)
        start = int(datetime.now(UTC).timestamp()) // 60 * 60 - 3600
        dates = [f"{datetime.fromtimestamp(start + second, UTC):%FT%T}" for second in range(600)]
        self._kafka.create(topic, partitions=4)
        lines = (
            f'{page}\t{{"pageName":"{page}","user":"{user}","date":"{dates[n * 600 // count]}"}}'
            for n, (page, user) in enumerate(zip(pages, users, strict=True))
        )
        self._kafka.write_with_kcat(topic, lines, keyed=True)

        minutes = (index * 10 // count for index in range(count))
        windows: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        for (page, user, minute), views in Counter(zip(pages, users, minutes, strict=True)).items():
            for back in range(5):
                windows[page, (start + 60 * (minute - back)) * 1000][user] += views
        return {window: (seen.total(), sorted(seen)) for window, seen in windows.items()}
