#include <cctype>
#include <sstream>

#include "weir/weir.hpp"

using namespace std::chrono_literals;

class Split final : public weir::Processor<weir::Unit, std::string> {
 public:
  weir::Output<std::string, weir::Unit> out;

  void process(const Record& line) override {
    std::istringstream words{line.value()};
    for (std::string word; words >> word;) {
      for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
      out.forward(word, {});
    }
  }
};

class Count final : public weir::Processor<std::string, weir::Unit> {
 public:
  using Counts = weir::KeyValueStore<std::string, std::int64_t>;
  weir::Output<std::string, std::int64_t> out;

  explicit Count(Counts counts) : counts_{counts} {}

  void init(weir::Context& context) override { context.schedule(1s, weir::Clock::wall); }

  void process(const Record& word) override {
    counts_.update(word.key(), [](std::int64_t& n) { ++n; });
  }

  void punctuate(const weir::Tick& /*tick*/) override {
    for (const auto& [word, n] : counts_.all()) out.forward(word, n);
  }

 private:
  Counts counts_;
};

int main(int argc, char** argv) {
  using namespace weir;
  Topology topology;
  auto lines = topology.source("lines", serde::unit, serde::string);
  auto words = topology.processor<Split>("split", lines).output();
  auto keyed = topology.repartition("words", words, serde::string, serde::unit);
  auto store = topology.key_value_store("counts", serde::string, serde::int64);
  auto counts = topology.processor<Count>("count", keyed, store).output();
  topology.sink("word-counts", counts, serde::string, serde::int64);
  return run_main(topology, argc, argv, {.description = "Counts the words of the topic `lines`."});
}
