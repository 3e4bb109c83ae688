"""The apps on files and standard input."""

from datetime import timedelta, timezone
from pathlib import Path

import pytest

from harness.formats import HOUR, MINUTE
from harness.page_views import (
    SAMPLE,
    SAMPLE_START,
    Stats,
    View,
    Window,
    access_log,
    as_input,
    differences,
    expected_stats,
    printed_stats,
)
from harness.programs import Process, Programs


def page_stats(programs: Programs, views: list[View], *options: str) -> Process:
    return programs.run("page-stats", "--input", "-", *options, stdin=as_input(views))


def last_counts(run: Process) -> dict[str, int]:
    pairs = (line.split("\t") for line in run.stdout.splitlines())
    return {word: int(count) for word, count in pairs}


def test_word_count_emits_what_is_pending_at_the_end(programs: Programs) -> None:
    text = "The cat  and THE hat\n\n  Émile's cat\r\nno final newline"
    run = programs.run("word-count", "--input", "-", stdin=text)
    singles = dict.fromkeys(["and", "hat", "Émile's", "no", "final", "newline"], 1)
    assert last_counts(run) == {"the": 2, "cat": 2, **singles}


def test_text_before_a_tab_is_the_key(programs: Programs) -> None:
    run = programs.run("word-count", "--input", "-", stdin="key\tone two\tthree\n")
    assert last_counts(run) == {"one": 1, "two": 1, "three": 1}


@pytest.mark.parametrize("prefix", ["", "lines="])
def test_a_file_is_read_with_or_without_its_topic(
    programs: Programs, tmp_path: Path, prefix: str
) -> None:
    (tmp_path / "text").write_text("b a b\n")
    run = programs.run("word-count", "--input", f"{prefix}{tmp_path / 'text'}")
    assert last_counts(run) == {"a": 1, "b": 2}


@pytest.mark.parametrize("program", ["word-count", "page-stats"])
def test_empty_input_gives_no_output(programs: Programs, program: str) -> None:
    run = programs.run(program, "--input", "-")
    assert run.stdout == ""
    assert run.said("read", 0)


def test_a_missing_file_is_named(programs: Programs) -> None:
    assert programs.run("word-count", "--input", "absent.txt", status=2).said("absent.txt")


def test_a_topic_that_the_program_does_not_read_is_refused(programs: Programs) -> None:
    assert programs.run("word-count", "--input", "verses=-", status=2).said("verses")


def test_two_inputs_must_be_told_apart(programs: Programs) -> None:
    assert programs.run("probe", "--topology", "join", "--input", "-", status=2).said("other")


def test_no_state_is_kept_between_runs(programs: Programs) -> None:
    for _ in range(2):
        assert last_counts(programs.run("word-count", "--input", "-", stdin="a\n")) == {"a": 1}


def test_page_stats_on_the_sample(programs: Programs) -> None:
    run = page_stats(programs, SAMPLE, "--utc-offset", "+09:00")
    stats = dict(printed_stats(run.stdout))
    by_start = {
        start: {window.page: value for window, value in stats.items() if window.start == start}
        for start in (SAMPLE_START, SAMPLE_START + MINUTE)
    }
    assert by_start[SAMPLE_START] == {
        "home": Stats(4, ["aoi", "ren", "yui"]),
        "docs": Stats(1, ["ren"]),
        "shop": Stats(1, ["aoi"]),
    }
    assert by_start[SAMPLE_START + MINUTE] == {
        "home": Stats(3, ["aoi", "ren", "yui"]),
        "docs": Stats(1, ["yui"]),
        "shop": Stats(2, ["aoi"]),
    }
    assert (
        '{"pageName":"home","timestamp":1614816000000}\t'
        '{"pageName":"home","count":4,"userSet":["aoi","ren","yui"]}'
    ) in run.stdout.splitlines()
    assert run.said("read", 8)


def test_the_utc_offset_applies_only_to_dates_without_one(programs: Programs) -> None:
    dates = ["2021-03-04T09:00:00", "2021-03-04T09:00:00Z", "2021-03-04T09:00:00.250+01:00"]
    views = [View("home", "yui", date) for date in dates]
    run = page_stats(programs, views, "--utc-offset", "-03:30")
    zone = timezone(-timedelta(hours=3, minutes=30))
    assert dict(printed_stats(run.stdout)) == expected_stats(views, zone=zone)


@pytest.mark.parametrize(
    ("options", "size", "advance"),
    [
        (["--size", "1h", "--advance", "1h"], HOUR, HOUR),
        (["--size", "90s", "--advance", "40000ms"], 90_000, 40_000),
    ],
)
def test_windows_have_the_given_size_and_advance(
    programs: Programs, options: list[str], size: int, advance: int
) -> None:
    run = page_stats(programs, SAMPLE, *options)
    assert dict(printed_stats(run.stdout)) == expected_stats(SAMPLE, size, advance)


@pytest.mark.parametrize("emit", ["update", "final", "1ms", "24h"])
def test_every_way_to_emit_ends_with_the_same_totals(programs: Programs, emit: str) -> None:
    views = access_log()
    run = page_stats(programs, views, "--grace", "1m", "--emit", emit)
    printed, expected = printed_stats(run.stdout), expected_stats(views)
    assert differences(dict(printed), expected) == []
    if emit == "update":
        assert len(printed) == 5 * len(views)
    if emit == "final":
        assert len(printed) == len(expected)


def test_emitting_by_interval_merges_updates(programs: Programs) -> None:
    printed = printed_stats(page_stats(programs, SAMPLE, "--emit", "24h").stdout)
    assert sorted(printed) == sorted(expected_stats(SAMPLE).items())


def test_a_view_counts_only_in_windows_that_are_within_their_grace(programs: Programs) -> None:
    first = View("home", "yui", "2021-03-04T00:10:00Z")
    late = View("docs", "ren", "2021-03-04T00:05:30Z")
    run = page_stats(programs, [first, late], "--grace", "1m")
    # At 00:10 the window from 00:04 to 00:09 has just closed; that from 00:05 has not.
    still_open = {Window("docs", SAMPLE_START + 5 * MINUTE): Stats(1, ["ren"])}
    assert dict(printed_stats(run.stdout)) == expected_stats([first]) | still_open
    assert run.said("late")


@pytest.mark.parametrize(
    "options",
    [
        ["--size", "5"],
        ["--size", "0s"],
        ["--advance", "0s"],
        ["--advance", "6m"],
        ["--grace", "a-while"],
        ["--emit", "sometimes"],
        ["--utc-offset", "Tokyo"],
    ],
    ids=" ".join,
)
def test_a_wrong_option_value_is_refused_by_name(programs: Programs, options: list[str]) -> None:
    run = programs.run("page-stats", "--input", "-", *options, status=2)
    assert run.said(options[0].removeprefix("--"))


BAD_LINES = [
    "not json",
    '{"pageName":"home","user":"yui"',
    '{"pageName":[],"user":"yui","date":"2021-03-04T09:00:00"}',
    '{"pageName":"home","user":"yui","date":"yesterday"}',
    '{"pageName":"home","user":"yui","date":"2021-02-30T09:00:00"}',
]


@pytest.mark.parametrize("line", BAD_LINES)
def test_a_bad_line_fails_the_run_and_its_place_is_named(programs: Programs, line: str) -> None:
    text = f"{as_input(SAMPLE)}{line}\n"
    run = programs.run("page-stats", "--input", "-", stdin=text, status=1)
    offset_or_line_number = range(8, 10)
    assert run.said("pageaccess", offset_or_line_number)


def test_skipped_lines_are_counted_by_reason(programs: Programs) -> None:
    text = "\n".join(BAD_LINES) + "\n" + as_input(SAMPLE)
    skip = "deserialization.exception.handler=skip"
    run = programs.run("page-stats", "--input", "-", "-X", skip, stdin=text)
    assert dict(printed_stats(run.stdout)) == expected_stats(SAMPLE)
    assert run.said("read", len(BAD_LINES) + len(SAMPLE))
    assert run.said("decoding error", len(BAD_LINES))
