// Copies rows of CSV, from the topic that a key of its own names.

#include "weir/csv.hpp"
#include "weir/weir.hpp"

namespace {

struct Sale {
  std::string item;
  double price = 0;
  weir::Timestamp sold;
  static auto fields() {
    return weir::fields("item", &Sale::item, "price", &Sale::price, "sold", &Sale::sold);
  }
};

weir::Topology build(const weir::Settings& settings) {
  using namespace weir;
  Topology topology;
  const std::string topic = settings.get("input.topic.name").value_or("in");
  topology.sink("out", topology.source(topic, serde::nullable(serde::string), serde::csv<Sale>()),
                serde::nullable(serde::string), serde::csv<Sale>());
  return topology;
}

}  // namespace

int main(int argc, char** argv) { return weir::run_main(build, argc, argv); }
