// A processor with timers on the watermark gets records and timers as one sorted pass would give
// them.

#include <random>
#include <set>

#include "support.hpp"

namespace weir::defaults_test {
namespace {

constexpr Duration patience = 100ms;

struct Event {
  Timestamp time;
  std::string key;
  std::string value;
  auto operator<=>(const Event&) const = default;
};
using Events = std::vector<Event>;

/// Joins a key's values until that key has been silent for a while. It compares no times.
template <int Disorder>
class Runs final : public Processor<std::string, std::string> {
 public:
  static constexpr Duration max_disorder{Disorder};

  Output<std::string, std::string> out;

  Runs(TextStore runs, TimerStore<std::string> timers) : runs_{runs}, timers_{timers} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const std::string& key, Timestamp) {
      out.forward(key, "(" + runs_.get(key).value_or("") + ")");
      runs_.erase(key);
    });
  }
  void process(const Record& record) override {
    runs_.update(record.key(), [&](std::string& run) { run += record.value(); });
    timers_.reset(record.key(), record.time() + patience);
  }

 private:
  TextStore runs_;
  TimerStore<std::string> timers_;
};

Events runs_of(Events events) {
  std::ranges::sort(events);
  std::map<std::string, Events> by_key;
  for (const auto& [time, key, value] : events) {
    Events& runs = by_key[key];
    if (runs.empty() || runs.back().time <= time) runs.push_back({time, key, "()"});
    runs.back().value.insert(runs.back().value.size() - 1, value);
    runs.back().time = time + patience;
  }
  Events all;
  for (const auto& [key, runs] : by_key) all.insert(all.end(), runs.begin(), runs.end());
  std::ranges::sort(all);
  return all;
}

template <int Disorder = 0>
Words in_runs(Topology& topology, const Words& in, const std::string& name) {
  return in.process_values<Runs<Disorder>>(
      name, text_store(topology, name),
      topology.timer_store(name + "-timers", serde::string, Clock::watermark));
}

Events events_in(TestDriver& driver) {
  Events events;
  for (auto& record : text_topic(driver, "out").read())
    events.push_back({record.time.value_or(no_time), record.key, record.value});
  std::ranges::sort(events);
  return events;
}

Lines lines_of(const Events& events) {
  Lines lines;
  for (const auto& [time, key, value] : events)
    lines.emplace_back(key).append("=").append(value).append("@" + show((time - noon).count()));
  return lines;
}

/// Makes one key of several, from any partitions.
std::string coarser(const std::string& key, const std::string& /*value*/) {
  return key.substr(0, 1);
}

/// A random chain of such processors, with what one sorted pass makes of its input.
class Chain {
 public:
  explicit Chain(std::uint32_t seed) : chance_{seed} {
    const bool has_two_inputs = one_in(2);
    const bool is_disordered = one_in(2);
    make_input(has_two_inputs, is_disordered);
    Words flow = words(topology);
    if (has_two_inputs) flow = flow.merge(words(topology, "other"));
    if (one_in(2)) flow = regrouped(flow, "first");
    const bool is_sorted = is_disordered && one_in(2);
    if (is_sorted) flow = flow.in_time_order("sorted", 50ms);
    flow = is_disordered && !is_sorted ? in_runs<50>(topology, flow, "runs")
                                       : in_runs(topology, flow, "runs");
    expected = runs_of(expected);
    for (const std::string name : {"second", "third"}) {
      if (one_in(2)) break;
      if (one_in(2)) flow = regrouped(flow, name);
      flow = in_runs(topology, flow, name + "-runs");
      expected = runs_of(expected);
    }
    flow.to("out", serde::string, serde::string);
  }

  bool one_in(std::uint32_t count) { return chance_() % count == 0; }

  Topology topology;
  std::vector<std::pair<std::string, Event>> input;
  Events expected;

 private:
  void make_input(bool has_two_inputs, bool is_disordered) {
    Timestamp time = noon;
    for (int count = 0; count < 80; ++count) {
      // No two have one time, since the order of those is not fixed across partitions.
      time += Duration{1 + (chance_() % (one_in(10) ? 300 : 30))};
      const std::string key{static_cast<char>('a' + (chance_() % 2)),
                            static_cast<char>('0' + (chance_() % 3))};
      expected.push_back({time, key, std::to_string(count) + " "});
      input.emplace_back(has_two_inputs && one_in(2) ? "other" : "in", expected.back());
    }
    for (std::size_t at = 0; is_disordered && at + 1 < input.size(); at += 2) {
      if (input[at + 1].second.time - input[at].second.time <= 50ms)
        std::swap(input[at], input[at + 1]);
    }
  }

  Words regrouped(const Words& flow, const std::string& name) {
    for (Event& event : expected) event.key = coarser(event.key, "");
    return flow.select_key(coarser).repartition(name);
  }

  std::mt19937 chance_;
};

TEST_CASE("chains of order-sensitive processors give one sorted pass, live and in a replay") {
  for (std::uint32_t seed = 1; seed <= 150; ++seed) {
    for (const bool is_replay : {false, true}) {
      CAPTURE(seed);
      CAPTURE(is_replay);
      Chain chain{seed};
      TestDriver driver{chain.topology,
                        {.partitions = chain.one_in(3) ? 1 : 3,
                         .commit_each_record = chain.one_in(2),
                         .replay_seed = is_replay ? std::optional{seed} : std::nullopt}};
      for (const auto& [topic, event] : chain.input) {
        text_topic(driver, topic).write(event.key, event.value, event.time);
        if (chain.one_in(40)) driver.restart();
      }
      driver.finish();
      REQUIRE(lines_of(events_in(driver)) == lines_of(chain.expected));
    }
  }
}

TEST_CASE("one input that is in order needs no store, and no record of it waits") {
  Topology topology;
  in_runs(topology, words(topology), "runs").to("out", serde::string, serde::string);
  Rig rig{topology};
  rig.in.write("k", "a", at(0));
  CHECK(pairs(text_topic(rig.driver, "test-runs-changelog")) == Lines{"k=a"});
  CHECK_THROWS_AS(raw_topic(rig.driver, "test-runs-timers-held-changelog").read(), UsageError);
}

TEST_CASE("a record waits for the stated disorder, and one that is further behind does not") {
  Topology topology;
  in_runs<50>(topology, words(topology), "runs").to("out", serde::string, serde::string);
  Rig rig{topology};
  auto runs = raw_topic(rig.driver, "test-runs-changelog");
  rig.in.write("k", "a", at(1000));
  rig.in.write("k", "b", at(1049));
  CHECK(pairs(runs) == Lines{});
  rig.in.write("late", "c", at(800));
  CHECK(pairs(rig.out) == Lines{"late=(c)"});
  rig.in.write("k", "d", at(1050));
  CHECK(pairs(runs).back() == "k=a");
}

TEST_CASE("a timer that always sets another ends with the input") {
  using Ticking = Step<TimerStore<std::string>>;
  const Ticking::Script script{
      .init =
          [](Ticking& step) {
            step.store().on_timer([&step](const std::string& key, Timestamp time) {
              step.out.forward(key, step.context().has_input_ended() ? "end" : "tick");
              step.store().set(key, time + 10ms);
            });
          },
      .process =
          [](Ticking& step, const Text& record) {
            step.store().reset(record.key(), record.time() + 10ms);
          }};
  StoreRig<TimerStore<std::string>> rig{
      [](Topology& topology) { return topology.timer_store("t", serde::string, Clock::watermark); },
      script};
  rig.in().write("a", "", at(0));
  rig.in().write("b", "", at(15));
  rig.driver().finish();
  CHECK(timed(rig.out()) == Lines{"a=tick@10", "a=end@20", "b=end@25"});
}

TEST_CASE("a left or outer join waits for its grace before a record stands alone") {
  Topology topology;
  words(topology)
      .left_join("paid", words(topology, "payments"), JoinWindow{5s, 5s, 1min}, with_row)
      .to("out", serde::string, serde::string);
  Rig rig{topology};
  rig.in.write("other", "order", noon + 20s);
  rig.in.write("k", "order", noon);
  text_topic(rig.driver, "payments").write("k", "payment", noon + 1s);
  rig.driver.finish();
  CHECK(pairs(rig.out) == Lines{"k=order+payment", "other=order+none"});
}

}  // namespace
}  // namespace weir::defaults_test
