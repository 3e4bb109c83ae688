// One stock step or store on a real task and LMDB, fed from memory with a record each millisecond.
// Prints µs of CPU a record, or with no arguments the steps.
// Usage: steps STEP one|own RECORDS FOLDER, for one hot key or each record's own.

#include <fmt/format.h>

#include <iostream>
#include <map>

#include "task_rig.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;
using Text = std::string;
using Texts = Stream<Text, Text>;
using Wire = std::function<void(Topology&, const Texts&)>;

/// Keeps the last 10,000 records.
class Queue final : public Processor<Text, Text> {
 public:
  explicit Queue(ByteStore queue) : queue_{queue} {}

  void process(const Record& record) override {
    queue_.put(fmt::format("{:012}", millis(record.time())), record.key());
    if (record.time() >= Timestamp{10s}) queue_.erase(queue_.all().begin()->key());
  }

 private:
  ByteStore queue_;
};

template <bool TakesAnyOrder>
class Remind final : public Processor<Text, Text> {
 public:
  static constexpr bool takes_any_order = TakesAnyOrder;

  Remind(TimerStore<Text> timers, Duration delay, bool resets)
      : timers_{timers}, delay_{delay}, resets_{resets} {}

  void init(Context& context) override {
    timers_.on_timer([&context](const Text&, Timestamp) { context.count("fired"); });
  }
  void process(const Record& record) override {
    const Timestamp due = record.time() + delay_;
    resets_ ? timers_.reset(record.key(), due) : timers_.set(record.key(), due);
  }

 private:
  TimerStore<Text> timers_;
  Duration delay_;
  bool resets_;
};

template <bool TakesAnyOrder = true>
Wire timers(Duration delay, bool resets, Clock clock = Clock::stream) {
  return [=](Topology& topology, const Texts& in) {
    in.process<Remind<TakesAnyOrder>>(
        "remind", topology.timer_store("timers", serde::string, clock), delay, resets);
  };
}

Wire counts(const auto& windows, Emit emit) {
  return [=](Topology& topology, const Texts& in) {
    topology.discard(in.group_by_key().windowed_by(windows).count("n", {emit}).to_stream().flow());
  };
}

/// `step` gives a Stream or a Table.
Wire written(const auto& step) {
  return [=](Topology&, const Texts& in) { step(in).to("out", serde::string, serde::string); };
}

std::map<Text, Wire> all_steps() {
  static constexpr auto first = [](const Text& left, const auto&) { return left; };
  static constexpr auto value = [](const Text&, const Text& text) { return text; };
  const auto grouped = [](const auto& step) -> Wire {
    return [=](Topology& topology, const Texts& in) {
      topology.discard(step(in.group_by_key()).to_stream().flow());
    };
  };
  return {
      {"count", counts(Unit{}, Emit::at_commit)},
      {"hopping", counts(Hopping{10s, 2s, 0s}, Emit::on_close)},
      {"sliding-10ms", counts(Sliding{10ms, 0s}, Emit::on_close)},
      {"sliding-10s", counts(Sliding{10s, 0s}, Emit::on_close)},
      {"sessions", counts(Sessions{60s, 0s}, Emit::on_close)},
      {"top", grouped([](const auto& in) { return in.top("top", 10, std::less{}); })},
      {"distinct", grouped([](const auto& in) { return in.count_distinct("n", value); })},
      {"subtotals", grouped([](const auto& in) {
         return in.windowed_by(Hopping{60s, 10s, 0s}).pre_aggregated().count("n", {Emit::on_close});
       })},
      {"hopping-60s", counts(Hopping{60s, 10s, 0s}, Emit::on_close)},
      {"deduplicate", written([](const Texts& in) { return in.deduplicate("d", 10s, value); })},
      {"in-time-order", written([](const Texts& in) { return in.in_time_order("o", 10s); })},
      {"throttle", written([](const Texts& in) { return in.to_table("t").throttle("s", 10s); })},
      {"versions", written([](const Texts& in) {
         return in.join("j", in.to_versioned_table("t", 20s), 10s, first);
       })},
      {"stream-join", written([](const Texts& in) {
         return in.left_join("j", in, JoinWindow{1ms, 1ms, 10s}, first);
       })},
      {"waiting-join", written([](const Texts& in) {
         const auto rows =
             in.filter([](const Text&, const Text& text) { return text.ends_with("999"); });
         return in.join_when_present("j", rows.to_table("t"), first);
       })},
      {"queue", [](Topology& topology,
                   const Texts& in) { in.process<Queue>("q", topology.byte_store("q")); }},
      {"timers-fired", timers(10s, false)},
      {"timers-any-order", timers(10s, false, Clock::watermark)},
      {"timers-in-order", timers<false>(10s, false, Clock::watermark)},
      {"timers-pending", timers(24h, false)},
      {"timers-reset", timers(10s, true)}};
}

double measure(const Wire& wire, bool is_hot, std::int64_t records, const Text& folder) {
  Topology topology;
  wire(topology, stream(topology, "in", serde::string, serde::string));
  return bench::TaskRig{topology, folder}.run(records, [&](std::int64_t offset) {
    const Text number = fmt::format("{:012}", offset * 7919 % 1'000'003);
    return std::pair{is_hot ? "hot" : number, number};
  });
}

}  // namespace
}  // namespace weir::detail

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  const auto steps = weir::detail::all_steps();
  if (arguments.empty()) {
    for (const auto& step : steps) std::cout << step.first << '\n';
    return 0;
  }
  std::cout << weir::detail::measure(steps.at(arguments.at(0)), arguments.at(1) == "one",
                                     std::stoll(arguments.at(2)), arguments.at(3))
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
