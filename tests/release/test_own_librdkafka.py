"""A program that links the system's librdkafka, which may be older than Weir's."""

import re
import subprocess
from pathlib import Path

from harness.kafka import Kafka
from harness.programs import BUILD, Programs, unique_id

PROGRAM = r"""
#include <librdkafka/rdkafka.h>

#include <iostream>

#include "weir/weir.hpp"

int main(int, char** argv) {
  const auto [address, id, input, output] = std::array{argv[1], argv[2], argv[3], argv[4]};
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  rd_kafka_conf_set(conf, "bootstrap.servers", address, nullptr, 0);
  rd_kafka_t* own = rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0);
  rd_kafka_producev(own, RD_KAFKA_V_TOPIC(input), RD_KAFKA_V_KEY("k", 1),
                    RD_KAFKA_V_VALUE(const_cast<char*>("own"), 3), RD_KAFKA_V_END);
  if (rd_kafka_flush(own, 60'000) != RD_KAFKA_RESP_ERR_NO_ERROR) return 1;

  using namespace weir;
  Topology topology;
  topology.sink(output, topology.source(input, serde::string, serde::string), serde::string,
                serde::string);
  Application application{topology,
                          {{"bootstrap.servers", address},
                           {"application.id", id},
                           {"state.dir", argv[5]},
                           {"log.level", "debug"},
                           {"debug", "generic"}}};
  application.start(Until::end_of_input);
  application.wait();

  std::cout << rd_kafka_version_str() << '\n';
  rd_kafka_destroy(own);
}
"""


def pkgconf(*arguments: str) -> list[str]:
    path = f"--with-path={BUILD}/meson-uninstalled"
    return subprocess.check_output(["pkgconf", path, *arguments], text=True).split()


def test_a_program_and_weir_each_use_their_own_librdkafka(
    kafka: Kafka, programs: Programs, tmp_path: Path
) -> None:
    (tmp_path / "own.cpp").write_text(PROGRAM)
    flags = pkgconf("--cflags", "--libs", "rdkafka", "weir")
    subprocess.run(["g++", "-std=c++20", "own.cpp", "-o", "own", *flags], cwd=tmp_path, check=True)
    name = unique_id()
    topics = f"{name}.in", f"{name}.out"
    kafka.create(*topics, partitions=1)

    process = programs.start_command([tmp_path / "own", kafka.address, name, *topics, tmp_path])
    process.wait_for_exit(0)
    assert kafka.pairs(topics[1]) == [(b"k", b"own")]
    assert process.stdout.split() == pkgconf("--modversion", "rdkafka")
    versions = set(re.findall(r"librdkafka v(\d+)\.(\d+)\S* .* initialized", process.stderr))
    assert [tuple(map(int, version)) >= (2, 14) for version in versions] == [True]


def test_weir_exports_nothing_of_librdkafka() -> None:
    library = BUILD / "lib/libweir.so"
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    assert "run_main" in symbols
    assert re.findall(r" ((?:rd_|cJSON|XXH|pb_)\w+)", symbols) == []
