"""Prints `N passed, N failed` for some JUnit reports."""

import sys
from xml.etree import ElementTree


def main(reports: list[str]) -> None:
    cases = (case for report in reports for case in ElementTree.parse(report).iter("testcase"))
    outcomes = [{child.tag for child in case} for case in cases]
    failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes)
    skipped = sum("skipped" in tags for tags in outcomes)
    print(f"{len(outcomes) - failed - skipped} passed, {failed} failed")


if __name__ == "__main__":
    main(sys.argv[1:])
