"""What the README tells a newcomer to run."""

import subprocess
from pathlib import Path

DEMO = Path(__file__).resolve().parents[2] / "scripts/demo"


def test_the_demo_prints_windows() -> None:
    assert '"userSet":[' in subprocess.check_output([DEMO], text=True)


def test_the_demo_on_kafka_ends_with_exact_totals() -> None:
    assert "windows equal" in subprocess.check_output([DEMO, "--kafka"], text=True)
