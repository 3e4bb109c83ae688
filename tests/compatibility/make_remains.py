"""Has a real release stop or die at chosen moments, and keeps what it leaves under `remains/`.

    build=$(scripts/build-release COMMIT tests/compatibility/{all,later}-formats \\
      tests/change/versions)
    PYTHONPATH=tests:subprojects/kafka-broker .deps/venv/bin/python \\
      -m compatibility.make_remains RELEASE "$build"

1.0.0 (035f4b2) has only all-formats; 1.1.0 is 969f913. A folder that is there is never changed.
"""

import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from compatibility import remains
from compatibility.earlier import EarlierPrograms
from compatibility.snapshot import INPUT
from harness.formats import int64
from harness.gate import Gate
from harness.kafka import Kafka, Record
from harness.programs import App, Process
from kafka_broker import Cluster

FOLDER = Path(__file__).parent / "remains"
GUARANTEES = ("at_least_once", "at_most_once", "exactly_once_v2")


def _in_its_group(record: Record) -> Record:
    """Without transactions, what it sends through a repartition comes twice and cannot be told
    from new records. It must therefore change no count there."""
    last = [each.value or b"" for each in INPUT[:60] if each.key == record.key][-1]
    return replace(record, value=last[:1] + (record.value or b"")[1:])


# The first are in the local files. The second are committed, but unread in a repartition. The
# third are being committed at a kill. The last come after the upgrade.
FIRST, SECOND, LATER = INPUT[:30], INPUT[30:60], INPUT[75:]
DOOMED = [_in_its_group(record) for record in INPUT[60:75]]


@dataclass(frozen=True)
class Scene:
    app: App
    gate: Gate
    folder: Path
    settings: dict[str, str]

    def start(self, *arguments: str) -> Process:
        process = self.app.launch(*arguments, settings=self.settings)
        process.wait_to_say("state: running")
        return process

    def feed(self, process: Process, records: list[Record], *, unread: str = "") -> None:
        """Returns once they have gone through all repartitions but that one."""
        kafka = self.app.kafka
        kafka.write("in", records)
        repartitions = [topic for topic in kafka.topics() if topic.endswith("-repartition")]

        def is_committed(topic: str) -> bool:
            last = max((record.offset or 0 for record in kafka.read(topic)), default=-1)
            return self.app.committed(topic)[0] > last

        def is_at_rest() -> bool:
            before = [kafka.ends(topic) for topic in kafka.topics()]
            are_read = all(is_committed(t) for t in ["in", *repartitions] if t != unread)
            after = [kafka.ends(topic) for topic in kafka.topics()]
            # At most once, offsets are ahead of the work. Only the coordination topic may grow.
            return are_read and sum(a != b for a, b in zip(before, after, strict=True)) <= 1

        process.wait_until(is_at_rest, "a commit of all")


def stop_or_kill(scene: Scene, *, is_killed: bool, has_tail: bool) -> None:
    app, kafka, gate = scene.app, scene.app.kafka, scene.gate
    has_calls = app.command[0] == "later-formats"
    options = ["--service", "down"] if has_calls else []
    unread = "" if has_calls else app.repartition("groups")
    kafka.create("in", "out")
    process = scene.start(*options)
    scene.feed(process, FIRST)
    process.stop()

    process = scene.start(*options)
    omit = {}
    with ExitStack() as stack:
        if unread:
            # No reader gets past an open transaction. Its record and marker are not kept.
            omit[unread, 0] = set(kafka.ends(unread))
            stack.enter_context(kafka.transaction(unread, [Record(b"", b"")], commit=False))
        scene.feed(process, SECOND, unread=unread)
        output = len(kafka.read("out"))
        if is_killed:
            if has_tail:
                gate.hold_the_commit_after_a_write_to(
                    app.changelog("last" if has_calls else "rows")
                )
            else:
                gate.delay(lambda request: request.completes_a_commit)
            kafka.write("in", DOOMED)
            process.wait_until(lambda: gate.delayed, "a commit")
        process.stop(signal.SIGKILL if is_killed else signal.SIGTERM)
    commits = remains.read_commits(app)
    if unread:
        omit[unread, 0].add(kafka.ends(unread)[0] - 1)
        assert commits[unread, 0][0] <= min(omit[unread, 0]) < (kafka.read(unread)[-1].offset or 0)
    committed, _ = commits["in", 0]
    is_lost = committed > len(FIRST + SECOND)
    assert committed == len(FIRST + SECOND) + (len(DOOMED) if is_lost else 0)
    transaction = gate.delayed[0].transaction_that_it_ends if is_killed else None
    # At most once, claimed records are lost although they had output, which begins here.
    notes = {"transaction": transaction, "output_of_lost_input": output if is_lost else None}
    remains.save(app, scene.folder, notes, omit)
    if transaction:
        remains.transactional_producer(kafka, transaction)


def numbers(values: range) -> list[Record]:
    return [Record(b"k%d" % (value % 23), int64(value)) for value in values]


def cut_a_reshard_short(scene: Scene, death: tuple[str, str], backlog: int) -> None:
    app, kafka = scene.app, scene.app.kafka
    kafka.create("in", partitions=2)
    kafka.create("out")
    kafka.write("in", numbers(range(100)))
    app.run(scene.settings)
    kafka.write("in", numbers(range(100, 100 + backlog)))
    kafka.grow("in", 3)
    kafka.write("in", numbers(range(100 + backlog, 200 + backlog)))
    # So that a backlog takes several commits.
    settings = {**scene.settings, "buffer.memory": "16384"}
    app.launch("--reshard", *death, settings=settings).wait_for_exit(-signal.SIGKILL)
    assert sum(app.committed("in")) > 100, "it has committed nothing of the backlog"
    remains.save(app, scene.folder, {"transaction": None}, {})


def scenes(release: str) -> dict[tuple[str, str, str], Callable[[Scene], None]]:
    """By program, guarantee and ending."""
    found: dict[tuple[str, str, str], Callable[[Scene], None]] = {}
    stopped = partial(stop_or_kill, is_killed=False, has_tail=False)
    killed = partial(stop_or_kill, is_killed=True, has_tail=True)
    for guarantee in GUARANTEES:
        found["all-formats", guarantee, "stopped"] = stopped
        found["all-formats", guarantee, "killed"] = killed
    if release == "1.0.0":
        # Its commits do not say which changelog records count, so lost input would have no result.
        found["all-formats", "at_most_once", "killed"] = partial(killed, has_tail=False)
        return found
    for guarantee in GUARANTEES:
        found["later-formats", guarantee, "killed"] = killed
    found["later-formats", "exactly_once_v2", "stopped"] = stopped
    for guarantee, stage, death, backlog in [
        ("at_least_once", "processing", ("--die-after", "2700"), 3000),
        ("exactly_once_v2", "copying", ("--die-at", "copying store recent"), 100),
        ("at_least_once", "erasing", ("--die-at", "clearing up store recent"), 100),
    ]:
        found["versions", guarantee, stage] = partial(
            cut_a_reshard_short, death=death, backlog=backlog
        )
    return found


def make(release: str, build: Path, work: Path) -> None:
    keeps_all = {"log.roll.ms": str(2**62), "log.retention.ms": "-1"}
    with (
        Cluster(work / "kafka", settings=keeps_all, proxied=True) as cluster,
        closing(Kafka(cluster.address)) as kafka,
    ):
        kafka.create("warm-up")
        kafka.write_transaction("warm-up", [Record(None, b"")], commit=True)
        kafka.committed("warm-up", "warm-up")
        for (program, guarantee, ending), play in scenes(release).items():
            name = f"{release}-{program}-{guarantee}-{ending}"
            if (FOLDER / name).exists():
                continue
            kafka.delete(*kafka.topics())
            command = [program, *(["--version", "second"] if program == "versions" else [])]
            with (
                closing(EarlierPrograms(work / name, build)) as programs,
                closing(Gate(cluster.brokers[0])) as gate,
            ):
                application = name.replace(".", "").replace("_", "-")
                app = App(programs, kafka, command, work / name / "state", application)
                settings = {"processing.guarantee": guarantee, "isolation.level": "read_committed"}
                # The open transaction must last until it has been kept.
                settings["transaction.timeout.ms"] = "600000"
                play(Scene(app, gate, FOLDER / name, {**settings, **gate.settings}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        make(sys.argv[1], Path(sys.argv[2]), Path(directory))
