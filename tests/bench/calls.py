"""How many records a second http-lookup gets through a slow service."""

import time

from bench.arena import Arena
from bench.watch import Watched
from harness.programs import executable
from harness.service import Service, shout

KEYS = 2000
CONCURRENCY = 256
SERVICE_SECONDS = 0.02


def lookups_a_second(arena: Arena) -> float:
    """One partition under exactly-once, from the process's start to its end."""
    arena.clear()
    arena.kafka.create("lookups", "answers")
    count = 200_000 // arena.shrink
    lines = (f"k{number % KEYS}\tv{number}" for number in range(count))
    arena.kafka.write_with_kcat("lookups", lines, keyed=True)
    with Service(lambda request: shout(request, SERVICE_SECONDS)) as service:
        command = [str(executable("http-lookup")), "-b", arena.kafka.address, "--until-end"]
        command += ["--application-id", arena.id, "--state-dir", str(arena.state)]
        command += ["--url", service.url, "--concurrency", str(CONCURRENCY)]
        began = time.monotonic()
        with Watched(command) as process:
            process.wait_for_exit()
        seconds = time.monotonic() - began
    answers = sorted(arena.kafka.pairs("answers"), key=lambda pair: pair[0] or b"")
    asked = sorted(arena.kafka.pairs("lookups"), key=lambda pair: pair[0] or b"")
    assert answers == [(key, (value or b"").upper()) for key, value in asked], "wrong answers"
    arena.kafka.delete("lookups", "answers")
    return count / seconds
