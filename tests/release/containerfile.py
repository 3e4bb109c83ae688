"""Runs the steps of `weir new`'s Containerfile in copies of a bare root, with no container engine.

Usage: python -m release.containerfile BARE_ROOT PROJECT
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def run_in(root: Path, *command: str, user: str = "root", stdin: str = "") -> str:
    chroot = ["chroot", f"--userspec={user}", str(root), "env", "-i", "PATH=/usr/sbin:/usr/bin"]
    mounted = 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; exec "$@"'
    # The mounts and the processes end with the namespaces.
    apart = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", mounted]
    return subprocess.check_output([*apart, root, *chroot, *command], input=stdin, text=True)


def copy(origin: Path, patterns: list[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for pattern in patterns:
        files = list(origin.glob(pattern.lstrip("/")))
        assert files, f"nothing matches {pattern}"
        for file in files:
            shutil.copy(file, folder)


def check(bare: Path, project: Path, work: Path) -> None:
    stages: dict[str, Path] = {}
    root, user, entry_point = bare, "root", []
    for line in (project / "Containerfile").read_text().replace("\\\n", "").splitlines():
        print(line, flush=True)
        match line.split():
            case ["FROM", base, *naming]:
                root = work / str(len(stages))
                subprocess.run(["cp", "-a", stages.get(base, bare), root], check=True)
                stages[naming[-1] if naming else ""] = root
            case ["COPY", *sources, folder]:
                is_staged = sources[0].startswith("--from=")
                origin = stages[sources.pop(0).removeprefix("--from=")] if is_staged else project
                copy(origin, sources, root / folder.lstrip("/"))
            case ["RUN", *words]:
                run_in(root, "sh", "-c", " ".join(words), user=user)
            case ["USER", name]:
                user = name
            case ["ENTRYPOINT", *words]:
                entry_point = json.loads(" ".join(words))
            case [] | ["#" | "ARG" | "ENV" | "VOLUME", *_]:
                pass
            case _:
                sys.exit(f"unknown step: {line}")
    printed = run_in(root, *entry_point, "--input", "-", user=user, stdin="a\tx\na\ty\n")
    assert printed == "a\t1\na\t2\n", printed
    print("the image counts right")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=Path(sys.argv[1]).parent) as scratch:
        check(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))
