"""The manual's code samples, and a compiler for them."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INCLUDES = [ROOT / "lib/include", ROOT / "processors/include"]


def samples_in(page: Path, language: str = "cpp") -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def complaints_about(code: str, compiler: str = "g++") -> str:
    command = [
        compiler,
        "-std=c++20",
        "-fsyntax-only",
        "-Wall",
        "-Wextra",
        "-Wno-missing-field-initializers",
        "-xc++",
        "-",
    ]
    command += [f"-I{folder}" for folder in INCLUDES]
    return subprocess.run(command, input=code, capture_output=True, text=True).stderr
