"""What each release has stored opens whole."""

from dataclasses import replace
from pathlib import Path

import pytest

from change.shop import Shop
from compatibility.snapshot import APPLICATION, INPUT, LATER_INPUT, put_back
from harness.formats import int64
from harness.kafka import Kafka, Record
from harness.programs import Apps


@pytest.mark.parametrize("has_files", [True, False], ids=["from_files", "from_changelogs"])
@pytest.mark.parametrize(
    ("folder", "program", "steps"),
    [
        ("format-1", "all-formats", 8),
        ("later-formats-1", "later-formats", 8),
        ("stored-times-1", "stored-times", 3),
    ],
)
def test_a_run_that_goes_on_from_stored_state_equals_an_uninterrupted_one(
    kafka: Kafka, apps: Apps, folder: str, program: str, steps: int, has_files: bool
) -> None:
    app = replace(apps.app(program), id=APPLICATION)
    put_back(kafka, Path(__file__).parent / folder, app.state_dir)
    if not has_files:
        app.lose_state()
    kafka.write("in", LATER_INPUT)
    process = app.run()
    assert process.said(f"read {len(LATER_INPUT)}")
    assert bool(process.said("restored")) != has_files
    assert not process.said("warning")
    continued = kafka.latest("out")

    kafka.delete("in", "out")
    kafka.create("in", "out")
    kafka.write("in", INPUT)
    apps.app(program).run()
    assert continued == kafka.latest("out")
    assert len({(key or b"").split()[0] for key in continued}) == steps


def test_the_first_releases_files_are_taken_over_under_other_task_numbers(kafka, apps) -> None:
    app = replace(apps.app("all-formats"), id=APPLICATION)
    put_back(kafka, Path(__file__).parent / "format-1", app.state_dir)
    # As if they were those of a topology with one more sub-topology, ahead of the others.
    for folder in sorted((app.state_dir / APPLICATION).glob("*_0"), reverse=True):
        folder.rename(folder.with_name(f"{int(folder.name[0]) + 1}_0"))
    process = app.run()
    assert process.said("store rows now belong to task 0_0")
    assert process.said("store groups now belong to task 1_0")
    assert not process.said("restored") + process.said("warning")


def test_a_foreign_key_join_keeps_the_bytes_of_its_copied_rows(kafka: Kafka, apps: Apps) -> None:
    """The snapshots have one partition, where no row is misplaced."""
    shop = Shop(apps, {}, partitions=2)
    kafka.write("in", [Record(b"k1", int64(5)), Record(b"k2", int64(5))])
    elsewhere = {row.key: 1 - row.partition for row in kafka.read("in")}
    kafka.write("other", [Record(b"k1", int64(7), partition=elsewhere[b"k1"])])
    shop.run("foreign")
    # As it travels, with kind 4, its partition and no other key.
    home = 1 - elsewhere[b"k2"]
    travelling = bytes.fromhex(f"04 {home:08x} ffffffff 00000008 0000000000000009")
    kafka.write(shop.app.repartition("foreign-subscriptions"), [Record(b"k2", travelling)])
    shop.run("foreign")
    subscribers = kafka.latest(shop.app.changelog("foreign-subscribers"))
    assert {key: row for key, row in subscribers.items() if key[0] == 0xFF} == {
        bytes.fromhex("ff 00000002 6b31"): bytes.fromhex("00000008 0000000000000007"),
        bytes.fromhex("ff 00000002 6b32"): bytes.fromhex("00000008 0000000000000009"),
    }

    shop.lose_state()
    kafka.write("in", [Record(b"a", int64(1)), Record(b"b", int64(2))])
    shop.run("foreign")
    results = shop.results("foreign")
    assert (results["a"], results["b"]) == (["100007"], ["200009"])
