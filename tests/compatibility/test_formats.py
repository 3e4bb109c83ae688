"""What each release has stored opens whole."""

from dataclasses import replace
from pathlib import Path

import pytest

from compatibility.snapshot import APPLICATION, INPUT, LATER_INPUT, put_back
from harness.kafka import Kafka
from harness.programs import Apps


@pytest.mark.parametrize("has_files", [True, False], ids=["from_files", "from_changelogs"])
@pytest.mark.parametrize("folder", ["format-1"])
def test_a_run_that_goes_on_from_stored_state_equals_an_uninterrupted_one(
    kafka: Kafka, apps: Apps, folder: str, has_files: bool
) -> None:
    app = replace(apps.app("all-formats"), id=APPLICATION)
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
    apps.app("all-formats").run()
    assert continued == kafka.latest("out")
    assert len({(key or b"").split()[0] for key in continued}) == 8
