"""Prints `N passed, N failed, N skipped` for some JUnit reports."""

import sys
from xml.etree import ElementTree

_FAILURES = {"failure", "error"}


def main(reports: list[str]) -> None:
    cases = (case for report in reports for case in ElementTree.parse(report).iter("testcase"))
    outcomes = [{child.tag for child in case} for case in cases]
    failed = sum(bool(tags & _FAILURES) for tags in outcomes)
    skipped = sum("skipped" in tags and not tags & _FAILURES for tags in outcomes)
    print(f"{len(outcomes) - failed - skipped} passed, {failed} failed, {skipped} skipped")


if __name__ == "__main__":
    main(sys.argv[1:])
