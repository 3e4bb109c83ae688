"""The README's example, built outside the checkout in each way that the manual gives."""

import os
import tarfile
from pathlib import Path

import pytest

from harness.programs import BUILD
from release.building import BUILDS_FETCHED, copy_fetched_sources, run, unpack_package
from release.sources import ROOT, samples_in

TUTORIAL = ROOT / "docs/tutorial.md"


def check_counts(program: Path, **environment: str) -> None:
    printed = run(
        program, "--input", "-", cwd=program.parent, stdin="b\tx\na\tx\nb\tx\n", **environment
    )
    assert printed == "a\t1\nb\t2\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The Debian package, unpacked."""
    root = tmp_path_factory.mktemp("installed")
    depends = unpack_package(root)
    assert "liblmdb0" in depends
    # It either needs the system's librdkafka, or holds one and its licences.
    assert ("librdkafka1" in depends) != (
        root / "usr/share/doc/weir/librdkafka-licenses.txt"
    ).exists()
    return root / "usr"


@pytest.fixture
def project(tmp_path: Path) -> Path:
    (tmp_path / "count.cpp").write_text(samples_in(ROOT / "README.md")[0])
    return tmp_path


def test_the_package_holds_programs_that_run(prefix: Path) -> None:
    programs = sorted((prefix / "bin").iterdir())
    assert [program.name for program in programs] == [
        "http-lookup",
        "page-stats",
        "rolling-count",
        "trade-bars",
        "weir",
        "word-count",
    ]
    assert all("--application-id" in run(program, "--help", cwd=prefix) for program in programs)
    assert (prefix / "share/weir/trade-bars.desc").exists()


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_with_pkg_config(prefix: Path, project: Path, compiler: str) -> None:
    libraries = next(prefix.rglob("libweir.so")).parent
    flags = run(
        "pkgconf",
        "--cflags",
        "--libs",
        "weir",
        cwd=project,
        PKG_CONFIG_PATH=f"{libraries}/pkgconfig",
    )
    run(compiler, "-std=c++20", "count.cpp", "-o", "count", *flags.split(), cwd=project)
    check_counts(project / "count", LD_LIBRARY_PATH=str(libraries))
    loaded = run("ldd", "count", cwd=project, LD_LIBRARY_PATH=str(libraries))
    assert [
        name
        for name in ("httplib", "prometheus", "sqlite", "libpq", "tcmalloc", "weir-")
        if name in loaded.replace(str(prefix), "")
    ] == []


def test_with_pkg_config_and_nothing_installed(project: Path) -> None:
    path = str(BUILD / "meson-uninstalled")
    flags = run("pkgconf", "--cflags", "--libs", "weir-sql", cwd=project, PKG_CONFIG_PATH=path)
    run("g++", "-std=c++20", "count.cpp", "-o", "count", *flags.split(), cwd=project)
    check_counts(project / "count")


def test_with_cmake(prefix: Path, project: Path) -> None:
    optional = "target_link_libraries(count PRIVATE Weir::http Weir::registry Weir::sql)\n"
    (project / "CMakeLists.txt").write_text(samples_in(TUTORIAL, "cmake")[0] + optional)
    run("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=project)
    run("ninja", "-Cbuild", cwd=project)
    check_counts(project / "build/count")


def test_as_a_meson_subproject(project: Path) -> None:
    (project / "meson.build").write_text(samples_in(TUTORIAL, "meson")[0])
    (project / "subprojects").mkdir()
    wrap = samples_in(TUTORIAL, "ini")[0].replace("/path/to/weir", str(ROOT))
    (project / "subprojects/weir.wrap").write_text(wrap)
    copy_fetched_sources(project)
    quick = ["--buildtype=plain", "--unity=subprojects", "--unity-size=32"]
    run("meson", "setup", "build", "--force-fallback-for=weir", *quick, cwd=project)
    run("ninja", "-Cbuild", "count.p/count.cpp.o", cwd=project)
    if BUILDS_FETCHED:
        run("ninja", "-Cbuild", f"-j{os.cpu_count()}", "count", cwd=project)
        check_counts(project / "build/count")


def test_meson_dist_gives_a_tarball_of_the_sources() -> None:
    run("meson", "dist", "-C", BUILD, "--no-tests", "--allow-dirty", "--formats=gztar", cwd=ROOT)
    with tarfile.open(max((BUILD / "meson-dist").glob("weir-*.tar.gz"))) as archive:
        names = {name.split("/", 1)[-1] for name in archive.getnames()}
    assert {
        "meson.build",
        "LICENSE",
        "lib/include/weir/weir.hpp",
        "subprojects/kafka-broker/pom.xml",
        "subprojects/librdkafka.wrap",
        "subprojects/packagefiles/librdkafka/meson.build",
    } <= names
