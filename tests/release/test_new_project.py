"""What `weir new` writes, on the Debian package and on a Weir that CMake fetches."""

import subprocess
from pathlib import Path

import pytest

from harness.formats import int64
from harness.kafka import Kafka, Record
from harness.programs import Programs, executable, unique_id
from release.building import BUILDS_FETCHED, copy_fetched_sources, run, unpack_package
from release.sources import ROOT


@pytest.fixture
def project(tmp_path: Path) -> Path:
    run(executable("weir"), "new", "shop", cwd=tmp_path)
    return tmp_path / "shop"


def build_and_run(project: Path, kafka: Kafka, programs: Programs) -> None:
    run("cmake", "--build", "build", cwd=project)
    run("ctest", "--test-dir", "build", "--no-tests=error", cwd=project)

    program = project / "build/bin/shop"
    assert run(program, "--input", "-", cwd=project, stdin="a\tx\na\ty\n") == "a\t1\na\t2\n"
    kafka.create("events", "event-counts", partitions=2)
    kafka.write("events", [Record(key, b"x") for key in (b"a", b"b", b"a")])
    where = [
        "-b",
        kafka.address,
        "--application-id",
        unique_id(),
        "--state-dir",
        project / "state",
    ]
    programs.start_command([program, *where, "--until-end"]).wait_for_exit()
    assert kafka.latest("event-counts") == {b"a": int64(2), b"b": int64(1)}


def test_on_the_package(project: Path, kafka: Kafka, programs: Programs) -> None:
    root = project.with_name("root")
    unpack_package(root)
    run("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={root}/usr", cwd=project)
    build_and_run(project, kafka, programs)


def test_on_a_fetched_weir(project: Path, kafka: Kafka, programs: Programs) -> None:
    weir = project.with_name("weir")
    run("git", "clone", "--quiet", ROOT, weir, cwd=project)
    copy_fetched_sources(weir)
    run("git", "add", "--force", "subprojects", cwd=weir)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    run("git", *author, "commit", "--quiet", "--allow-empty", "-mSources", cwd=weir)
    quick = "-Doptimization=0;-Dunity_size=32;-Dhttp=disabled;-Dregistry=disabled;-Dsql=disabled"
    options = [f"-DWEIR_GIT_URL=file://{weir}", f"-DWEIR_MESON_OPTIONS={quick}"]
    run("cmake", "-GNinja", "-Bbuild", *options, cwd=project)
    steps = run("ninja", "-Cbuild", "-tcommands", "app", cwd=project)
    assert steps.index("meson compile") < steps.index("meson/lib/libweir.so")
    if BUILDS_FETCHED:
        build_and_run(project, kafka, programs)


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [("../shop", 2, "a letter"), ("my shop", 2, "a letter"), ("taken", 1, "already holds files")],
)
def test_a_new_project_is_refused(tmp_path: Path, name: str, status: int, cause: str) -> None:
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/main.cpp").write_text("mine")
    command = [executable("weir"), "new", name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (status, True)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]
