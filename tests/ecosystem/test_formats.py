"""Formats that need no server: Avro's times, JSON Schema, SQL's texts and files of CSV."""

import pytest

from harness.programs import Programs

SKIP = ("-X", "deserialization.exception.handler=skip")
ROW = "null\tnut,1.5,2024-03-01T00:00:00Z\n"


def test_the_formats_rules_hold(programs: Programs) -> None:
    assert "Status: SUCCESS" in programs.run("format-tests").stdout


def test_a_program_reads_its_own_keys_and_a_spreadsheets_file(programs: Programs) -> None:
    settings = programs.directory / "app.properties"
    settings.write_text("input.topic.name=sales\n")
    sheet = programs.directory / "sales.csv"
    sheet.write_text("March\r\nSold\tItem\tPrice\r\n2024/03/01\tnut\t1.5\r\n", encoding="utf-16")
    assert programs.run("sales", "--config", settings, "--input", f"sales={sheet}").stdout == ROW


@pytest.mark.parametrize("bad", ["x" * 2_000_000, "a,1,2024-03-01,b"], ids=["long", "wide"])
def test_a_bad_row_costs_only_itself(programs: Programs, bad: str) -> None:
    text = f"item,price,sold\n{bad}\nnut,1.5,2024-03-01\n"
    assert programs.run("sales", "--input", "-", stdin=text, status=1).said("line 2")
    done = programs.run("sales", "--input", "-", *SKIP, stdin=text)
    assert done.stdout == ROW
    assert done.said("dropped 1")


def test_no_policy_skips_a_file_that_lacks_a_column(programs: Programs) -> None:
    failed = programs.run("sales", "--input", "-", *SKIP, stdin="item;price\nnut;1\n", status=1)
    assert failed.said("no header", "'sold'")


def test_a_run_on_files_takes_no_state_directory(programs: Programs) -> None:
    failed = programs.run("sales", "--input", "-", "--state-dir", "state", stdin="", status=2)
    assert failed.said("takes no --state-dir")
