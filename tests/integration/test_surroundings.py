"""Faults of the surroundings, against each error policy.

In each cell the program recovers, or it stops with the cause and the cure. Either way every record
is counted once in the end, and none is skipped or dead-lettered.
"""

import os
import signal
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pytest

from harness.disks import first_segment, replace_in_place, resize_disk, small_disk
from harness.formats import MARKER, from_int64
from harness.kafka import Record, Settings
from harness.messages import Fact
from harness.programs import Apps, Process
from kafka_broker import Cluster

KEYS = (b"alpha", b"beta", b"gamma")


class Scene:
    """A counting application that has committed a first round of input."""

    def __init__(self, apps: Apps, cluster: Cluster, policy: str, guarantee: str) -> None:
        self.kafka = apps.kafka
        self.cluster = cluster
        self.app = apps.fault_probe("count")
        self.changelog = self.app.changelog("counts")
        self.settings = {"processing.guarantee": guarantee, "startup.timeout.ms": "2000"}
        for stage in ("deserialization", "processing", "production"):
            self.settings[f"{stage}.exception.handler"] = policy
        if policy == "dead_letter":
            self.kafka.create("dead")
            self.settings["errors.dead.letter.queue.topic.name"] = "dead"
        self._expected: Counter[bytes | None] = Counter()
        self._runs: list[Process] = []
        self.feed()
        self.process = self.launch()
        self.app.wait_for_commit(self.process, "in")

    def feed(self, rounds: int = 1) -> None:
        self._expected.update(KEYS * rounds)
        self.kafka.write("in", [Record(key, MARKER, partition=0) for key in KEYS * rounds])

    def launch(self, settings: Settings | None = None, *arguments: str) -> Process:
        self._runs.append(
            self.app.launch(*arguments, settings={**self.settings, **(settings or {})})
        )
        return self._runs[-1]

    def stop_and_feed(self) -> None:
        self.process.stop()
        self.feed()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The running process sees only what the `with` block has left behind."""
        self.process.send(signal.SIGSTOP)
        yield
        self.process.send(signal.SIGCONT)

    def check_stops(self, process: Process, *facts: Fact, committed: int | None = 3) -> None:
        process.wait_for_exit(1)
        assert process.said("error", *facts)
        assert committed is None or self.app.committed("in")[0] == committed

    def check_refuses(self, settings: Settings, *facts: Fact) -> None:
        self.check_stops(self.launch(settings, "--until-end"), *facts)

    def check_right(self, settings: Settings | None = None) -> Process:
        """Once from the local files, and once from the changelog alone."""
        cured = self.launch(settings, "--until-end")
        cured.wait_for_exit()
        self.app.lose_state()
        self.feed()
        self.launch(None, "--until-end").wait_for_exit()
        output = self.kafka.read("out")
        assert {r.key: from_int64(r.value) for r in output} == self._expected
        assert not any(run.said("skipped") or run.said("dead-lettered") for run in self._runs)
        assert "dead" not in self.kafka.topics() or self.kafka.read("dead") == []
        return cured

    def check_no_output_is_missing(self) -> None:
        counts = {(key, from_int64(value)) for key, value in self.kafka.pairs("out")}
        assert counts == {(k, n + 1) for k, total in self._expected.items() for n in range(total)}


def lacking(
    right: str, name: Callable[[Scene], str], kind: str = "topic"
) -> Callable[[Scene], None]:
    def fault(scene: Scene) -> None:
        scene.stop_and_feed()
        login = {
            "bootstrap.servers": scene.cluster.secure_address,
            **scene.cluster.security.client_settings(),
        }
        with scene.kafka.denying(right, name(scene), kind):
            scene.check_refuses(
                login, f"the {right} right", name(scene) if kind == "topic" else kind
            )
        scene.check_right(login)
        scene.check_no_output_is_missing()

    return fault


def output_deleted(scene: Scene) -> None:
    scene.kafka.delete("out")
    scene.feed()
    scene.check_stops(scene.process, "'out'", "deleted", "create it again")
    assert "out" not in scene.kafka.topics()
    scene.kafka.create("out")
    scene.check_right()


def output_grown(scene: Scene) -> None:
    scene.process.stop()
    # The partitioner then learns of the new partitions long before the producer does.
    process = scene.launch({"metadata.max.age.ms": "20"})
    scene.feed()
    scene.app.wait_for_commit(process, "in")
    scene.kafka.grow("out", 3)

    def uses_new_partition() -> bool:
        scene.feed()
        scene.app.wait_for_commit(process, "in")
        return scene.kafka.ends("out")[2] > 0

    process.wait_until(uses_new_partition, "output in a new partition")
    # Later looks at the topics must not bring the old count back.
    in_first = sum(record.partition == 0 for record in scene.kafka.read("out"))
    for _ in range(5):
        uses_new_partition()
    process.stop()
    assert sum(record.partition == 0 for record in scene.kafka.read("out")) == in_first
    assert not process.said("going back")
    scene.check_right()
    scene.check_no_output_is_missing()


def input_grown(scene: Scene) -> None:
    scene.process.stop()
    process = scene.launch({"metadata.max.age.ms": "100"})
    process.wait_to_say("state: running")
    scene.kafka.grow("in", 2)
    scene.check_stops(process, "'in'", "grown", "--reshard")
    scene.app.launch("--reshard").wait_for_exit()
    scene.check_right()


def input_deleted(scene: Scene) -> None:
    scene.process.stop()
    process = scene.launch({"metadata.max.age.ms": "100"})
    process.wait_to_say("state: running")
    scene.kafka.delete("in")
    scene.check_stops(process, "'in'", "deleted", "create it again", committed=None)
    scene.kafka.create("in")
    scene.feed(2)
    scene.check_stops(scene.launch(), "in", "re-created", "lost.input.action=skip", committed=0)
    scene.check_right({"lost.input.action": "skip"})


def input_re_created(scene: Scene) -> None:
    with scene.paused():
        scene.kafka.delete("in")
        scene.kafka.create("in")
        scene.feed(3)
    facts = ("in", "re-created", "lost.input.action=skip")
    # The old offset went with its topic, and none may be committed for the new one.
    scene.check_stops(scene.process, *facts, committed=0)
    scene.check_stops(scene.launch({}, "--until-end"), *facts, committed=0)
    scene.check_right({"lost.input.action": "skip", "auto.offset.reset": "latest"})


def changelog_deleted(scene: Scene) -> None:
    scene.stop_and_feed()
    scene.kafka.delete(scene.changelog)
    for _ in range(2):
        scene.check_refuses({}, scene.changelog, "deleted", "lost.state.action=rewrite")
    scene.check_right({"lost.state.action": "rewrite"})


def changelog_re_created(scene: Scene) -> None:
    with scene.paused():
        scene.kafka.delete(scene.changelog)
        scene.kafka.create(scene.changelog, settings={"cleanup.policy": "compact"})
        scene.feed()
    scene.check_stops(scene.process, scene.changelog, "re-created", "lost.state.action=rewrite")
    scene.check_right({"lost.state.action": "rewrite"})


def disk_full(scene: Scene) -> None:
    scene.stop_and_feed()
    folder = scene.app.state_dir
    with small_disk(folder, 8):
        scene.check_refuses({}, str(folder), "make room")
        resize_disk(folder, 4096)
        scene.check_right()


def files_damaged(scene: Scene) -> None:
    scene.stop_and_feed()
    file = scene.app.state_dir / scene.app.id / "0_0" / "data.mdb"
    os.truncate(file, file.stat().st_size // 2)
    assert scene.check_right().said("warning", str(file), "set aside")


def batch_corrupt(scene: Scene) -> None:
    scene.stop_and_feed()
    segment = first_segment(scene.cluster, "in")
    replace_in_place(segment, b"beta", b"bata")
    scene.check_refuses({}, "in", "corrupt", "offset 3", "lost.input.action=skip")
    replace_in_place(segment, b"bata", b"beta")
    scene.check_right()


def state_undecodable(scene: Scene) -> None:
    scene.stop_and_feed()
    first = scene.app
    scene.app = replace(first, command=("fault-probe", "--topology", "tagged-count"))
    scene.check_refuses({}, "store 'counts'", "'alpha'", "a serde that also reads")
    scene.app = first
    scene.check_right()


FAULTS = {
    "no_write_on_output": lacking("Write", lambda _: "out"),
    "no_write_on_changelog": lacking("Write", lambda scene: scene.changelog),
    "no_read_on_input": lacking("Read", lambda _: "in"),
    "no_read_on_group": lacking("Read", lambda scene: scene.app.id, "group"),
    **{
        fault.__name__: fault
        for fault in (
            output_deleted,
            output_grown,
            input_grown,
            input_deleted,
            input_re_created,
            changelog_deleted,
            changelog_re_created,
            disk_full,
            files_damaged,
            batch_corrupt,
            state_undecodable,
        )
    },
}
CELLS = [
    (policy, guarantee)
    for guarantee in ("at_least_once", "exactly_once_v2")
    for policy in ("fail", "skip", "dead_letter")
]
# Each policy and each guarantee; all their pairs take twice as long.
SHORT_FORM = [CELLS[1], CELLS[2], CELLS[3]]


@pytest.mark.parametrize(
    ("policy", "guarantee"), CELLS if os.environ.get("WEIR_ALL_FAULTS") else SHORT_FORM
)
@pytest.mark.parametrize("fault", FAULTS)
def test_it_recovers_or_names_the_cause_and_is_right_after_the_cure(
    apps: Apps, cluster: Cluster, fault: str, policy: str, guarantee: str
) -> None:
    FAULTS[fault](Scene(apps, cluster, policy, guarantee))
