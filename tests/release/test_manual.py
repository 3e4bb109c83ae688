"""The manual's samples compile, its links lead somewhere, and its lists are the code's."""

import re
from pathlib import Path

import pytest

from release.sources import PAGES, ROOT, complaints_about, samples_in

SAMPLES = {
    f"{page.name}-{number}": code
    for page in PAGES
    for number, code in enumerate(samples_in(page), 1)
}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_compiles(sample: str) -> None:
    assert complaints_about(SAMPLES[sample]) == ""


def prose_of(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def test_links_lead_somewhere_and_the_readme_has_every_page() -> None:
    targets = {
        page: {
            (page.parent / link).resolve()
            for link in re.findall(r"\]\((?!http)([^)#]+)", prose_of(page))
        }
        for page in PAGES
    }
    assert [target for found in targets.values() for target in found if not target.exists()] == []
    assert set(PAGES[1:]) <= targets[PAGES[0]]


def test_the_settings_page_has_exactly_the_keys_that_weir_reads() -> None:
    read = set(
        re.findall(r'\{"([a-z]+(?:\.[a-z]+)+)",', (ROOT / "lib/config/config.cpp").read_text())
    )
    page = (ROOT / "docs/settings.md").read_text().split("## Client and topic settings")[0]
    listed = set(re.findall(r"^\| `([a-z.]+)`", page, re.MULTILINE))
    assert len(listed) > 30
    assert listed <= read
    assert {key.removeprefix("default.") for key in read} - listed == {"cache.max.bytes.buffering"}


def test_the_operations_page_has_every_metric() -> None:
    names = set(re.findall(r'"(weir_\w+)"', (ROOT / "lib/base/meter.hpp").read_text()))
    assert names == set(
        re.findall(r"^\| `(weir_\w+)`", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    )
