"""Waiting for a condition, never for a length of time."""

import os
import time
from collections.abc import Callable

# Only a failing test waits this long. Raise it for slow builds, such as those with sanitizers.
PATIENCE_SECONDS = float(os.environ.get("WEIR_TEST_PATIENCE", "40"))


def wait_until(
    condition: Callable[[], object], what: str, seconds: float = PATIENCE_SECONDS
) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds:g} s in vain for {what}")
        time.sleep(0.05)
