// Topologies for the tests of faults. Each reads the topic "in" or "other", and writes "out".

#include <stdexcept>
#include <string>

#include "processors.hpp"
#include "weir/fluent.hpp"

namespace probe {
namespace {

using namespace std::chrono_literals;
using namespace weir;

struct Choices {
  std::string topology = "count";
  std::int64_t size = 0;
};

/// Counts, in the last partition that "out" has.
void count(Topology& topology, const Serde<std::int64_t>& stored, const char* topic = "in") {
  const auto in = topology.source(topic, serde::string, serde::unit);
  const auto store = topology.key_value_store("counts", serde::string, stored);
  topology.sink("out", topology.processor<Count>("counter", in, store).output(), serde::string,
                serde::int64,
                {.partitioner = [](const auto&, std::int32_t count) { return count - 1; }});
}

/// A later version's format, which cannot read the first's.
struct TaggedCount {
  using Value = std::int64_t;
  static void encode(std::int64_t count, std::string& out) { out += "n=" + std::to_string(count); }
  static void decode(std::string_view bytes, std::int64_t& count) {
    if (!bytes.starts_with("n=")) throw SerdeError{"the tag is missing"};
    count = std::stoll(std::string{bytes.substr(2)});
  }
};

/// Has `numbers` saved numbers, and passes its records on.
class Pass final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> out;

  explicit Pass(std::int64_t numbers, std::optional<ByteStore> /*unused*/ = {})
      : numbers_{numbers} {}

  void init(Context& context) override {
    for (std::int64_t i = 0; i < numbers_; ++i)
      context.saved("a-rather-long-name-" + std::to_string(i));
  }
  void process(const Record& record) override { out.forward(record.key(), record.value()); }

 private:
  std::int64_t numbers_;
};

/// Forwards that many rows when the input has ended.
class Flood final : public Processor<Unit, Unit> {
 public:
  Output<Unit, Unit> out;

  explicit Flood(std::int64_t rows) : rows_{rows} {}

  void init(Context& context) override { context.schedule(24h, Clock::wall); }
  void process(const Record& /*record*/) override {}
  void punctuate(const Tick& /*tick*/) override {
    for (std::int64_t row = 0; row < rows_; ++row) out.forward({}, {});
  }

 private:
  std::int64_t rows_;
};

/// Each record sets that many timers, for a second later. Each timer forwards its own key.
class Alarms final : public Processor<std::string, Unit> {
 public:
  Output<std::string, Unit> out;

  Alarms(TimerStore<std::string> timers, std::int64_t each) : timers_{timers}, each_{each} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const std::string& key, Timestamp) { out.forward(key, {}); });
  }
  void process(const Record& record) override {
    for (std::int64_t i = 0; i < each_; ++i)
      timers_.set(record.key() + "-" + std::to_string(i), record.time() + 1s);
  }

 private:
  TimerStore<std::string> timers_;
  std::int64_t each_;
};

Topology build(const Choices& choices) {
  Topology topology;
  const auto in = [&] { return stream(topology, "in", serde::string, serde::string); };
  const auto write = [](const auto& rows) { rows.to("out", serde::string, serde::string); };
  const std::string& name = choices.topology;
  if (name == "count") {
    count(topology, serde::int64);
  } else if (name == "count-other") {
    count(topology, serde::int64, "other");
  } else if (name == "tagged-count") {
    count(topology, TaggedCount{});
  } else if (name == "count-and-more") {
    // Added first, so that it takes the number of the other sub-topology.
    stream(topology, "other", serde::string, serde::string)
        .process<Pass>("more", 0, topology.byte_store("more"))
        .to("out", serde::string, serde::string);
    count(topology, serde::int64);
  } else if (name == "sessions") {
    in().group_by_key()
        .windowed_by(Sessions{1min, 1h})
        .count("sessions")
        .to("out", serde::session_windowed(serde::string), serde::int64);
  } else if (name == "enrich") {
    write(in().left_join("with-row", table(topology, "rows", "other", serde::string, serde::string),
                         [](const std::string& value, const std::string* row) {
                           return value + "/" + (row != nullptr ? *row : "none");
                         }));
  } else if (name == "routed") {
    topology.sink("routed", in().flow(), serde::string, serde::string,
                  {.topic = [](const auto& record) { return record.key(); }});
  } else if (name == "saved") {
    write(in().process<Pass>("pass", choices.size));
  } else if (name == "stores") {
    auto rows = in();
    for (std::int64_t i = 0; i < choices.size; ++i) {
      const std::string store = "store-" + std::to_string(i);
      rows = rows.process_values<Pass>(store, 0, topology.byte_store(store));
    }
    write(rows);
  } else if (name == "flood") {
    const auto source = topology.source("in", serde::unit, serde::unit);
    topology.sink("out", topology.processor<Flood>("flood", source, choices.size).output(),
                  serde::unit, serde::unit);
  } else if (name == "timers") {
    const auto source = topology.source("in", serde::string, serde::unit);
    const auto timers = topology.timer_store("timers", serde::string, Clock::stream);
    topology.sink("out",
                  topology.processor<Alarms>("alarms", source, timers, choices.size).output(),
                  serde::string, serde::unit);
  } else {
    throw UsageError{"there is no topology named " + name};
  }
  return topology;
}

}  // namespace
}  // namespace probe

int main(int argc, char** argv) {
  probe::Choices choices;
  weir::Program program{.description = "Runs a topology for the tests of faults."};
  const auto refuse_log = [&](const std::string& text) {
    program.handlers.on_log = [text](weir::LogLevel, std::string_view) {
      throw std::runtime_error{text};
    };
  };
  program.options = {{"--topology", "NAME", "Which one (count)",
                      [&](const std::string& name) { choices.topology = name; }},
                     {"--size", "N", "How many rows, stores, numbers or timers",
                      [&](const std::string& size) { choices.size = std::stoll(size); }},
                     {"--log-throws", "TEXT", "What the log handler throws", refuse_log}};
  return weir::run_main([&] { return probe::build(choices); }, argc, argv, program);
}
