#include "weir/weir.hpp"

namespace {

using namespace weir;

class Count final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::int64_t> out;

  explicit Count(KeyValueStore<std::string, std::int64_t> counts) : counts_{counts} {}

  void process(const Record& record) override {
    counts_.update(record.key(), [&](std::int64_t& count) { out.forward(record.key(), ++count); });
  }

 private:
  KeyValueStore<std::string, std::int64_t> counts_;
};

}  // namespace

int main(int argc, char** argv) {
  Topology topology;
  const auto words = topology.source("words", serde::string, serde::string);
  const auto counts = topology.key_value_store("counts", serde::string, serde::int64);
  topology.sink("counts", topology.processor<Count>("count", words, counts).output(), serde::string,
                serde::int64);
  return run_main(topology, argc, argv);
}
