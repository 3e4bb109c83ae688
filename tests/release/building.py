"""Building against Weir outside the checkout. That runs at low priority, to spare the brokers."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from release.sources import ROOT

#: Compiling Weir again takes minutes, so only `scripts/portability fetched` asks for that.
BUILDS_FETCHED = bool(os.environ.get("WEIR_BUILD_FETCHED"))


def run(*command: str | Path, cwd: Path, stdin: str = "", **environment: str) -> str:
    done = subprocess.run(
        ["nice", *command],
        cwd=cwd,
        input=stdin,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def copy_fetched_sources(folder: Path) -> None:
    """Meson would otherwise clone them."""
    for fetched in ("subprojects/jsoncons", "subprojects/librdkafka"):
        if (ROOT / fetched).exists():
            shutil.copytree(ROOT / fetched, folder / fetched)


def unpack_package(root: Path) -> str:
    """Makes the Debian package and unpacks it there. Gives what it depends on."""
    # Another test's package would replace this one while it is read.
    with (ROOT / "build/unpack.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        package = run("scripts/package", cwd=ROOT).splitlines()[-1]
        run("dpkg-deb", "--extract", package, root, cwd=ROOT)
        return run("dpkg-deb", "--field", package, "Depends", cwd=ROOT)
