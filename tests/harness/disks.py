"""Small disks, and the broker's own files."""

import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from kafka_broker import Cluster


@contextmanager
def small_disk(folder: Path, kilobytes: int) -> Iterator[None]:
    """The folder is a file system of that size for the `with` block, which takes root."""
    folder.mkdir(parents=True, exist_ok=True)
    command = ["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", str(folder)]
    if subprocess.run(command, capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a file system")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def resize_disk(folder: Path, kilobytes: int) -> None:
    subprocess.run(["mount", "-o", f"remount,size={kilobytes}k", folder], check=True)


def first_segment(cluster: Cluster, topic: str) -> Path:
    """Of partition 0."""
    return cluster.brokers[0].directory / "data" / f"{topic}-0" / f"{0:020}.log"


def replace_in_place(file: Path, old: bytes, new: bytes) -> None:
    """Changes the last occurrence, as a failing disk would, under whoever has the file open."""
    with file.open("r+b") as opened:
        opened.seek(opened.read().rindex(old))
        opened.write(new)


def change_a_byte(folder: Path, chance: random.Random) -> None:
    """In any of its files. Pages are mostly empty, so every other time it is one that is in use."""
    files = {file: file.read_bytes() for file in sorted(folder.rglob("*")) if file.is_file()}
    is_any = chance.random() < 0.5
    places = [(f, at) for f, data in files.items() for at, b in enumerate(data) if b or is_any]
    file, at = chance.choice(places)
    with file.open("r+b") as opened:
        opened.seek(at)
        opened.write(bytes([files[file][at] ^ chance.randint(1, 255)]))
