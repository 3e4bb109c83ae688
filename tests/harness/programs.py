"""Starts Weir's programs, watches them, and ends whatever a test leaves running."""

import os
import random
import shutil
import signal
import string
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.kafka import Kafka
from harness.messages import Fact, lines_with
from harness.waiting import PATIENCE_SECONDS, wait_until
from kafka_broker import DIE_WITH_PARENT

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("WEIR_BUILD", "build")

Argument = str | Path

# The session timeout is what a killed process with no state directory makes its successor wait.
QUICK_SETTINGS = {"session.timeout.ms": "3000", "commit.interval.ms": "100"}


_TEST_PROGRAMS = {
    **dict.fromkeys(("probe", "fault-probe", "source-probe", "pack-probe"), "tests/probe"),
    "migration": "tests/conformance",
    **dict.fromkeys(("backup-probe", "collection-probe"), "tests/probe"),
    "ledger": "tests/chaos",
    **dict.fromkeys(("nexmark", "tracing"), "examples"),
    "versions": "tests/change",
    **dict.fromkeys(("replay", "quiet-inputs"), "tests/replay"),
    **dict.fromkeys(
        (
            "all-formats",
            "later-formats",
            "collection-formats",
            "fraud-alerts",
            "enrich-orders",
            "sessions-to-sql",
            "stored-times",
        ),
        "tests/compatibility",
    ),
    **dict.fromkeys(
        ("avro-echo", "framing-tests", "invoices", "registry-probe", "sql-probe"), "tests/ecosystem"
    ),
    **dict.fromkeys(("columns", "every-type", "format-tests", "sales"), "tests/ecosystem"),
}


def executable(program: str) -> Path:
    path = BUILD / _TEST_PROGRAMS.get(program, f"apps/{program}") / program
    assert path.exists(), f"{path} is missing: run scripts/build, or set WEIR_BUILD"
    return path


class Process:
    """One run of a program. Its output goes to files, so it never blocks on a pipe."""

    def __init__(
        self,
        command: Sequence[Argument],
        directory: Path,
        stdin: str,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.command = " ".join(map(str, command))
        self.directory = directory
        directory.mkdir(parents=True)
        (directory / "stdin").write_text(stdin, encoding="utf-8")
        with (
            (directory / "stdin").open("rb") as source,
            (directory / "stdout").open("wb") as out,
            (directory / "stderr").open("wb") as errors,
        ):
            self._process = subprocess.Popen(
                [*DIE_WITH_PARENT, *command],
                stdin=source,
                stdout=out,
                stderr=errors,
                cwd=directory,
                # Keeps the default state directory out of the user's home.
                env={
                    **os.environ,
                    "XDG_STATE_HOME": str(directory.parent / "default-state"),
                    **(environment or {}),
                },
            )

    @property
    def stdout(self) -> str:
        return (self.directory / "stdout").read_text(encoding="utf-8", errors="replace")

    @property
    def stderr(self) -> str:
        return (self.directory / "stderr").read_text(encoding="utf-8", errors="replace")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def pid(self) -> int:
        return self._process.pid

    def said(self, *facts: Fact) -> list[str]:
        """The lines of standard error that hold all of these facts."""
        return lines_with(self.stderr, *facts)

    def wait_until(
        self, condition: Callable[[], object], what: str, seconds: float = PATIENCE_SECONDS
    ) -> None:
        """Gives up at once if the process ends first."""

        def met() -> object:
            was_running = self.running
            result = condition()
            assert result or was_running, f"exit status {self._process.returncode} before {what}"
            return result

        wait_until(met, what, seconds)

    def wait_to_say(self, *facts: Fact) -> None:
        self.wait_until(lambda: self.said(*facts), f"a line with {facts}")

    def wait_for_exit(self, status: int = 0, seconds: float = PATIENCE_SECONDS) -> None:
        actual = self._process.wait(seconds)
        assert actual == status, f"exit status {actual}, not {status}:\n{self.stderr[-2000:]}"

    def send(self, number: signal.Signals) -> None:
        self._process.send_signal(number)
        if number == signal.SIGSTOP:
            # Its threads run on until the one that takes the signal is given a core.
            wait_until(self._is_frozen_or_gone, "the process to freeze")

    def _is_frozen_or_gone(self) -> bool:
        changes = os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT
        return not self.running or os.waitid(os.P_PID, self.pid, changes) is not None

    def stop(self, number: signal.Signals = signal.SIGTERM) -> None:
        """Requires a clean exit, unless the signal is SIGKILL."""
        self.send(number)
        self.wait_for_exit(-number if number == signal.SIGKILL else 0)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


class Programs:
    """All the processes of one test."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._processes: list[Process] = []

    def start(self, program: str, *arguments: Argument, stdin: str = "") -> Process:
        return self.start_command([executable(program), *arguments], stdin)

    def start_command(
        self,
        command: Sequence[Argument],
        stdin: str = "",
        environment: Mapping[str, str] | None = None,
    ) -> Process:
        directory = self.directory / f"run-{len(self._processes) + 1}"
        self._processes.append(Process(command, directory, stdin, environment))
        return self._processes[-1]

    def run(self, program: str, *arguments: Argument, stdin: str = "", status: int = 0) -> Process:
        process = self.start(program, *arguments, stdin=stdin)
        process.wait_for_exit(status)
        return process

    def leaks(self, texts: Iterable[bytes]) -> list[str]:
        """The lines that quote any of these, in the logs of processes that were not asked to."""
        wanted = [text.decode(errors="replace") for text in texts]
        return [
            line
            for process in self._processes
            if not any(key in process.command for key in ("include.messages", "trace.key"))
            for text in wanted
            if text in process.stderr
            for line in process.said(text)
        ]

    def close(self) -> None:
        """Kills what still runs, and prints what each said, for pytest to show after a failure."""
        for process in self._processes:
            process.kill()
            print(f"$ {process.command}\n{process.stderr[-6000:]}")


def unique_id() -> str:
    """Has no digits, which could pass for a number that a message must hold."""
    return "app-" + "".join(random.SystemRandom().choices(string.ascii_lowercase, k=10))


@dataclass(frozen=True)
class App:
    """A program on Kafka, whose runs share an application id and a state directory.

    For a second process of the application, `dataclasses.replace` its `state_dir`.
    """

    programs: Programs
    kafka: Kafka
    command: Sequence[str]
    state_dir: Path
    id: str = field(default_factory=unique_id)

    def changelog(self, store: str) -> str:
        return f"{self.id}-{store}-changelog"

    def repartition(self, name: str) -> str:
        return f"{self.id}-{name}-repartition"

    def launch(self, *arguments: Argument, settings: Mapping[str, str] | None = None) -> Process:
        """Returns at once."""
        address = (settings or {}).get("bootstrap.servers", self.kafka.address)
        common: list[Argument] = ["-b", address, "--application-id", self.id]
        common += ["--state-dir", self.state_dir]
        for key, value in {**QUICK_SETTINGS, **(settings or {})}.items():
            common += ["-X", f"{key}={value}"]
        return self.programs.start(*self.command, *common, *arguments)

    def start(self, settings: Mapping[str, str] | None = None) -> Process:
        """Returns once all tasks run."""
        process = self.launch(settings=settings)
        process.wait_to_say("state: running")
        return process

    def run(self, settings: Mapping[str, str] | None = None, *, status: int = 0) -> Process:
        """Runs to the end of the input, and requires that exit status."""
        process = self.launch("--until-end", settings=settings)
        process.wait_for_exit(status)
        return process

    def committed(self, topic: str) -> list[int]:
        return self.kafka.committed(self.id, topic)

    def wait_for_commit(self, process: Process, *topics: str) -> None:
        """Until all that the topics hold is committed. Name a repartition after its input."""
        process.wait_until(
            lambda: all(self.committed(topic) == self.kafka.ends(topic) for topic in topics),
            f"a commit at the end of {topics}",
        )

    def lose_state(self) -> None:
        shutil.rmtree(self.state_dir / self.id)


@dataclass(frozen=True)
class Apps:
    """Makes a test's applications."""

    programs: Programs
    kafka: Kafka

    def app(self, *command: str) -> App:
        return App(self.programs, self.kafka, command, self.programs.directory / "state")

    def probe(self, topology: str, partitions: int = 1) -> App:
        """Also creates the probe's topics, "in" and "out"."""
        self.kafka.create("in", "out", partitions=partitions)
        return self.app("probe", "--topology", topology)

    def fault_probe(self, topology: str, *options: str, partitions: int = 1) -> App:
        self.kafka.create("in", "out", partitions=partitions)
        return self.app("fault-probe", "--topology", topology, *options)

    def source_probe(self, topology: str, *topics: str, partitions: int = 1) -> App:
        """Also creates those topics, and "out"."""
        self.kafka.create("out", *topics, partitions=partitions)
        return self.app("source-probe", "--topology", topology)

    def word_count(self, partitions: int = 4) -> App:
        self.kafka.create("lines", "word-counts", partitions=partitions)
        return self.app("word-count")

    def page_stats(self, *options: str, partitions: int = 4) -> App:
        self.kafka.create("pageaccess", "pagestat-output", partitions=partitions)
        return self.app("page-stats", *options)
