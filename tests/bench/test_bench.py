"""Every contestant gives right output for every workload. No figure is judged."""

import json
import os
import subprocess
import sys
from pathlib import Path

from bench.arena import JAVA, WEIR
from bench.measures import CPU, GROWTH, WORKLOADS


def test_the_quick_benchmark_checks_every_workload(tmp_path: Path) -> None:
    command = [sys.executable, "-m", "bench", "--quick", f"--report={tmp_path}"]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}, check=True)
    samples = json.loads((tmp_path / "report.json").read_text())
    assert all({WEIR, JAVA} <= samples[f"{name}: {CPU}"].keys() for name in WORKLOADS)
    assert all(f"{name}: {CPU}" in samples for name in GROWTH)
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
