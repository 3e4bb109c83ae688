"""The public headers stand alone, and a wiring mistake gets a short error."""

import re

import pytest

from release.sources import INCLUDES, complaints_about

HEADERS = {
    str(path.relative_to(folder)): path
    for folder in INCLUDES
    for path in sorted(folder.rglob("*.hpp"))
}
PRELUDE = """
#include "weir/weir.hpp"
using namespace weir;
struct Count : Processor<std::string, Unit> {
  explicit Count(KeyValueStore<std::string, std::int64_t>) {}
  void process(const Record&) override {}
};
void wire(Topology& t) {
  auto words = t.source("a", serde::string, serde::unit);
  auto numbers = t.source("b", serde::int64, serde::unit);
  auto counts = t.key_value_store("c", serde::string, serde::int64);
"""


@pytest.mark.parametrize("header", [name for name in HEADERS if "detail" not in name])
def test_a_header_compiles_alone(header: str) -> None:
    assert complaints_about(f'#include "{header}"') == ""


def test_only_protobufs_header_needs_another_library() -> None:
    foreign = {
        name for name, path in HEADERS.items() if re.search(r"#include <.*\.", path.read_text())
    }
    assert foreign == {"weir/protobuf.hpp"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ('t.processor<Count>("p", numbers, counts)', "is not what this processor takes"),
        ('t.processor<Count>("p", words)', "no constructor for these arguments"),
        ('t.sink("o", words, serde::int64, serde::unit)', "the key serde is not of"),
        ('t.key_value_store("s", serde::string_view, serde::int64)', "cannot hold views"),
    ],
    ids=["flow", "store", "serde", "view"],
)
def test_a_wiring_mistake_gives_one_error_that_says_what_it_is(mistake: str, message: str) -> None:
    text = complaints_about(f"{PRELUDE}{mistake}; }}")
    errors = [line for line in text.splitlines() if " error: " in line]
    assert len(errors) == 1, text
    assert message in errors[0]
    assert len(text.splitlines()) < 20
