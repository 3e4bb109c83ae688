"""Input for page-stats, and what it must make of it."""

import json
import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from harness.formats import MINUTE
from harness.kafka import Kafka


@dataclass(frozen=True)
class View:
    page: str
    user: str
    date: str

    def json(self) -> str:
        fields = {"pageName": self.page, "user": self.user, "date": self.date}
        return json.dumps(fields, separators=(",", ":"))

    def keyed(self) -> str:
        return f"{self.page}\t{self.json()}"

    def time(self, zone: tzinfo = UTC) -> int:
        date = datetime.fromisoformat(self.date)
        return round(date.replace(tzinfo=date.tzinfo or zone).timestamp() * 1000)


class Window(NamedTuple):
    page: str
    start: int


class Stats(NamedTuple):
    views: int
    users: list[str]


# Its dates have no offset. Read as +09:00, its first minute starts at SAMPLE_START.
SAMPLE = [
    View("home", "yui", "2021-03-04T09:00:00"),
    View("docs", "ren", "2021-03-04T09:00:59"),
    View("home", "aoi", "2021-03-04T09:01:00"),
    View("home", "ren", "2021-03-04T09:03:10"),
    View("home", "yui", "2021-03-04T09:02:40"),
    View("shop", "aoi", "2021-03-04T09:04:59"),
    View("shop", "aoi", "2021-03-04T09:05:00"),
    View("docs", "yui", "2021-03-04T09:05:30"),
]
SAMPLE_START = 1614816000000


def access_log(count: int = 10_000, seed: int = 1) -> list[View]:
    """Three and a half days of skewed traffic, in one minute of each hour, shuffled within it."""
    chance = random.Random(seed)
    pages = ["/", '/say "hi"\\', "/日本語/😀", "/long/" + "x" * 600]
    pages += [f"/blog/post-{number}.html" for number in range(1400)]
    weights = [1 / rank for rank in range(1, len(pages) + 1)]
    start = datetime(2015, 5, 17, 10, 5)
    views = []
    for index, page in enumerate(chance.choices(pages, weights, k=count)):
        date = start + timedelta(hours=index * 84 // count, seconds=chance.randrange(60))
        user = f"u{index // 6 + chance.randrange(8)}"
        views.append(View(page, user, f"{date.isoformat()}Z"))
    return views


def expected_stats(
    views: Iterable[View], size: int = 5 * MINUTE, advance: int = MINUTE, zone: tzinfo = UTC
) -> dict[Window, Stats]:
    users = defaultdict(list)
    for view in views:
        time = view.time(zone)
        for start in range(time - time % advance, time - size, -advance):
            users[Window(view.page, start)].append(view.user)
    return {window: Stats(len(seen), sorted(set(seen))) for window, seen in users.items()}


def parse_stats(key: str | bytes | None, value: str | bytes | None) -> tuple[Window, Stats]:
    assert key is not None
    assert value is not None
    window, stats = json.loads(key), json.loads(value)
    assert window["pageName"] == stats["pageName"]
    return Window(window["pageName"], window["timestamp"]), Stats(stats["count"], stats["userSet"])


def feed(kafka: Kafka, views: list[View]) -> None:
    kafka.write_with_kcat("pageaccess", map(View.keyed, views), keyed=True)


def last_stats(kafka: Kafka) -> dict[Window, Stats]:
    return dict(parse_stats(*pair) for pair in kafka.latest("pagestat-output").items())


def printed_stats(stdout: str) -> list[tuple[Window, Stats]]:
    """What the embedded mode printed, in order."""
    return [parse_stats(*line.split("\t")) for line in stdout.splitlines()]


def as_input(views: Iterable[View]) -> str:
    return "".join(f"{view.json()}\n" for view in views)


def differences(actual: dict[Window, Stats], expected: dict[Window, Stats]) -> list[str]:
    """The first few, since pytest takes minutes to compare two large dictionaries that differ."""
    wrong = [key for key in actual.keys() | expected.keys() if actual.get(key) != expected.get(key)]
    return [f"{key}: {actual.get(key)}, not {expected.get(key)}" for key in sorted(wrong)[:5]]
