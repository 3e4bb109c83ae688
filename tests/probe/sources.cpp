// Topologies for the tests of sources, global stores and calls. They read and write text.

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "weir/fluent.hpp"
#include "weir/http.hpp"

namespace {

using namespace weir;
using namespace std::chrono_literals;
using Text = std::string;
using Texts = Stream<Text, Text>;
constexpr auto text = serde::string;

template <class Key>
void write_counts(const Table<Key, std::int64_t>& counts, const auto& name_of) {
  counts.to_stream()
      .map([name_of](const Key& key, const auto& count) {
        return std::pair{name_of(key), std::to_string(count.value())};
      })
      .to("out", text, text);
}

Text name_window(const Windowed<Text>& key) {
  return key.key + " " + std::to_string(key.window.start.time_since_epoch().count());
}

void count_in_windows(const Texts& records) {
  write_counts(records.group_by([](const Text&, const Text& value) { return value; })
                   .windowed_by(Tumbling{1s, 100ms})
                   .count("windows", {.emit = Emit::on_close}),
               name_window);
}

/// Answers on another thread, and the later the more letters the key has.
Texts ask_slowly(const Texts& records, const CallOptions& options) {
  return records.call<Text>(
      "ask",
      [](const Text& key, const Text& value, const Reply<Text>& reply) {
        std::thread{[pause = std::ssize(key) * 1ms, value, reply] {
          std::this_thread::sleep_for(pause);
          reply.complete(value);
        }}.detach();
      },
      options);
}

void count_each_second(const Grouped<Text, Text, Unit>& grouped, bool has_subtotals) {
  const auto write = [](const auto& windows) {
    write_counts(windows.count("counts", {.emit = Emit::on_close}), name_window);
  };
  const auto windows = grouped.windowed_by(Tumbling{1s, 0s});
  has_subtotals ? write(windows.pre_aggregated()) : write(windows);
}

class CountValues final : public Processor<Text, Text> {
 public:
  explicit CountValues(KeyValueStore<Text, std::int64_t> counts) : counts_{counts} {}
  void process(const Record& record) override {
    counts_.update(record.value(), [](std::int64_t& count) { ++count; });
  }

 private:
  KeyValueStore<Text, std::int64_t> counts_;
};

/// Tells of each key that has had no "reply" within 10 s of its first record.
class Deadline final : public Processor<Text, Text> {
 public:
  Output<Text, Text> out;

  explicit Deadline(TimerStore<Text, Text> timers) : timers_{timers} {}

  void init(Context& /*context*/) override {
    timers_.on_timer(
        [this](const Text& key, Timestamp, const Text& order) { out.forward(key, order); });
  }
  void process(const Record& record) override {
    if (record.value() == "bad") {
      timers_.set(record.key(), record.time() + 1h, "");
      throw Error{"a bad order"};
    }
    if (record.value() != "reply")
      return timers_.set(record.key(), record.time() + 10s, record.value());
    for (const Timestamp due : timers_.pending(record.key())) timers_.cancel(record.key(), due);
  }

 private:
  TimerStore<Text, Text> timers_;
};

/// Refuses every record, in a topology that shows no sign of that.
struct Impatient final : Processor<Text, Text> {
  void init(Context& given) override { context = &given; }
  void process(const Record& /*record*/) override { context->drop_late(1s); }

  Context* context = nullptr;
};

Topology build(const Text& name) {
  Topology topology;
  const auto in = [&](const Text& topic = "in", const SourceOptions<Text, Text>& options = {}) {
    return stream(topology, topic, text, text, options);
  };
  const auto matches = [&] { return stream(topology, TopicPattern{"in-.*"}, text, text); };
  const auto kept = serde::with_headers(text);
  const std::map<Text, std::function<void()>> topologies{
      {"copy-matches", [&] { matches().to("out", text, text); }},
      {"count-matches",
       [&] { write_counts(matches().group_by_key().count("counts"), std::identity{}); }},
      {"window-matches", [&] { count_in_windows(matches()); }},
      {"resets",
       [&] {
         in("default")
             .merge(in("earliest", {.reset = OffsetReset::earliest}))
             .merge(in("latest", {.reset = OffsetReset::latest}))
             .merge(in("hour", {.reset = 1h}))
             .to("out", text, text);
         table(topology, "rows", "table", text, text).to("out", text, text);
       }},
      {"no-reset", [&] { in("in", {.reset = OffsetReset::none}).to("out", text, text); }},
      {"globals",
       [&] {
         topology.global_store("rows", "rows", text, text, {.queryable = true});
         topology.global_store<CountValues>("counts", "in", text, text, text, serde::int64,
                                            {.queryable = true});
       }},
      {"headers",
       [&] {
         in().join("asked", table(topology, "rows", "rows", text, kept),
                   [](const Text&, const WithHeaders<Text>& row) { return row; })
             .to("out", text, kept);
       }},
      {"no-headers",
       [&] {
         in().join("asked", table(topology, "rows", "rows", text, text),
                   [](const Text&, const Text& row) { return row; })
             .to("out", text, text);
       }},
      {"calls", [&] { ask_slowly(in(), {.max_bytes = 20'000}).to("out", text, text); }},
      {"key-windows-after-calls",
       [&] { count_each_second(ask_slowly(in(), {}).group_by_key(), false); }},
      {"key-windows", [&] { count_each_second(in().group_by_key(), false); }},
      {"windows", [&] { count_in_windows(in()); }},
      {"deadlines",
       [&] {
         in().process<Deadline>("deadline",
                                topology.timer_store("timers", text, text, Clock::watermark))
             .to("out", text, text);
       }},
      {"impatient", [&] { in().process<Impatient>("impatient"); }},
      {"subtotals", [&] { count_each_second(in().group_by_key(), true); }},
      {"windows-after-calls", [&] { count_in_windows(ask_slowly(in(), {})); }}};
  topologies.at(name)();
  return topology;
}

/// Pauses the application while the file "pause" is there, and says so.
std::shared_ptr<void> obey_pause_file(Application& application) {
  return std::make_shared<std::jthread>(
      [&application, http = serve_http(application)](const std::stop_token& stop) {
        for (bool is_paused = false; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) {
          if (std::filesystem::exists("pause") == is_paused) continue;
          is_paused = !is_paused;
          is_paused ? application.pause() : application.resume();
          static_cast<void>(std::fputs(is_paused ? "paused\n" : "resumed\n", stderr));
        }
      });
}

/// The file has a token, and the second at which it expires.
LoginToken token_in(const Text& path) {
  Text value;
  std::int64_t expires = 0;
  if (!(std::ifstream{path} >> value >> expires)) throw Error{"no token"};
  return {.value = value, .expires = Timestamp{std::chrono::seconds{expires}}};
}

}  // namespace

int main(int argc, char** argv) {
  Text name;
  Program program{.service = obey_pause_file};
  const auto use_token = [&](const Text& path) {
    program.handlers.on_token_needed = std::bind_front(token_in, path);
  };
  program.options = {{"--topology", "NAME", "", [&](const Text& given) { name = given; }},
                     {"--token", "FILE", "", use_token}};
  return run_main([&] { return build(name); }, argc, argv, program);
}
