// Under `skip` and `dead_letter`, the output equals that of a clean run less the poisoned rows.

#include <absl/strings/escaping.h>
#include <map>

#include <random>
#include <stdexcept>

#include "../api/support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

using Rows = Stream<std::string, std::string>;

struct Inputs {
  Topology& topology;
  Rows left;
  Rows right;
};

struct StepUnderTest {
  std::string name;
  std::function<Rows(const Inputs&)> wire;
  /// Its rows do not belong to the record in hand, so each can fail alone.
  bool releases_rows = false;
  /// It goes by the task's time, which a skipped record moves too.
  bool uses_stream_time = false;
};

std::string text_of(const std::string& text) { return text; }
std::string text_of(std::int64_t number) { return show(number); }
template <class T>
std::string text_of(const std::optional<T>& value) {
  return value ? text_of(*value) : "erased";
}

/// With the bytes of each row's own key, which its dead letter must have.
template <class Key, class Value>
Rows as_rows(const Table<Key, Value>& table, const Serde<Key>& keys) {
  return table.to_stream().map([keys](const Key& key, const std::optional<Value>& value) {
    return std::pair{keys.to_bytes(key).value(), text_of(value)};
  });
}
template <class Value>
Rows as_rows(const Table<std::string, Value>& table) {
  return as_rows(table, Serde{serde::string});
}

enum class Trigger { timer, stream_clock, wall_clock, commit, end };

/// Keeps each key's values, and forwards them all when its trigger fires.
class Collect final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> out;

  Collect(Trigger trigger, TextStore store, TimerStore<std::string> timers)
      : trigger_{trigger}, store_{store}, timers_{timers} {}

  void init(Context& context) override {
    timers_.on_timer([this](const std::string&, Timestamp) { release(); });
    if (trigger_ == Trigger::stream_clock) context.schedule(20ms, Clock::stream);
    if (trigger_ == Trigger::wall_clock) context.schedule(5ms, Clock::wall);
    if (trigger_ == Trigger::commit) context.before_commit([this] { release(); });
    if (trigger_ == Trigger::end) context.at_end([this] { release(); });
  }
  void process(const Record& record) override {
    store_.update(record.key(), [&](std::string& values) { values += record.value(); });
    if (trigger_ == Trigger::timer) timers_.set(record.key(), record.time() + 15ms);
  }
  void punctuate(const Tick& /*tick*/) override { release(); }

 private:
  void release() {
    for (const auto& [key, values] : store_.all()) {
      out.forward(key, values);
      store_.erase(key);
    }
  }

  Trigger trigger_;
  TextStore store_;
  TimerStore<std::string> timers_;
};

constexpr auto concatenate = [](std::string& total, const std::string& value) { total += value; };
constexpr auto first_letter = [](const std::string&, const std::string& value) {
  return value.substr(0, 1);
};
constexpr auto is_early = [](const std::string&, const std::string& value) { return value < "c"; };

std::string side(const std::string& value) { return value; }
std::string side(const std::string* value) { return value != nullptr ? *value : "-"; }
constexpr auto pair_up = [](const auto& left, const auto& right) {
  return side(left) + side(right);
};

void add_stateless(std::vector<StepUnderTest>& steps) {
  const auto twice = [](const std::string&, const std::string& value) {
    return Lines{value, value};
  };
  steps.push_back({"filter", [](const Inputs& in) { return in.left.filter(is_early); }});
  steps.push_back(
      {"branch", [](const Inputs& in) { return in.left.branch(is_early)[1].merge(in.right); }});
  steps.push_back({"select_key", [](const Inputs& in) {
                     return in.left.select_key(first_letter).repartition("moved");
                   }});
  steps.push_back(
      {"flat_map_values", [=](const Inputs& in) { return in.left.flat_map_values(twice); }});
  steps.push_back({"deduplicate", [](const Inputs& in) { return in.left.deduplicate("ids", 30ms); },
                   false, true});
}

void add_aggregations(std::vector<StepUnderTest>& steps) {
  for (const Emit emit : {Emit::each_update, Emit::at_commit, Emit::on_close}) {
    const auto add = [&](const std::string& name, std::function<Rows(const Inputs&)> wire) {
      steps.push_back({name + " " + show(static_cast<std::int64_t>(emit)), std::move(wire),
                       emit != Emit::each_update, emit == Emit::on_close});
    };
    const auto add_windows = [&](const std::string& name, auto windows,
                                 const Serde<Windowed<std::string>>& keys) {
      add(name, [=](const Inputs& in) {
        return as_rows(
            in.left.group_by_key().windowed_by(windows).reduce("totals", concatenate, {emit}),
            keys);
      });
    };
    add_windows("tumbling", Tumbling{20ms, 5ms}, serde::windowed(serde::string, 20ms));
    add_windows("hopping", Hopping{20ms, 10ms, 5ms}, serde::windowed(serde::string, 20ms));
    add_windows("sliding", Sliding{10ms, 5ms}, serde::windowed(serde::string, 10ms));
    add_windows("sessions", Sessions{8ms, 5ms}, serde::session_windowed(serde::string));
    if (emit == Emit::on_close) continue;
    add("count",
        [=](const Inputs& in) { return as_rows(in.left.group_by_key().count("totals", {emit})); });
    add("erase_if", [=](const Inputs& in) {
      return as_rows(in.left.group_by_key().aggregate(
          "totals", serde::string,
          {.initial = "",
           .add = [](std::string& total, const auto&, const auto& value) { total += value; },
           .erase_if = [](const std::string& total) { return total.size() > 8; }},
          {emit}));
    });
    add("regroup", [=](const Inputs& in) {
      return as_rows(in.left.to_table("rows").group_by(first_letter).count("totals", {emit}));
    });
  }
}

void add_tables_and_joins(std::vector<StepUnderTest>& steps) {
  const auto add = [&](std::string name, std::function<Rows(const Inputs&)> wire,
                       bool releases_rows = false) {
    // Those that keep rows back go by the watermark, which a poisoned record moves too.
    steps.push_back({std::move(name), std::move(wire), releases_rows, releases_rows});
  };
  add("table", [](const Inputs& in) {
    return as_rows(in.left.to_table("rows").filter(is_early).map_values(first_letter));
  });
  add(
      "throttle",
      [](const Inputs& in) { return as_rows(in.left.to_table("rows").throttle("held", 15ms)); },
      true);
  add("lookup", [](const Inputs& in) {
    return in.left.left_join("pairs", in.right.to_table("rows"), pair_up);
  });
  add("global", [](const Inputs& in) {
    return in.left.left_join(global_table(in.topology, "all", "all", serde::string, serde::string),
                             first_letter, pair_up);
  });
  add("tables", [](const Inputs& in) {
    return as_rows(in.left.to_table("rows").outer_join(in.right.to_table("others"), pair_up));
  });
  add("foreign key", [](const Inputs& in) {
    return as_rows(in.left.to_table("rows").join("pairs", in.right.to_table("others"), first_letter,
                                                 pair_up, serde::string));
  });
  const JoinWindow window{6ms, 6ms, 3ms};
  add(
      "inner", [=](const Inputs& in) { return in.left.join("pairs", in.right, window, pair_up); },
      true);
  add(
      "left",
      [=](const Inputs& in) { return in.left.left_join("pairs", in.right, window, pair_up); },
      true);
  add(
      "outer",
      [=](const Inputs& in) { return in.left.outer_join("pairs", in.right, window, pair_up); },
      true);
}

std::vector<StepUnderTest> all_steps() {
  std::vector<StepUnderTest> steps;
  add_stateless(steps);
  add_aggregations(steps);
  add_tables_and_joins(steps);
  using enum Trigger;
  for (const Trigger trigger : {timer, stream_clock, wall_clock, commit, end}) {
    const auto wire = [=](const Inputs& in) {
      return in.left.process<Collect>(
          "collect", trigger, text_store(in.topology),
          in.topology.timer_store("timers", serde::string, Clock::stream));
    };
    steps.push_back({"callback " + show(static_cast<std::int64_t>(trigger)), wire, true, true});
  }
  return steps;
}

/// Numbers the rows that pass, in a store. It refuses some only after storing and forwarding.
class Refuse final : public Processor<std::string, std::string> {
 public:
  using IsPoisoned = std::function<bool(const std::string& row)>;
  Output<std::string, std::string> out;

  Refuse(TextStore tally, IsPoisoned is_poisoned)
      : tally_{tally}, is_poisoned_{std::move(is_poisoned)} {}

  void process(const Record& row) override {
    tally_.update("passed", [](std::string& marks) { marks += '|'; });
    out.forward(row.key(), row.value());
    if (is_poisoned_(row.key() + "=" + row.value() + "@" + show(row.time())))
      throw std::runtime_error{"poison"};
  }

 private:
  TextStore tally_;
  IsPoisoned is_poisoned_;
};

struct Arrival {
  std::string topic;
  std::string key;
  std::string value;
  Timestamp time;
  bool is_poisoned;
};

std::vector<Arrival> arrivals(unsigned seed, bool may_poison_raise_time) {
  std::mt19937 random{seed};
  const auto below = [&](int limit) {
    return static_cast<int>(random() % static_cast<unsigned>(limit));
  };
  const auto letter = [&] { return std::string(1, static_cast<char>('a' + below(4))); };
  std::vector<Arrival> all;
  std::int64_t clock = 100;
  std::int64_t highest = 0;
  for (int number = 0; number < 60; ++number) {
    clock += below(8) == 0 ? below(40) : below(4);
    const std::int64_t time = clock - (below(4) == 0 ? below(12) : 0);
    const bool is_poisoned = below(6) == 0 && (may_poison_raise_time || time <= highest);
    if (!is_poisoned) highest = std::max(highest, time);
    all.push_back({below(3) == 0 ? "right" : "left", letter(), letter() + show(number), at(time),
                   is_poisoned});
  }
  return all;
}

struct Outcome {
  Lines rows;
  Lines letters;
  std::int64_t failures = 0;
};

Outcome run(const StepUnderTest& step, const std::string& policy, unsigned seed,
            const std::vector<Arrival>& input, const Refuse::IsPoisoned& is_poisoned_row) {
  Topology topology;
  const Inputs in{topology, stream(topology, "left", serde::string, serde::string),
                  stream(topology, "right", serde::string, serde::string)};
  const auto tally = text_store(topology, "tally");
  text_sink(
      topology,
      topology.processor<Refuse>("refuse", step.wire(in).flow(), tally, is_poisoned_row).output());
  // Wired last, so that a poisoned record fails once the step has done all its work for it.
  in.left.merge(in.right).for_each([](const std::string&, const std::string& value) {
    if (value.ends_with('!')) throw std::runtime_error{"poison"};
  });

  TestOptions options = under_policy(policy, seed % 3 == 0);
  options.settings.set("log.level", "error");
  TestDriver driver{topology, options};
  std::map<std::string, int> arrived;
  for (const auto& [topic, key, value, time, is_poisoned] : input) {
    if (!key.empty()) text_topic(driver, topic).write(key, is_poisoned ? value + "!" : value, time);
    driver.advance(1ms);
    if (++arrived[topic] % 7 == 0) driver.commit();
  }
  driver.finish();

  Outcome outcome{timed(text_topic(driver, "out")), {}, driver.dropped("processing error")};
  CHECK(driver.store(tally).get("passed").value_or("").size() == outcome.rows.size());
  if (policy != "dead_letter") return outcome;
  for (const auto& letter : raw_topic(driver, "dead").read())
    outcome.letters.push_back(show(letter.key));
  return outcome;
}

constexpr unsigned seeds = 12;
constexpr auto no_row = [](const std::string&) { return false; };

/// A windowed key has zero bytes, at which a failure's report would end.
Lines readable(Lines rows) {
  for (std::string& row : rows) row = absl::CEscape(row);
  return rows;
}

void check_outcome(const std::string& policy, const Outcome& poisoned, const Lines& rows,
                   const Lines& keys) {
  CHECK(readable(poisoned.rows) == readable(rows));
  CHECK(poisoned.failures == std::ssize(keys));
  CHECK(poisoned.letters == (policy == "dead_letter" ? keys : Lines{}));
}

TEST_SUITE_BEGIN("poisoned rows");

TEST_CASE("a poisoned row that a step or a callback releases costs that row alone") {
  for (const StepUnderTest& step : all_steps()) {
    if (!step.releases_rows) continue;
    CAPTURE(step.name);
    std::size_t poisoned_rows = 0;
    for (unsigned seed = 0; seed < seeds; ++seed) {
      CAPTURE(seed);
      std::vector<Arrival> input = arrivals(seed, false);
      for (Arrival& each : input) each.is_poisoned = false;
      const auto is_poisoned = [seed](const std::string& row) {
        return partition_of(row + show(seed), 4) == 0;
      };
      Lines rows;
      Lines keys;
      for (const std::string& row : run(step, "fail", seed, input, no_row).rows) {
        is_poisoned(row) ? keys.push_back(row.substr(0, row.rfind('='))) : rows.push_back(row);
      }
      poisoned_rows += keys.size();
      for (const std::string policy : {"skip", "dead_letter"}) {
        check_outcome(policy, run(step, policy, seed, input, is_poisoned), rows, keys);
      }
    }
    CHECK(poisoned_rows > 5);
  }
}

TEST_CASE("a poisoned record leaves every step as if it had never come") {
  for (const StepUnderTest& step : all_steps()) {
    CAPTURE(step.name);
    for (unsigned seed = 0; seed < seeds; ++seed) {
      CAPTURE(seed);
      const std::vector<Arrival> input = arrivals(seed, !step.uses_stream_time);
      std::vector<Arrival> clean = input;
      Lines keys;
      for (Arrival& each : clean) {
        if (each.is_poisoned) keys.push_back(std::exchange(each.key, ""));
      }
      const Lines rows = run(step, "fail", seed, clean, no_row).rows;
      CHECK_FALSE(rows.empty());
      for (const std::string policy : {"skip", "dead_letter"}) {
        check_outcome(policy, run(step, policy, seed, input, no_row), rows, keys);
      }
    }
  }
}

TEST_CASE("a regrouped table's total is that of the rows that its function takes") {
  const auto add = [](std::int64_t& total, const std::string&, const std::string& value) {
    if (value.ends_with('!')) throw std::runtime_error{"poison"};
    total += std::stoll(value);
  };
  const auto subtract = [](std::int64_t& total, const std::string&, const std::string& value) {
    total -= std::stoll(value);
  };
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Topology topology;
    const auto totals =
        table(topology, "rows", "in", serde::string, serde::string)
            .group_by(
                [](const std::string&, const std::string& value) { return value.substr(0, 1); })
            .aggregate("totals", serde::int64, {.initial = 0, .add = add, .subtract = subtract});
    totals.to_stream().for_each([](const std::string&, const std::optional<std::int64_t>& total) {
      if (total.value_or(0) % 7 == 3) throw std::runtime_error{"poison downstream"};
    });
    TestOptions options = under_policy(seed % 2 == 0 ? "skip" : "dead_letter");
    options.settings.set("log.level", "error");
    TestDriver driver{topology, options};
    std::mt19937 random{seed};
    std::map<std::string, Bytes> rows;
    for (int record = 0; record < 80; ++record) {
      const std::string key = std::to_string(random() % 6);
      const std::string value =
          std::to_string(10 + (random() % 30)) + (random() % 4 == 0 ? "!" : "");
      raw_topic(driver, "in").write(key, rows[key] = random() % 6 == 0 ? Bytes{} : value);
      if (record % 30 == 29) driver.restart();
    }
    std::map<std::string, std::int64_t> expected;
    for (const auto& [key, value] : rows) {
      if (value && !value->ends_with('!')) expected[value->substr(0, 1)] += std::stoll(*value);
    }
    for (const std::string group : {"1", "2", "3"}) {
      CHECK(driver.store(totals.store()).get(group).value_or(0) == expected[group]);
    }
  }
}

TEST_CASE("a regrouped table stays right when a held change of a row is left out") {
  for (const bool is_throttled : {false, true}) {
    CAPTURE(is_throttled);
    Topology topology;
    const auto groups = stream(topology, "in", serde::string, serde::string).group_by_key();
    const auto counts = is_throttled ? groups.count("counts").throttle("held", 0ms)
                                     : groups.count("counts", {Emit::at_commit});
    counts
        .group_by([](const std::string&, std::int64_t count) {
          if (count == 2) throw std::runtime_error{"poison"};
          return show(count);
        })
        .count("sizes")
        .to("out", serde::string, serde::int64);
    TestDriver driver{topology, under_policy("skip")};
    for (int record = 0; record < 3; ++record) text_topic(driver, "in").write("k", "v");
    CHECK(pairs(driver.topic("out", serde::string, serde::int64)) == Lines{"1=1", "1=0", "3=1"});
    CHECK(driver.dropped("processing error") == 1);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
