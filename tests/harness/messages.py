"""Finds facts in a program's messages, whatever their wording."""

import re

from harness.formats import DAY, HOUR, MINUTE, SECOND

Fact = str | int | range

_TIME_OF_DAY = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(\.\d+)?")
_NUMBER = re.compile(r"(?<![A-Za-z\d])\d+(?:,\d{3}(?!\d))*")
_SPAN = r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d)[a-z]*"
_UNITS = {"ms": 1, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}


def lines_with(text: str, *facts: Fact) -> list[str]:
    """The lines that hold each fact: a text in any case, a whole number, or one from a range."""
    return [line for line in text.splitlines() if all(_holds(line, fact) for fact in facts)]


def durations_in(line: str) -> list[float]:
    """In milliseconds, from forms such as "1500 ms", "2.5h" and "2d 3h"."""
    return [
        sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, found[0]))
        for found in re.finditer(f"(?:{_SPAN} ?)+", line)
    ]


def _holds(line: str, fact: Fact) -> bool:
    if isinstance(fact, str):
        return fact.lower() in line.lower()
    numbers = [int(n.replace(",", "")) for n in _NUMBER.findall(_TIME_OF_DAY.sub(" ", line))]
    return fact in numbers if isinstance(fact, int) else any(n in fact for n in numbers)
