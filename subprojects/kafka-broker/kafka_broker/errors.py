"""How the launcher fails."""

import subprocess
from collections.abc import Sequence
from pathlib import Path


class BrokerError(RuntimeError):
    """A broker, or a tool that it needs, did not do its job."""


def run_tool(command: Sequence[str | Path]) -> None:
    """Runs a command quietly. If it fails, the error holds the end of its output."""
    try:
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )
    except FileNotFoundError:
        raise BrokerError(f"{command[0]} is not installed") from None
    if done.returncode != 0:
        raise BrokerError(f"{command[0]} ended with {done.returncode}:\n{done.stdout[-4000:]}")
