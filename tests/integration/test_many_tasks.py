"""What must not grow with the processes or the tasks."""

import statistics
from pathlib import Path

from bench.arena import Arena
from bench.scaling import coordination_bytes
from harness.fleet import Fleet
from harness.kafka import Kafka
from harness.programs import Apps, executable
from harness.relay import Relay


def test_a_process_of_eight_receives_little_more_coordination_than_one_of_two(
    kafka: Kafka, relay: Relay, tmp_path: Path
) -> None:
    arena = Arena(kafka, tmp_path, shrink=1, jvm_flags=[])
    two, eight = (coordination_bytes(arena, relay, processes, 5) for processes in (2, 8))
    assert statistics.mean(eight) <= 1.5 * statistics.mean(two)


def test_an_idle_task_commits_nothing(apps: Apps, relay: Relay) -> None:
    fleet = Fleet(apps, {"metadata.max.age.ms": "100", **relay.settings}, topology="windows")
    fleet.start("a")
    fleet.feed()
    fleet.wait_for_commit()
    fleet.wait_for_reports(4)
    relay.received.clear()
    fleet.wait_for_reports(4)
    assert relay.received
    assert [client for client in relay.received if client.endswith("-writer")] == []


def test_the_limit_on_open_files_is_raised_or_else_named(apps: Apps) -> None:
    app = apps.probe("count", partitions=100)
    command = [str(executable("probe")), *app.command[1:], "-b", apps.kafka.address, "--until-end"]
    command += [f"--application-id={app.id}", f"--state-dir={app.state_dir}"]
    refused = apps.programs.start_command(["prlimit", "--nofile=256:256", *command])
    refused.wait_for_exit(1)
    assert refused.said("ulimit -n")
    assert not refused.said("delete")
    apps.programs.start_command(["prlimit", "--nofile=256:4096", *command]).wait_for_exit()
