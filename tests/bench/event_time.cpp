// Counts by the second behind some repartitions, from "timed" to "out". A value is a number, which
// gives the record's group and its time.

#include <charconv>

#include "weir/fluent.hpp"

namespace {

using namespace std::chrono_literals;
using namespace weir;

std::int64_t number_in(const std::string& text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Tells when stream time passes each second, which is when a window would close by that alone.
class EachSecond final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> out;

  void init(Context& context) override {
    context.schedule(1s, Clock::stream, [this, &context](const Tick& tick) {
      const auto second = std::chrono::floor<std::chrono::seconds>(tick.time);
      out.forward("stream time", std::to_string((context.wall_time() - second).count()));
    });
  }
  void process(const Record& /*record*/) override {}
};

/// Takes its records in order of time. It tells how long after its time each has reached it,
/// if it is live.
class InOrder final : public Processor<std::string, std::string> {
 public:
  static constexpr bool goes_by_watermark = true;

  Output<std::string, std::string> out;

  void init(Context& context) override { context_ = &context; }
  void process(const Record& record) override {
    if (record.time() < std::exchange(last_, record.time())) throw Error{"out of order"};
    const Duration delay = context_->wall_time() - record.time();
    if (delay < 1h) out.forward("delay", std::to_string(delay.count()));
  }

 private:
  Context* context_ = nullptr;
  Timestamp last_;
};

Topology build(std::int64_t repartitions, Duration size, Duration grace) {
  const auto time_of = [](const auto& record) {
    return Timestamp{Duration{number_in(record.value())}};
  };
  Topology topology;
  auto records = stream(topology, "timed", serde::string, serde::string, {.time = time_of});
  for (std::int64_t stage = 0; stage < repartitions; ++stage) {
    const auto group_of = [stage](const std::string&, const std::string& value) {
      return std::to_string(stage) + "/" + std::to_string(number_in(value) % 101);
    };
    records = records.select_key(group_of).repartition("stage-" + std::to_string(stage));
  }
  if (size == 0s) {
    records.process<InOrder>("in-order").to("out", serde::string, serde::string);
    return topology;
  }
  if (size == 1s)
    records.process<EachSecond>("each-second").to("out", serde::string, serde::string);
  records.group_by_key()
      .windowed_by(Tumbling{size, grace})
      .count("counts", {.emit = Emit::on_close})
      .to_stream()
      .map([](const Windowed<std::string>& key, const auto& /*count*/) {
        const auto delay = std::chrono::system_clock::now() - key.window.end;
        return std::pair{std::string{"window"}, std::to_string(delay / 1ms)};
      })
      .to("out", serde::string, serde::string);
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  std::int64_t repartitions = 1;
  Duration size = 1s;
  Duration grace{0};
  const auto duration = [](Duration& target) {
    return [&](const std::string& text) { target = parse_duration(text); };
  };
  const auto set_count = [&](const std::string& text) { repartitions = number_in(text); };
  return run_main(
      [&] { return build(repartitions, size, grace); }, argc, argv,
      {.options = {{"--repartitions", "N", "Ahead of the window (1)", set_count},
                   {"--size", "DURATION", "Of a window (1s), or 0s for none", duration(size)},
                   {"--grace", "DURATION", "(0s)", duration(grace)}}});
}
