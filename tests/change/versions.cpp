// Versions of one application, for the tests of rollouts, --check and --reshard. They read the
// topics "in" and "other", of text and numbers, and write "STEP KEY" and a number as text to "out".

#include <csignal>
#include <iostream>
#include <map>
#include <thread>

#include "weir/fluent.hpp"
#include "weir/http.hpp"
#include "weir/weir.hpp"

namespace {

using namespace weir;
using namespace std::chrono_literals;
using Number = std::int64_t;
using Text = std::string;
using Numbers = Stream<Text, Number>;

Numbers read(Topology& topology, const Text& topic) {
  return stream(topology, topic, serde::string, serde::int64);
}

Text show(const Text& key) { return key; }
Text show(const Windowed<Text>& key) {
  return key.key + "@" + std::to_string(key.window.start.time_since_epoch().count());
}
Text show(Number number) { return std::to_string(number); }
Text show(const std::optional<Number>& number) { return number ? show(*number) : "null"; }

template <class Key, class Value>
void write(const Text& step, const Stream<Key, Value>& results) {
  results
      .map([step](const Key& key, const Value& value) {
        return std::pair{step + " " + show(key), show(value)};
      })
      .to("out", serde::string, serde::string);
}

void count(const Text& name, const Numbers& numbers) {
  write(name, numbers.group_by_key().count(name).to_stream());
}

void count_minutes(const Numbers& numbers, Duration grace) {
  write("counts",
        numbers.group_by_key().windowed_by(Tumbling{1min, grace}).count("counts").to_stream());
}

Text residue(const Text& /*key*/, Number value) { return "k" + show(value % 3); }

/// Counts in a store of any type and key.
template <class Value>
class Tally final : public Processor<Text, Number> {
 public:
  Output<Text, Number> out;

  Tally(KeyValueStore<Text, Value> store, Text prefix)
      : store_{store}, prefix_{std::move(prefix)} {}

  void process(const Record& record) override {
    store_.update(prefix_ + record.key(), [&](Value& total) {
      out.forward(record.key(), static_cast<Number>(total += 1));
    });
  }

 private:
  KeyValueStore<Text, Value> store_;
  Text prefix_;
};

template <class S>
void tally(Topology& topology, const Numbers& input, const S& serde, const Text& prefix = "",
           StoreOptions options = {}) {
  const auto store = topology.key_value_store("counts", serde::string, serde, std::move(options));
  write("counts", input.process_values<Tally<typename S::Value>>("tally", store, prefix));
}

/// Reads earlier keys and writes them otherwise, as a serde does whose schema has a new id.
struct VersionedKeys {
  using Value = Text;
  static void encode(const Text& key, std::string& out) { out += "2:" + key; }
  static void decode(std::string_view bytes, Text& key) {
    key = bytes.substr(bytes.starts_with("2:") ? 2 : 0);
  }
};

/// Forwards each record's value again, 300 ms of event time later.
template <bool TakesAnyOrder>
class Echo final : public Processor<Text, Number> {
 public:
  static constexpr bool takes_any_order = TakesAnyOrder;

  Output<Text, Number> out;

  explicit Echo(TimerStore<Text> timers) : timers_{timers} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const Text& key, Timestamp time) {
      out.forward(key, time.time_since_epoch().count());
    });
  }
  void process(const Record& record) override { timers_.set(record.key(), record.time() + 300ms); }

 private:
  TimerStore<Text> timers_;
};

/// Forwards the highest value that its task has seen.
class Highest final : public Processor<Text, Number> {
 public:
  Output<Text, Number> out;

  explicit Highest(bool declares_merge) : declares_merge_{declares_merge} {}

  void init(Context& context) override {
    highest_ = &context.saved("highest");
    if (declares_merge_) context.merge_saved("highest", std::ranges::max);
  }
  void process(const Record& record) override {
    out.forward(record.key(), *highest_ = std::max(*highest_, record.value()));
  }

 private:
  bool declares_merge_;
  Number* highest_ = nullptr;
};

Number mix(Number left, const Number* right) {
  return (left * 100'000) + (right != nullptr ? *right : 0);
}

void join_by_value(const Table<Text, Number>& last, const Table<Text, Number>& rows) {
  const auto row_named = [](const Text&, Number value) { return "k" + show(value % 11); };
  write("foreign", last.left_join("foreign", rows, row_named, mix, serde::int64).to_stream());
}

template <bool TakesAnyOrder>
void every_kind_of_state(Topology& topology, const Numbers& in) {
  const Numbers other = read(topology, "other");
  count("counts", in);
  const auto by_key = in.group_by_key();
  write("windows", by_key.windowed_by(Tumbling{200ms, 50ms})
                       .count("windows", {.emit = Emit::on_close})
                       .to_stream());
  write("sessions", by_key.windowed_by(Sessions{40ms, 50ms})
                        .count("sessions", {.emit = Emit::on_close})
                        .to_stream());
  write("throttled", by_key.windowed_by(Tumbling{200ms, 50ms})
                         .count("updates")
                         .throttle("throttled", 500ms)
                         .to_stream());
  write("pairs", in.left_join("pairs", other, JoinWindow{30ms, 30ms, 50ms}, mix));
  write("as-of", in.left_join("as-of", other.to_versioned_table("versions", 1000ms), 50ms, mix));
  write("ordered", in.in_time_order("ordered", 100ms));
  write("first", in.deduplicate("first", 1h));
  write("echo", in.process_values<Echo<TakesAnyOrder>>(
                    "echo", topology.timer_store("timers", serde::string, Clock::watermark)));
  const auto last = in.to_table("last");
  const auto rows = other.to_table("rows");
  write("last", last.to_stream());
  write("joined", last.left_join(rows, mix).to_stream());
  join_by_value(last, rows);
  write("regrouped", last.group_by(residue).count("regrouped").to_stream());
  write("residues", in.group_by(residue)
                        .windowed_by(Tumbling{200ms, 50ms})
                        .count("residues", {.emit = Emit::on_close})
                        .to_stream());
}

Topology build(const Text& version, Number records_to_live) {
  Topology topology;
  const auto left = std::make_shared<Number>(records_to_live);
  const Numbers in = read(topology, "in").filter([left](const Text&, Number) {
    if (*left == 0) static_cast<void>(std::raise(SIGKILL));
    if (*left > 0) --*left;
    return true;
  });
  const auto joined_or_not = [&](bool is_joined) {
    const auto left_counts = in.group_by_key().count("counts");
    const auto right_counts = read(topology, "other").group_by_key().count("others");
    write("counts", left_counts.to_stream());
    write("others", right_counts.to_stream());
    if (is_joined) write("both", left_counts.left_join(right_counts, mix).to_stream());
  };
  const auto as_real = [](Number count) { return static_cast<double>(count); };
  const auto without_prefix = [](std::string_view key) { return Text{key.substr(1)}; };
  const auto slowly = [](const Text&, Number value) {
    std::this_thread::sleep_for(2ms);
    return value;
  };
  const std::map<Text, std::function<void()>> versions{
      {"first", [&] { count("counts", in.repartition("keys")); }},
      // The count of the first has another number, and another store beside it.
      {"second",
       [&] {
         write("residues", in.group_by(residue).count("residues").to_stream());
         const Numbers keyed = in.repartition("keys");
         count("counts", keyed);
         count("recent", keyed);
       }},
      {"direct", [&] { count("counts", in); }},
      {"renamed", [&] { count("totals", in); }},
      {"real",
       [&] { tally(topology, in, serde::upgraded(2, serde::float64, serde::int64, as_real)); }},
      {"narrow", [&] { tally(topology, in, serde::int32); }},
      {"rekeyed",
       [&] {
         const auto store = topology.key_value_store("counts", VersionedKeys{}, serde::int64);
         write("counts", in.process_values<Tally<Number>>("tally", store, ""));
       }},
      {"prefixed", [&] { tally(topology, in, serde::int64, "#"); }},
      {"declared",
       [&] { tally(topology, in, serde::int64, "#", {.partition_key = without_prefix}); }},
      {"in-memory",
       [&] {
         tally(topology, in, serde::int64, "", {.in_memory = true});
         count("others", in);
       }},
      {"unlogged", [&] { tally(topology, in, serde::int64, "", {.logged = false}); }},
      {"highest", [&] { write("highest", in.process_values<Highest>("highest", false)); }},
      {"merged", [&] { write("highest", in.process_values<Highest>("highest", true)); }},
      {"detour", [&] { write("copy", in.repartition("detour").map_values(slowly)); }},
      {"ordered", [&] { write("ordered", in.repartition("keys").in_time_order("ordered", 1ms)); }},
      {"copy", [&] { write("copy", in); }},
      {"foreign",
       [&] { join_by_value(in.to_table("last"), read(topology, "other").to_table("rows")); }},
      {"minutes", [&] { count_minutes(in, 10s); }},
      {"patient-minutes", [&] { count_minutes(in, 10min); }},
      {"as-of",
       [&] {
         const auto rows = read(topology, "other").to_versioned_table("versions", 1h);
         write("as-of", in.left_join("as-of", rows, mix));
       }},
      {"apart", [&] { joined_or_not(false); }},
      {"joined", [&] { joined_or_not(true); }},
      {"everything", [&] { every_kind_of_state<true>(topology, in); }},
      {"everything-in-order", [&] { every_kind_of_state<false>(topology, in); }}};
  versions.at(version)();
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  Text version;
  Text last_words;
  Number records_to_live = -1;
  Program program{.options = {{"--version", "NAME", "Which topology",
                               [&](const Text& name) { version = name; }},
                              {"--die-at", "TEXT", "kill -9 on logging this",
                               [&](const Text& text) { last_words = text; }},
                              {"--die-after", "N", "kill -9 after N records",
                               [&](const Text& count) { records_to_live = std::stoll(count); }}}};
  program.service = serve_http;
  program.handlers.on_log = [&](LogLevel /*level*/, std::string_view line) {
    std::cerr << Text{line} + "\n";
    if (!last_words.empty() && line.find(last_words) != std::string_view::npos)
      static_cast<void>(std::raise(SIGKILL));
  };
  return run_main([&] { return build(version, records_to_live); }, argc, argv, program);
}
