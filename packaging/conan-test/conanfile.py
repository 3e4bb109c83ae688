"""Builds and runs a program against the package, for `conan create`."""

from conan import ConanFile


class WeirTest(ConanFile):
    settings = ("os", "arch", "compiler", "build_type")
    generators = ("PkgConfigDeps", "VirtualRunEnv")

    def requirements(self) -> None:
        self.requires(self.tested_reference_str)

    def layout(self) -> None:
        self.folders.build = self.folders.generators = "../../build-conan/test"

    def build(self) -> None:
        source = f"{self.recipe_folder}/../../tests/bench/compiling/one_processor.cpp"
        flags = "$(PKG_CONFIG_PATH=. pkg-config --cflags --libs weir-registry)"
        self.run(f'c++ -std=c++20 "{source}" -o count {flags}')

    def test(self) -> None:
        self.run(r"printf 'a\tx\na\tx\n' | ./count --input - | grep -P '^a\t2$'", env="conanrun")
