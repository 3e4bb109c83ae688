// Small topologies on the public API, for what the integration tests cannot show with the apps.
// Each reads the topic "in", some also "other", and writes "out".

#include <map>
#include <string>

#include "observed.hpp"
#include "processors.hpp"
#include "questions.hpp"
#include "weir/weir.hpp"

namespace probe {
namespace {

using weir::Topology;
namespace serde = weir::serde;

void copy(Topology& topology) {
  const auto bytes = serde::nullable(serde::string);
  topology.sink("out", topology.source("in", bytes, bytes), bytes, bytes);
}

void merge(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::string);
  auto other = topology.source("other", serde::string, serde::string);
  topology.sink("out", topology.merge(in, other), serde::string, serde::string);
}

void count(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::unit);
  auto store = topology.key_value_store("counts", serde::string, serde::int64);
  auto counts = topology.processor<Count>("counter", in, store).output();
  topology.sink("out", counts, serde::string, serde::int64);
}

void steered(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::string);
  auto store = topology.key_value_store("counts", serde::string, serde::int64);
  auto counts = topology.processor<SteeredCount>("counter", in, store).output();
  topology.sink("out", counts, serde::string, serde::int64);
}

void queried(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::unit);
  const weir::StoreOptions open{.queryable = true};
  asked_stores.emplace(AskedStores{
      topology.key_value_store("counts", serde::string, serde::int64, open),
      topology.window_store("minutes", serde::string, serde::int64, MinuteCount::layout, open),
      topology.global_store("entries", "other", serde::string, serde::string, open)});
  auto counts = topology.processor<Count>("counter", in, asked_stores->counts).output();
  topology.processor<MinuteCount>("minute-counter", in, asked_stores->minutes);
  topology.processor<Measure>(
      "measure", in, topology.byte_store("private"),
      topology.key_value_store("sizes", serde::string,
                               serde::json<std::map<std::string, std::int64_t>>(), open));
  topology.sink("out", counts, serde::string, serde::int64);
}

void regroup(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::string);
  auto keyed = topology.repartition("keys", in, serde::string, serde::string);
  auto store = topology.key_value_store("counts", serde::string, serde::int64);
  auto counts = topology.processor<SteeredCount>("counter", keyed, store).output();
  topology.sink("out", counts, serde::string, serde::int64);
}

void lookup(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::unit);
  auto store = topology.global_store("entries", "other", serde::string, serde::string);
  auto answers = topology.processor<Lookup>("lookup", in, store).output();
  topology.sink("out", answers, serde::string, serde::string);
}

void stream_clock(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::unit);
  auto times = topology.processor<StreamClock>("clock", in).output();
  topology.sink("out", times, serde::string, serde::int64);
}

void sum(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::int64);
  auto store = topology.key_value_store("sums", serde::string, serde::int64,
                                        {.changelog_settings = {{"segment.ms", "123000"}}});
  auto sums = topology.processor<Sum>("adder", in, store).output();
  topology.sink("out", sums, serde::string, serde::int64);
}

void table(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::string);
  auto store = topology.key_value_store("entries", serde::string, serde::int64);
  auto answers = topology.processor<Table>("table", in, store).output();
  topology.sink("out", answers, serde::string, serde::nullable(serde::int64));
}

void grow(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::int64);
  auto store = topology.key_value_store("texts", serde::string, serde::string);
  topology.processor<Grow>("grower", in, store);
}

void join(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::string);
  auto other = topology.source("other", serde::string, serde::string);
  auto store = topology.key_value_store("latest", serde::string, serde::string);
  auto pairs = topology.processor<Join>("joiner", in, store).input(other, &Join::on_other).output();
  topology.sink("out", pairs, serde::string, serde::string);
}

void tick(Topology& topology) {
  auto in = topology.source("in", serde::unit, serde::unit);
  auto store = topology.key_value_store("ticks", serde::string, serde::int64);
  auto ticks = topology.processor<Ticker>("ticker", in, store).output();
  topology.sink("out", ticks, serde::string, serde::int64);
}

void windows(Topology& topology) {
  auto in = topology.source("in", serde::string, serde::unit);
  auto store = topology.window_store("minutes", serde::string, serde::int64, MinuteCount::layout);
  auto counts = topology.processor<MinuteCount>("counter", in, store).output();
  topology.sink("out", counts, serde::windowed(serde::string, MinuteCount::layout.size),
                serde::int64);
}

}  // namespace
weir::Topology build(const std::string& name) {
  using Wiring = void (*)(weir::Topology&);
  const std::map<std::string, Wiring> wirings{
      {"copy", probe::copy},       {"merge", probe::merge},       {"count", probe::count},
      {"sum", probe::sum},         {"table", probe::table},       {"grow", probe::grow},
      {"join", probe::join},       {"tick", probe::tick},         {"windows", probe::windows},
      {"steered", probe::steered}, {"regroup", probe::regroup},   {"lookup", probe::lookup},
      {"queried", probe::queried}, {"clock", probe::stream_clock}};

  if (!wirings.contains(name)) throw weir::UsageError{"there is no topology named " + name};
  weir::Topology topology;
  wirings.at(name)(topology);
  return topology;
}

}  // namespace probe

int main(int argc, char** argv) {
  std::string chosen = "copy";
  const auto choose = [&](const std::string& name) { chosen = name; };
  weir::Program program{.description = "Runs one of the integration tests' topologies.",
                        .handlers = probe::announcing_handlers(),
                        .service = probe::serve_questions};
  const auto handle_failures = [&](const std::string& times) {
    program.handlers.on_task_failure = probe::restarting(std::stoi(times));
  };
  program.options = {{"--topology", "NAME", "Which one (copy)", choose},
                     {"--restarts", "N", "Restart a failed task N times", handle_failures}};
  return weir::run_main([&] { return probe::build(chosen); }, argc, argv, program);
}
