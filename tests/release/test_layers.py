"""The folders of the library are what docs/architecture.md says that they are."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROWS = [
    row
    for row in (ROOT / "docs/architecture.md").read_text().splitlines()
    if row.startswith("| `lib/")
]


def folders_in(row):
    return re.findall(r"`lib/(\w+)", row.split("|")[1])


def sources(folder):
    return {path: path.read_text() for path in (ROOT / "lib" / folder).glob("*.[ch]pp")}


def test_each_folder_includes_only_those_above_it():
    order = [folder for row in ROWS for folder in folders_in(row)]
    assert sorted(order) == sorted(p.name for p in (ROOT / "lib").iterdir() if p.is_dir())
    upward = [
        (str(path), other)
        for place, folder in enumerate(order)
        for path, text in sources(folder).items()
        for other in re.findall(r'#include "(\w+)/', text)
        if other in order[place + 1 :]
    ]
    assert upward == []


def test_no_pure_part_reads_the_clock_or_waits():
    pure = [folder for row in ROWS if "| Pure:" in row for folder in folders_in(row)]
    assert len(pure) == 8
    impure = r'steady_now\(|system_now\(|sleep_for|_clock::|std::thread|#include "kafka/'
    found = [
        str(path)
        for folder in pure
        for path, text in sources(folder).items()
        if re.search(impure, text)
    ]
    assert found == []


def test_stock_steps_use_private_hooks_only_where_the_architecture_says_why():
    text = (ROOT / "docs/architecture.md").read_text().split("## What the stock steps")[1]
    hooks = r"\bAccess::|\bon_undo\(|weir/detail/pending_calls"
    using = {
        path.name
        for path in (ROOT / "processors").rglob("*.[ch]pp")
        if re.search(hooks, path.read_text())
    }
    assert using == set(re.findall(r"`(\w+\.[ch]pp)`", text))
