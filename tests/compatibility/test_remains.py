"""What earlier releases left after a stop or a kill opens whole, with default settings."""

from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from change.shop import restored_from_the_start
from compatibility import remains
from compatibility.make_remains import DOOMED, FIRST, FOLDER, LATER, SECOND, numbers, scenes
from harness.formats import from_int64
from harness.kafka import Kafka, Record
from harness.programs import App, Apps

Pairs = list[tuple[bytes, bytes]]

# Each of their results comes once. The other steps give updates, of which the last counts.
EVENTS = {b"first", b"timer", b"pair", b"window"}
EVENTS |= {b"ordered", b"headers", b"as-of", b"upgraded", b"waiting", b"call"}
COUNTS = {b"total", b"window", b"session"}

SCENES = [(release, *scene) for release in ("1.0.0", "1.1.0") for scene in scenes(release)]
RESHARDS = [scene for scene in SCENES if scene[1] == "versions"]
# Its commits may since have been repeated by Kafka Streams, so their changelog ends prove nothing.
UNSTAMPED = ("1.0.0", "all-formats", "at_least_once", "killed")
EXACT = [scene for scene in SCENES if scene not in (*RESHARDS, UNSTAMPED)]

from_each_source = pytest.mark.parametrize(
    "has_files", [True, False], ids=["from_files", "from_changelogs"]
)
_uninterrupted: dict[tuple[str, bool], Pairs] = {}


def uninterrupted(apps: Apps, program: str, *, has_doomed: bool) -> Pairs:
    """The output of one run over all input."""
    if (program, has_doomed) not in _uninterrupted:
        apps.kafka.create("in", "out")
        apps.kafka.write("in", FIRST + SECOND + (DOOMED if has_doomed else []) + LATER)
        app = apps.app(program)
        app.run()
        output = apps.kafka.pairs("out")
        assert len({step(key) for key, _ in output}) == 8
        _uninterrupted[program, has_doomed] = output
        app.lose_state()
        apps.kafka.delete(*apps.kafka.topics())
    return _uninterrupted[program, has_doomed]


def step(key: bytes) -> bytes:
    return key.split(b" ")[0]


def load(apps: Apps, scene: tuple[str, ...], has_files: bool, *options: str) -> App:
    folder = FOLDER / "-".join(scene)
    app = replace(apps.app(scene[1], *options), id=remains.describe(folder)["application"])
    remains.load(apps.kafka, folder, app.state_dir)
    if not has_files:
        app.lose_state()
    return app


@from_each_source
@pytest.mark.parametrize("scene", EXACT, ids="-".join)
def test_going_on_gives_the_results_of_an_uninterrupted_run(
    kafka: Kafka, apps: Apps, scene: tuple[str, ...], has_files: bool
) -> None:
    _release, program, guarantee, ending = scene
    lost_from = remains.describe(FOLDER / "-".join(scene))["output_of_lost_input"]
    expected = uninterrupted(apps, program, has_doomed=ending == "killed" and lost_from is None)
    app = load(apps, scene, has_files)
    lost = range(lost_from, len(kafka.read("out"))) if lost_from else ()
    kafka.write("in", LATER)
    process = app.run()

    output = [pair for place, pair in enumerate(kafka.pairs("out")) if place not in lost]
    assert dict(output) == dict(expected)
    if (guarantee, ending) != ("at_least_once", "killed"):
        assert Counter(key for key, _ in output if step(key) in EVENTS) == Counter(
            key for key, _ in expected if step(key) in EVENTS
        )
    assert bool(restored_from_the_start(process)) != has_files


@from_each_source
def test_a_crash_of_the_first_release_at_least_once_loses_nothing(
    kafka: Kafka, apps: Apps, has_files: bool
) -> None:
    expected = dict(uninterrupted(apps, "all-formats", has_doomed=True))
    app = load(apps, UNSTAMPED, has_files)
    kafka.write("in", LATER)
    app.run()

    output = kafka.latest("out")
    repeats = Counter(record.key for record in DOOMED)
    for key, value in expected.items():
        if step(key) not in COUNTS:
            assert output[key] == value
        elif value != b"none":
            most = repeats[key.partition(b" ")[2].rstrip(b"0123456789")]
            assert int(value) <= int(output[key]) <= int(value) + most, key


@from_each_source
@pytest.mark.parametrize("scene", RESHARDS, ids="-".join)
def test_an_unfinished_reshard_is_finished_and_counts_each_record_once(
    kafka: Kafka, apps: Apps, scene: tuple[str, ...], has_files: bool
) -> None:
    app = load(apps, scene, has_files, "--version", "second")
    assert app.run(status=1).said("error", "--reshard")
    app.launch("--reshard").wait_for_exit()
    kafka.write("in", numbers(range(100)))
    app.run()

    records: list[Record] = kafka.read("in")
    totals = Counter(name + record.key for record in records for name in (b"counts ", b"recent "))
    totals += Counter(b"residues k%d" % (from_int64(record.value) % 3) for record in records)
    output = defaultdict(list)
    for key, value in kafka.pairs("out"):
        output[key].append(int(value))
    assert output == {key: list(range(1, total + 1)) for key, total in totals.items()}
    assert kafka.topics()[app.changelog("counts")] == 3
