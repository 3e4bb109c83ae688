"""What must not grow with the processes or the tasks."""

from harness.fleet import Fleet
from harness.programs import Apps, executable
from harness.relay import Relay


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
