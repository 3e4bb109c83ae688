"""Runs the programs of an earlier release."""

from pathlib import Path

from harness.programs import Argument, Process, Programs

_FOLDERS = {
    "all-formats": "compatibility",
    "later-formats": "compatibility",
    "ledger": "chaos",
    "versions": "change",
}


class EarlierPrograms(Programs):
    """`build` is a folder that scripts/build-release has printed."""

    def __init__(self, directory: Path, build: Path) -> None:
        super().__init__(directory)
        self._build = build.resolve()

    def start(self, program: str, *arguments: Argument, stdin: str = "") -> Process:
        path = self._build / "tests" / _FOLDERS[program] / program
        assert path.exists(), f"{path} is missing: name it to scripts/build-release"
        return self.start_command([path, *arguments], stdin)
