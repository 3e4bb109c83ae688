"""The simulation can fail. `scripts/planted-bugs` tries every bug, and CI tries a few."""

from pathlib import Path

import pytest

from simulation.planted_bugs import PATCHES, ROOT, apply, find

IN_CI = ("no-fence", "storage-ahead-of-commit", "tombstones-ignored")


@pytest.mark.parametrize("name", PATCHES)
def test_a_patch_still_applies(name: str, tmp_path: Path) -> None:
    changed = apply(PATCHES[name], tmp_path)
    assert changed
    for file in changed:
        assert (tmp_path / file.relative_to(ROOT)).read_text() != file.read_text()


@pytest.mark.parametrize("name", IN_CI)
def test_the_simulation_finds_a_planted_bug(name: str) -> None:
    assert find(PATCHES[name])
