"""A running contestant, as the kernel accounts for it."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from kafka_broker import DIE_WITH_PARENT

LONGEST_RUN_SECONDS = 1800


class Moment(NamedTuple):
    time: float
    cpu: float


def cpu_seconds(process: int | str) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Watched:
    """Notes when each line is printed, and the peak of memory that is not a mapped file."""

    def __init__(self, command: Sequence[str]) -> None:
        self.launch = Moment(time.monotonic(), 0)
        self.deadline = self.launch.time + LONGEST_RUN_SECONDS
        self.peak_megabytes = 0.0
        self.lines: list[tuple[Moment, str]] = []
        self._process = subprocess.Popen(
            [*DIE_WITH_PARENT, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._reader.join()
        self._process.communicate()

    def tell(self, line: str) -> None:
        print(line, file=self._process.stdin, flush=True)

    def now(self) -> Moment:
        """Also good after the process has ended, since it is reaped only on leaving the block."""
        return Moment(time.monotonic(), cpu_seconds(self._process.pid))

    def thread_seconds(self, name: str) -> float:
        """The CPU of the threads whose names hold that text."""
        seconds = 0.0
        for thread in Path(f"/proc/{self._process.pid}/task").iterdir():
            with suppress(OSError):
                if name in (thread / "comm").read_text():
                    seconds += cpu_seconds(f"{self._process.pid}/task/{thread.name}")
        return seconds

    def disk_bytes(self) -> dict[str, int]:
        """What it has had the disk read, and what it has written to files."""
        lines = Path(f"/proc/{self._process.pid}/io").read_text().splitlines()
        counts = dict(line.split(": ") for line in lines)
        return {
            "bytes read": int(counts["read_bytes"]),
            "bytes written": int(counts["write_bytes"]),
        }

    def megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        size = int(status.split("RssAnon:")[1].split()[0]) / 1024 if "RssAnon" in status else 0
        self.peak_megabytes = max(self.peak_megabytes, size)
        return size

    def wait_until(self, condition: Callable[[], object], step: float = 0.02) -> Moment:
        while True:
            has_ended = self._ending() is not None
            self.megabytes()
            if condition():
                return self.now()
            assert not has_ended, "it ended early:\n" + "".join(
                line for _, line in self.lines[-20:]
            )
            if time.monotonic() > self.deadline:
                raise TimeoutError("it takes too long")
            time.sleep(step)

    def wait_to_say(self, text: str) -> Moment:
        self.wait_until(lambda: any(text in line for _, line in self.lines))
        return next(moment for moment, line in self.lines if text in line)

    def stop(self) -> None:
        self._process.terminate()
        self.wait_until(lambda: self._ending() is not None)

    def wait_for_exit(self) -> Moment:
        return self.wait_until(lambda: self._ending() == 0)

    def _ending(self) -> int | None:
        result = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return result.si_status if result else None

    def _read(self) -> None:
        for line in self._process.stdout or []:
            with suppress(OSError):
                self.lines.append((self.now(), line))
