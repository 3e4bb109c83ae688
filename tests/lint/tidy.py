"""Runs clang-tidy on the C++ files that are named, with each build target's as one unit.

Most of its time goes into parsing headers, so this is several times as fast as a run for each
file. The price is that two files of a target cannot use one name for different private things.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
KEPT_FLAGS = ("-I", "-isystem", "-D", "-std", "-pthread")
PLUGIN = BUILD / "tidy" / "own_code_only.so"
TIDY = ["clang-tidy-19", "--quiet", f"--load={PLUGIN}"]

# Lines 2 to 4 each have a fault. The last shows only once its template is instantiated.
CANARY = """#include <utility>
int* plain() { return 0; }
template <class T> int* generic(T) { return 0; } int* instance = generic(1);
template <class T> void moved(T t) { T u = std::move(t); t.f(); }
struct Movable { void f(); };
template void moved(Movable);
"""


def build_plugin() -> None:
    """Also checks that clang-tidy still finds faults with it."""
    source = Path(__file__).with_name("own_code_only.cpp")
    headers = subprocess.check_output(["llvm-config-19", "--includedir"], text=True).strip()
    PLUGIN.parent.mkdir(exist_ok=True)
    flags = ["-std=c++20", "-shared", "-fPIC", f"-isystem{headers}"]
    subprocess.run(["g++", *flags, source, "-o", PLUGIN], check=True)

    canary = PLUGIN.with_name("canary.cpp")
    canary.write_text(CANARY)
    said = subprocess.run([*TIDY, canary, "--"], capture_output=True, text=True).stdout
    if set(re.findall(r"canary\.cpp:(\d):\d+: error: .* \[(?!clang)", said)) != {"2", "3", "4"}:
        sys.exit(f"tidy: it misses faults in {canary}:\n{said}")


def sources_in(compiled: Path) -> list[Path]:
    """Meson's unity files only include others."""
    if not re.search(r"-unity\d+\.cpp$", compiled.name):
        return [compiled.resolve()]
    return [(BUILD / name).resolve() for name in re.findall("<(.+)>", compiled.read_text())]


def commands_for(files: set[Path]) -> list[list[str]]:
    sources: dict[str, list[Path]] = defaultdict(list)
    flags: dict[str, list[str]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        for source in sorted(files.intersection(sources_in(BUILD / entry["file"]))):
            target = entry["output"].split(".p/")[0].replace("/", "-")
            sources[target].append(source)
            words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
            flags[target] = [word for word in words if word.startswith(KEPT_FLAGS)]
    if unbuilt := files.difference(*sources.values()):
        sys.exit(f"tidy: no target builds {', '.join(map(str, unbuilt))}")

    commands = []
    for target in sorted(sources, key=lambda name: -len(sources[name])):
        unit = BUILD / "tidy" / f"{target}.cpp"
        unit.write_text("".join(f'#include "{path}"  // NOLINT\n' for path in sources[target]))
        ours = f"--header-filter=^(\\.\\.|{BUILD.parent})/(lib|apps|examples|processors|tests)/"
        flags[target].append("-Wno-deprecated-declarations")  # As meson.build does for clang.
        commands.append([*TIDY, ours, str(unit), "--", *flags[target]])
    return commands


def is_clean(command: list[str]) -> bool:
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    build_plugin()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(is_clean, commands_for({Path(a).resolve() for a in sys.argv[1:]})))
    sys.exit(not all(results))
