"""Weir's libraries for Conan, built on Debian's packages of all that they need."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy
from conan.tools.meson import Meson, MesonToolchain


class Weir(ConanFile):
    name = "weir"
    description = "Kafka Streams' Processor API for C++20"
    license = "Apache-2.0"
    package_type = "shared-library"
    test_package_folder = "packaging/conan-test"
    settings = ("os", "arch", "compiler", "build_type")
    exports_sources = (
        "LICENSE",
        "meson*",
        "lib/*",
        "packaging/*",
        "processors/*",
        "proto/*",
        "subprojects/jsoncons*",
        "subprojects/librdkafka*",
        "subprojects/packagefiles/*",
    )

    def set_version(self) -> None:
        project = Path(self.recipe_folder, "meson.build").read_text()
        self.version = re.findall(r"^  version: '(.*)'", project, re.MULTILINE)[0]

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def layout(self) -> None:
        self.folders.build = self.folders.generators = "build-conan"

    def generate(self) -> None:
        toolchain = MesonToolchain(self)
        toolchain.project_options |= {"apps": False, "tests": False}
        toolchain.project_options |= dict.fromkeys(("http", "registry", "sql"), "enabled")
        toolchain.generate()

    def build(self) -> None:
        meson = Meson(self)
        meson.configure()
        meson.build()

    def package(self) -> None:
        Meson(self).install()
        copy(self, "LICENSE", self.source_folder, f"{self.package_folder}/licenses")

    def package_info(self) -> None:
        self.cpp_info.set_property("cmake_file_name", "Weir")
        needs = {
            "weir": [],
            "avro": ["weir"],
            "http": ["weir"],
            "sql": ["weir"],
            "registry": ["avro"],
        }
        for part, required in needs.items():
            library = "weir" if part == "weir" else f"weir-{part}"
            component = self.cpp_info.components[part]
            component.libs, component.requires = [library], required
            component.set_property("cmake_target_name", f"Weir::{part}")
            component.set_property("pkg_config_name", library)
        self.cpp_info.components["weir"].system_libs = ["pthread"]
        self.cpp_info.components["registry"].system_libs = ["protobuf"]
