// Joins "in" with the table "rows", keeps the records whose value is "kept", and counts them by the
// second: first for each key, and then for all.

#include "weir/fluent.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;

Topology build() {
  Topology topology;
  const auto rows = table(topology, "rows", "rows", serde::string, serde::string);
  const auto own_value = [](const std::string& value, const std::string* /*row*/) { return value; };
  stream(topology, "in", serde::string, serde::string)
      .left_join("joined", rows, 0ms, own_value)
      .filter([](const std::string&, const std::string& value) { return value == "kept"; })
      .group_by_key()
      .windowed_by(Tumbling{1s, 0s})
      .count("each", {.emit = Emit::on_close})
      .to_stream()
      .group_by([](const auto&, const auto&) { return std::string{"all"}; })
      .windowed_by(Tumbling{1s, 0s})
      .reduce("all", std::plus<std::int64_t>{}, {.emit = Emit::on_close})
      .to("out", serde::windowed(serde::string, 1s), serde::int64);
  return topology;
}

}  // namespace

int main(int argc, char** argv) { return run_main(build, argc, argv); }
