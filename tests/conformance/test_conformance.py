"""The same input gives the keys, values, times, headers and order of Kafka Streams' test driver.

Weir is also restarted at random, and Java is not, so a restart must change nothing.
"""

import os
import subprocess

import pytest

from conformance.scripts import STREAM_JOINS, script
from harness.programs import BUILD
from harness.reference import reference_command

SEEDS = int(os.environ.get("WEIR_CONFORMANCE_SEEDS", "200"))
WINDOWED = "count reduce aggregate final"
ONE_INPUT = {
    "stateless": "filter filter-not map map-values flat-map flat-map-values select-key branch peek",
    "punctuate": "stream stream-aligned wall wall-aligned",
    "aggregate": "count reduce aggregate group-by erase throttle totals-regrouped "
    "regroup-count regroup-reduce regroup-aggregate regroup-mapped",
    "table": "source from-stream filter filter-not map-values throttle "
    "versioned versioned-regrouped",
    **dict.fromkeys(("tumbling", "hopping", "sliding", "session"), WINDOWED),
}
TWO_INPUTS = {
    "stateless": "merge pattern",
    "cogroup": "plain rekeyed hopping sliding session",
    "table": "inner left outer outer-regrouped foreign-inner foreign-left versioned-inner",
    "join": "inner left outer table-inner table-left table-rekeyed global-inner global-left "
    "global-fed versioned-inner versioned-left grace-inner grace-left",
}
INPUTS = {
    f"{family}/{kind}": topics
    for families, topics in ((ONE_INPUT, ["left"]), (TWO_INPUTS, ["left", "right"]))
    for family, kinds in families.items()
    for kind in kinds.split()
}

# Where Kafka Streams is wrong. A table is joined with a filter of itself, and Java takes each
# side's change against the other's new row: erased rows stay, and a regrouping counts rows twice.
DIFFERENCES = {"table/derived": ["left"], "table/derived-regrouped": ["left"]}

# Rows that are forwarded for another record than their own get that one's headers in Java, and
# its sessions lose theirs.
OTHER_HEADERS = {name for name in INPUTS if name.endswith("/final") or "session" in name}


def without_headers(output: str) -> str:
    return "\n".join(" ".join(line.split()[:3]) for line in output.split("\n"))


def with_lone_records_last(outputs: list[str]) -> list[str]:
    """Java may keep a record that has stayed alone for up to a window longer than it must."""
    lines = [output.split("\n") for output in outputs]
    alone = sorted(line for step in lines for line in step if "null" in line)
    steps = ["\n".join(line for line in step if "null" not in line) for step in lines]
    return [*steps, without_headers("\n".join(alone))]


def scripts_of(name: str) -> list[list[str]]:
    return [script(name, seed, (INPUTS | DIFFERENCES)[name]) for seed in range(SEEDS)]


def run(command: list[str], names: list[str]) -> dict[str, list[str]]:
    """By each script's first line, the output of each of its steps."""
    lines = [line for name in names for each in scripts_of(name) for line in each]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    cases = [text.split("\n", 1) for text in f"\n{done.stdout}".split("\ncase ")[1:]]
    return {f"case {heading}": f"\n{output}".rstrip().split("\n-") for heading, output in cases}


@pytest.fixture(scope="module")
def java(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> dict[str, list[str]]:
    """One run serves all the chosen tests, since the JVM is slow to warm up."""
    chosen = [item.name for item in request.session.items]
    names = [
        name for name in INPUTS | DIFFERENCES if any(item.endswith(f"[{name}]") for item in chosen)
    ]
    return run(reference_command("Conformance", str(tmp_path_factory.mktemp("streams"))), names)


@pytest.mark.parametrize("name", INPUTS)
def test_output_equals_that_of_kafka_streams(java: dict[str, list[str]], name: str) -> None:
    weir = run([str(BUILD / "tests/conformance/runner")], [name])
    records = 0
    for heading, *steps in scripts_of(name):
        outputs = [weir[heading], java[heading]]
        if name in STREAM_JOINS[1:]:
            outputs = list(map(with_lone_records_last, outputs))
        for number, (ours, theirs) in enumerate(zip(*outputs, strict=True)):
            if name in OTHER_HEADERS:
                ours, theirs = without_headers(ours), without_headers(theirs)
            assert ours == theirs, "\n".join([heading, *steps[: number + 1]])
            records += theirs.count("\n")
    assert records > 3 * SEEDS


def final_rows(outputs: list[str]) -> dict[str, str]:
    rows = dict(line.split()[:2] for output in outputs for line in output.splitlines() if line)
    return {key: value for key, value in rows.items() if value not in ("null", "0")}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_a_join_with_a_derived_table_is_right_where_kafka_streams_is_not(
    java: dict[str, list[str]], name: str
) -> None:
    weir = run([str(BUILD / "tests/conformance/runner")], [name])
    wrong_in_java = 0
    for heading, *steps in scripts_of(name):
        latest = dict(step.split()[2:4] for step in steps if step.startswith("write"))
        rows = {key: f"{row}+{row}" for key, row in latest.items() if key != "null" and row < "c"}
        expected = {"all": str(len(rows))} if rows and name.endswith("regrouped") else rows
        assert final_rows(weir[heading]) == expected, "\n".join([heading, *steps])
        wrong_in_java += final_rows(java[heading]) != expected
    assert wrong_in_java > 0
