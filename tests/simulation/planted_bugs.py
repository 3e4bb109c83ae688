"""Builds the simulation with a bug in it, and looks for a seed that finds the bug.

The patch goes on a copy of the sources. Only what it touches is compiled again, and is linked with
the build's other objects. Neither the checkout nor the build changes.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.programs import BUILD
from simulation.seeds import PROGRAMS, SEEDS_IN_CI

ROOT = Path(__file__).resolve().parents[2]
PATCHES = {path.stem: path for path in sorted(ROOT.glob("tests/simulation/planted-bugs/*.patch"))}

_SIMULATION = str((PROGRAMS / "simulation").relative_to(BUILD))
_FOLDERS = ("lib", "processors")


def apply(patch: Path, folder: Path) -> set[Path]:
    """Patches a copy of the sources in that folder. Gives the originals of the changed files."""
    for name in _FOLDERS:
        shutil.copytree(ROOT / name, folder / name)
    done = subprocess.run(
        ["patch", "--strip=1", "--force", f"--input={patch}"],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{patch.name} does not apply:\n{done.stdout}{done.stderr}"
    return {ROOT / name for name in re.findall(r"^\+\+\+ b/(\S+)", patch.read_text(), re.MULTILINE)}


def _ninja(*tool: str) -> str:
    return subprocess.check_output(["ninja", "-n", "-t", *tool], cwd=BUILD, text=True)


def _steps() -> list[dict[str, str]]:
    """The `command`, first input `file` and `output` of each step to the simulation, in order."""
    steps = {step["command"]: step for step in json.loads(_ninja("compdb"))}
    return [steps[line] for line in _ninja("commands", _SIMULATION).splitlines() if line in steps]


def _sources_of(compiled: str) -> set[Path]:
    names = {line.strip() for line in _ninja("deps", compiled).splitlines()[1:]}
    return {(BUILD / name).resolve() for name in names if name and not name.startswith("/usr/")}


def build(patch: Path, folder: Path) -> Path:
    """Gives the program."""
    changed = apply(patch, folder)
    moved: dict[str, Path] = {}

    def redirected(text: str) -> str:
        sources = rf"({re.escape(str(BUILD))}/)?\.\./(?=({'|'.join(_FOLDERS)})\b)"
        return re.sub(rf"(?<=[I< ]){sources}", f"{folder}/", text)

    for step in _steps():
        words = step["command"].split()
        if step["output"].endswith(".o") and changed & _sources_of(step["output"]):
            if "-unity" in step["file"]:
                moved[step["file"]] = folder / Path(step["file"]).name
                moved[step["file"]].write_text(redirected((BUILD / step["file"]).read_text()))
            moved[step["output"] + ".d"] = folder / "unused.d"
        elif moved.keys().isdisjoint(words):
            continue
        moved[step["output"]] = folder / Path(step["output"]).name
        # A thin archive in another folder finds its members only by their full paths.
        paths = {word: BUILD / word for word in words if word.endswith(".o")} | moved
        command = " ".join(str(paths.get(word, word)) for word in words)
        subprocess.run(redirected(command), shell=True, cwd=BUILD, check=True)
    assert _SIMULATION in moved, f"{patch.name} changes nothing that the simulation is built from"
    return moved[_SIMULATION]


def find(patch: Path) -> str | None:
    """The first of CI's seeds that fails with the bug, and how it fails."""
    with tempfile.TemporaryDirectory(prefix="weir-planted-") as folder:
        program = build(patch, Path(folder))
        for mode, seeds in SEEDS_IN_CI.items():
            command = [str(program), *mode, f"--seeds={seeds}", "--stop-at-failure"]
            output = subprocess.run(command, capture_output=True, text=True).stdout
            if failure := re.search(r"^(seed=\d+) .* FAILED: (.*)", output, re.MULTILINE):
                seed = [*mode, f"--{failure[1]}"]
                unpatched = subprocess.run([BUILD / _SIMULATION, *seed], capture_output=True)
                assert unpatched.returncode == 0, f"{seed} fails with no bug planted"
                return f"{' '.join(seed)}: {failure[2]}"
    return None


def main(bugs: list[str]) -> bool:
    """Each is the name of a planted bug, or the path of a patch."""
    has_found_all = True
    for bug in bugs or PATCHES:
        patch = PATCHES.get(bug) or Path(bug).resolve(strict=True)
        verdict = find(patch)
        print(f"{patch.stem:36} {verdict or 'NOT FOUND'}", flush=True)
        has_found_all &= verdict is not None
    return has_found_all


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
