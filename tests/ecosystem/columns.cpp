// Turns Debezium's events into plain JSON, with the columns whose forms are easiest to misread.

#include "weir/debezium.hpp"
#include "weir/weir.hpp"

namespace {

struct Row {
  std::optional<std::vector<double>> reals;
  std::chrono::sys_time<std::chrono::microseconds> at;
  weir::Decimal price;
  weir::Duration slot{0};
  static auto fields() {
    return weir::fields("reals", &Row::reals, "at", &Row::at, "price", &Row::price, "slot",
                        &Row::slot);
  }
};

weir::Topology build() {
  using namespace weir;
  Topology topology;
  const auto rows = serde::debezium<Row>({.decimal_scales = {{"price", 2}}});
  topology.sink("out", topology.source("in", serde::unit, rows), serde::unit, serde::json<Row>());
  return topology;
}

}  // namespace

int main(int argc, char** argv) { return weir::run_main(build, argc, argv); }
