"""Runs the jobs of the backup probe."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from harness.kafka import Kafka, Record
from harness.programs import App, Apps, Argument, Process, unique_id

BY_KEY = "--import-partition=key"


def probe(apps: Apps, topology: str, partitions: int = 3) -> App:
    apps.kafka.create("in", "names", "rules", "out", partitions=partitions)
    return apps.app("backup-probe", "--topology", topology)


def as_build(app: App, topology: str) -> App:
    return replace(app, command=["backup-probe", "--topology", topology])


def another(app: App) -> App:
    return replace(app, id=unique_id())


def job(
    app: App, *arguments: Argument, status: int = 0, settings: Mapping[str, str] | None = None
) -> Process:
    process = app.launch(*arguments, settings=settings)
    process.wait_for_exit(status)
    return process


def exported(app: App, store: str) -> list[str]:
    return sorted(job(app, "--export", store).stdout.split("\n")[:-1])


def values_in(app: App, store: str) -> dict[str, str]:
    return {line.split("\t")[0]: line.split("\t")[1] for line in exported(app, store)}


def imported(app: App, store: str, text: str | bytes, *options: str, status: int = 0) -> Process:
    file = app.programs.directory / "entries.tsv"
    file.write_bytes(text.encode() if isinstance(text, str) else text)
    return job(app, "--import", f"{store}={file}", *options, status=status)


def pay(kafka: Kafka, **amounts: int) -> None:
    kafka.write("in", [Record(key.encode(), b"%d" % each) for key, each in amounts.items()])


def snapshot_of(app: App, name: str = "snapshot") -> Path:
    folder = app.programs.directory / name
    job(app, "--snapshot", folder)
    return folder
