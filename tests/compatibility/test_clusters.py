"""What 2.0.0 and later releases have left on a broker and on disk opens whole."""

import shutil
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from change.shop import restored_from_the_start
from compatibility.kept_cluster import FOLDER, PROGRAMS, applications, cluster_in
from compatibility.make_remains import FIRST, LATER, SECOND
from compatibility.test_remains import EVENTS, from_each_source, step
from harness.kafka import Kafka
from harness.programs import Apps

ONCE = EVENTS | {b"gathered", b"due", b"padded"}


def counts_of_events(output: list[tuple[bytes, bytes]]) -> Counter[bytes]:
    return Counter(key for key, _ in output if step(key) in ONCE)


@from_each_source
@pytest.mark.parametrize("release", ["2.0.0"])
def test_going_on_gives_the_results_of_an_uninterrupted_run(
    apps: Apps, tmp_path: Path, release: str, has_files: bool
) -> None:
    apps.kafka.create("in", "out")
    apps.kafka.write("in", FIRST + SECOND + LATER)
    for program in PROGRAMS:
        apps.app(program).run()
    expected = apps.kafka.pairs("out")
    assert {step(key) for key, _ in expected} >= ONCE

    kept = tmp_path / "kept"
    shutil.unpack_archive(FOLDER / f"{release}.tar.xz", kept)
    if not has_files:
        shutil.rmtree(kept / "state")
    with cluster_in(kept) as cluster, closing(Kafka(cluster.address)) as kafka:
        kafka.write("in", LATER)
        for app in applications(apps.programs, kafka, kept):
            assert bool(restored_from_the_start(app.run())) != has_files
        output = kafka.pairs("out")
    assert dict(output) == dict(expected)
    assert counts_of_events(output) == counts_of_events(expected)
