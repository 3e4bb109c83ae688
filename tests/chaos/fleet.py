"""The processes of one ledger application, each with a name and a state directory of its own."""

import re
import shutil
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from chaos.traffic import PARTITIONS, PAYMENTS, RECEIPTS, Traffic
from harness.kafka import Kafka
from harness.programs import BUILD, Argument, Process, unique_id
from harness.waiting import PATIENCE_SECONDS, wait_until

LEDGER = BUILD / "tests" / "chaos" / "ledger"
SECOND_VERSION = "--version=2"


class Fleet:
    """Each run of a process logs to `directory/NAME/run-N/stderr`. Its name is its `client.id`."""

    def __init__(
        self,
        directory: Path,
        kafka: Kafka,
        settings: Mapping[str, str],
        command: Sequence[Argument] = (LEDGER,),
    ) -> None:
        assert LEDGER.exists(), f"{LEDGER} is missing: run scripts/build test-programs"
        kafka.delete(*kafka.topics())
        kafka.create(PAYMENTS, RECEIPTS, partitions=PARTITIONS)
        self.id = unique_id()
        self.processes: dict[str, Process] = {}
        #: What a process runs, unless it is told otherwise.
        self.command = command
        self._directory = directory
        self._settings = {"bootstrap.servers": kafka.address, **settings}
        self._runs = 0

    def start(self, name: str, command: Sequence[Argument] | None = None) -> Process:
        home = self._directory / name
        own = {"application.id": self.id, "client.id": name, "state.dir": str(home / "state")}
        options = [f"-X{key}={value}" for key, value in {**self._settings, **own}.items()]
        self._runs += 1
        self.processes[name] = Process(
            [*(command or self.command), *options], home / f"run-{self._runs}", ""
        )
        return self.processes[name]

    def stop(self, name: str, number: signal.Signals = signal.SIGTERM) -> None:
        """Requires a clean exit, unless the signal is SIGKILL."""
        self.check_alive()
        # Before its first line, a process has no signal handler.
        self.processes[name].wait_to_say("state:")
        self.processes.pop(name).stop(number)

    def delete_state(self, name: str) -> None:
        shutil.rmtree(self._directory / name / "state")

    def check_alive(self) -> None:
        for name, process in self.processes.items():
            assert process.running, f"{name} ended by itself:\n{process.stderr[-3000:]}"

    def wait_until(
        self, condition: Callable[[], object], what: str, seconds: float = PATIENCE_SECONDS
    ) -> None:
        """Gives up at once if a process ends."""

        def met() -> object:
            self.check_alive()
            return condition()

        wait_until(met, what, seconds)

    def wait_for_recovery(self, traffic: Traffic) -> None:
        """Until every process runs its tasks, and all that was sent so far has come out."""
        now = time.monotonic()
        self.wait_until(lambda: traffic.has_answered(now), "a receipt for every payment")
        self.wait_until(
            lambda: all(_last(r"state: (\w+)", p) == "running" for p in self.processes.values()),
            "every process to run its tasks",
        )

    def is_balanced(self, standbys: int = 0) -> bool:
        """Whether each has its share of the tasks, and none is still warming up for a move."""
        active, standby = (
            [len(_last(rf"{role} \[(.*?)\]", p).split()) for p in self.processes.values()]
            for role in ("active", "standby")
        )
        tasks = (3 if SECOND_VERSION in self.command else 2) * PARTITIONS
        copies = tasks * min(standbys, len(active) - 1)
        return sum(active) == tasks and max(active) - min(active) <= 1 and sum(standby) == copies

    def close(self) -> None:
        while self.processes:
            self.processes.popitem()[1].kill()


def placements(process: Process) -> list[str]:
    """Its active tasks, each time that it was given others. It has none while it starts afresh."""
    given = re.findall(r"active \[(.+?)\], standby", process.stderr)
    return [tasks for tasks, _ in groupby(given)]


def _last(pattern: str, process: Process) -> str:
    return str(["", *re.findall(pattern, process.stderr)][-1])
