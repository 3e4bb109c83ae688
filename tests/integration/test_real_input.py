"""Files as people really have them give the clean file's result, or a message with the line."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import pytest

from harness.programs import Process, Programs

VIEWS: list[dict[str, Any]] = [
    {"pageName": "首页 [a], {b}", "user": "17", "date": "2018-09-08T09:00:10Z"},
    {"pageName": 'say "hi" \\', "user": "😀", "date": "2018-09-08T09:01:00Z"},
    {"pageName": "首页 [a], {b}", "user": "عمر", "date": "2018-09-08T09:04:59Z"},
]


def as_lines(views: list[dict[str, Any]], ending: str = "\n") -> str:
    return "".join(json.dumps(view, ensure_ascii=False) + ending for view in views)


def dated(form: Callable[[datetime], object]) -> bytes:
    return as_lines(
        [{**view, "date": form(datetime.fromisoformat(view["date"]))} for view in VIEWS]
    ).encode()


def gson(date: datetime) -> object:
    time = {"hour": date.hour, "minute": date.minute, "second": date.second, "nano": 0}
    return {"date": {"year": date.year, "month": date.month, "day": date.day}, "time": time}


CLEAN = as_lines(VIEWS)
FORMS = {
    "byte_order_mark": CLEAN.encode("utf-8-sig"),
    "crlf": as_lines(VIEWS, "\r\n").encode(),
    "cr": as_lines(VIEWS, "\r").encode(),
    "blank_lines": ("\n" + as_lines(VIEWS, "\n \n\n")).encode(),
    "no_last_newline": CLEAN.strip().encode(),
    "utf16_from_windows": as_lines(VIEWS, "\r\n").encode("utf-16"),
    "utf16_big_endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "other_fields": as_lines(
        [{"z": [{}], **dict(reversed(view.items()))} for view in VIEWS]
    ).encode(),
    "numeric_user": CLEAN.replace('"17"', "17").encode(),
    "array": json.dumps(VIEWS).encode(),
    "pretty_array": json.dumps(VIEWS, indent="\t").replace("\n", "\r\n").encode("utf-16"),
    "pretty_objects": "\n".join(json.dumps(view, indent=2) for view in VIEWS).encode(),
    "trailing_commas": as_lines(VIEWS, ",\n").encode(),
    "space_for_t": dated(lambda date: f"{date:%F %T}"),
    "fraction": dated(lambda date: f"{date:%FT%T}.000400"),
    "offset": dated(lambda date: date.astimezone(timezone(timedelta(hours=-3.5))).isoformat()),
    "no_seconds": dated(lambda date: f"{date:%FT%H:%M}"),
    "epoch_milliseconds": dated(lambda date: int(date.timestamp()) * 1000),
    "gson": dated(gson),
}


def run(programs: Programs, path: Path, content: bytes, status: int = 0) -> Process:
    path.write_bytes(content)
    return programs.run("page-stats", "--emit", "final", "--input", path, status=status)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_files_result(
    programs: Programs, tmp_path: Path, form: str
) -> None:
    clean = run(programs, tmp_path / "clean", CLEAN.encode()).stdout
    assert '"count":2' in clean
    assert run(programs, tmp_path / form, FORMS[form]).stdout == clean


PRETTY = json.dumps(VIEWS, indent=1)
FAULTS = {
    "day_or_month": (dated(lambda _: "03/04/2018"), 1, "ambiguous"),
    "epoch_seconds": (dated(lambda date: int(date.timestamp())), 1, "epoch seconds"),
    "third_object": (PRETTY.replace("09:04:59", "29:04:59").encode(), 12, "not a valid date"),
    "open_array": (PRETTY[:-1].encode(), 17, "array"),
    "cut_object": (PRETTY[:-9].encode(), 12, "not valid JSON"),
    "number_in_array": (b"[\n7]", 2, "expected an object"),
    "latin_1": (CLEAN.encode() + '{"pageName":"é"}'.encode("latin-1"), 4, "UTF-8"),
    "utf16_without_mark": (CLEAN.encode("utf-16-be"), 1, "not valid JSON"),
    "long_line": (CLEAN.encode() + b"x" * 3_000_000, 4, "1000000 bytes"),
    "long_object": (b"[\n" + b"{" * 3_000_000, 2, "1000000 bytes"),
    "deep": (b'{"a":' + b"[" * 200 + b"]" * 200 + b"}", 1, "128"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_cannot_be_read_is_named_with_its_line(
    programs: Programs, tmp_path: Path, fault: str
) -> None:
    content, line, cause = FAULTS[fault]
    assert run(programs, tmp_path / "views", content, status=1).said(f"views, line {line}:", cause)


def test_an_array_on_one_line_may_be_longer_than_a_record(
    programs: Programs, tmp_path: Path
) -> None:
    assert run(programs, tmp_path / "views", json.dumps(VIEWS * 8000).encode()).said("read 24000")


def test_text_that_starts_like_json_is_still_text(programs: Programs) -> None:
    assert programs.run("word-count", "--input", "-", stdin="[a,\nb").stdout == "[a,\t1\nb\t1\n"
