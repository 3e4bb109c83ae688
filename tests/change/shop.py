"""An application whose processes may run any version of tests/change/versions.cpp."""

import re
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count

from harness.formats import int64
from harness.kafka import Record, Settings
from harness.programs import Apps, Process
from harness.waiting import wait_until


class Shop:
    """Each name has a state directory of its own."""

    def __init__(self, apps: Apps, settings: Settings, partitions: int = 4) -> None:
        self.kafka = apps.kafka
        self.kafka.create("in", "other", partitions=partitions)
        self.kafka.create("out")
        self.app = apps.app("versions")
        self._settings = settings
        self._numbers = count(1)

    def launch(self, version: str, *arguments: str, name: str = "a") -> Process:
        app = replace(self.app, state_dir=self.app.state_dir / name)
        settings = {"client.id": name, **self._settings}
        return app.launch("--version", version, *arguments, settings=settings)

    def start(self, version: str, name: str) -> Process:
        process = self.launch(version, name=name)
        process.wait_to_say("state: running")
        return process

    def run(self, version: str, *arguments: str, status: int = 0) -> Process:
        process = self.launch(version, *(arguments or ["--until-end"]))
        process.wait_for_exit(status)
        return process

    def lose_state(self) -> None:
        shutil.rmtree(self.app.state_dir)

    def round(self, keys: int = 20) -> list[Record]:
        return [Record(b"k%d" % key, int64(next(self._numbers))) for key in range(keys)]

    def feed(self, topic: str = "in", keys: int = 20) -> None:
        self.kafka.write(topic, self.round(keys))

    def results(self, step: str) -> dict[str, list[str]]:
        """Each key's committed output, in order."""
        results = defaultdict(list)
        for key, value in self.kafka.pairs("out"):
            name, _, own_key = (key or b"").decode().partition(" ")
            if name == step:
                results[own_key].append((value or b"").decode())
        return dict(results)

    def check_counts(self, step: str = "counts", topic: str = "in") -> None:
        """Every record of the topic must have been counted once."""
        totals = Counter((key or b"").decode() for key, _ in self.kafka.pairs(topic))
        assert totals
        wait_until(
            lambda: sum(map(len, self.results(step).values())) >= totals.total(), "every count"
        )
        assert self.results(step) == {
            key: [str(number + 1) for number in range(total)] for key, total in totals.items()
        }


def active(process: Process) -> set[str]:
    return set(["", *re.findall(r"tasks: active \[(.*?)\]", process.stderr)][-1].split())


def restored_from_the_start(process: Process) -> set[str]:
    return set(re.findall(r"restored (\S+) from \S+, offsets 0 to", process.stderr))
