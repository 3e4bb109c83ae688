"""Runs the commands of the runbook's section on backups, in their order."""

import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from backups.jobs import as_build, job, pay, probe, values_in
from harness.kafka import Kafka
from harness.programs import App, Apps
from kafka_broker import Cluster

RUNBOOK = (Path(__file__).resolve().parents[2] / "docs/runbook.md").read_text()


def follow(heading: str, app: App, moved: App | None = None) -> None:
    section = RUNBOOK.split(f"### {heading}\n")[1].split("\n#")[0]
    script = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[0]
    for name, each in (("app", app), ("new", moved or app)):
        program = job(each, "--help").command.removesuffix("--help")
        script = script.replace(f"ledger --config {name}.properties ", program)
    script = script.replace("/backups", str(app.programs.directory))
    app.programs.start_command(["bash", "-euo", "pipefail", "-c", script]).wait_for_exit()


def test_the_runbook_backs_up_goes_back_mends_and_moves(apps: Apps, tmp_path: Path) -> None:
    app, kafka = probe(apps, "balances"), apps.kafka
    pay(kafka, alice=1, bob=2)
    running = app.start()
    app.wait_for_commit(running, "in")
    follow("Taking a backup", app)
    running.stop()

    pay(kafka, alice=1)
    as_build(app, "faulty").run()
    assert values_in(app, "balances") == {"alice": "101", "bob": "2"}
    follow("Going back to before a bad release", app)
    app.run()
    assert values_in(app, "balances") == {"alice": "2", "bob": "2"}

    follow("Mending a key", app)
    assert values_in(app, "balances") == {"alice": "1250"}

    with Cluster(tmp_path / "second") as cluster, closing(Kafka(cluster.address)) as second:
        second.create("in", "out", partitions=3)
        moved = replace(app, kafka=second, state_dir=tmp_path / "moved")
        follow("Moving to another cluster", app, moved)
        pay(second, alice=1)
        moved.run()
        assert second.latest("out") == {b"alice": b"1251"}
