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

TEST_CASE("a quiet partition's timers and windows follow the others") {
  for (const bool has_timers : {false, true}) {
    Topology topology;
    const Words in = words(topology);
    const auto join = [](const std::string& all, const std::string& more) { return all + more; };
    const auto name = [](const Windowed<std::string>& window, const auto& all) {
      return std::pair{window.key, "(" + all.value_or("") + ")"};
    };
    (has_timers ? in_runs(topology, in, "runs")
                : in.group_by_key()
                      .windowed_by(Tumbling{patience, 0s})
                      .reduce("runs", join, {.emit = Emit::on_close})
                      .to_stream()
                      .map(name))
        .to("out", serde::string, serde::string);
    Rig rig{topology, {.partitions = 2, .settings = {{"idle.after.ms", "5000"}}}};
    rig.in.write({"quiet", "a", at(0), {}, 0});
    rig.in.write({"busy", "b", at(1000), {}, 1});
    rig.driver.advance(4999ms);
    CHECK(pairs(rig.out) == Lines{});
    rig.driver.advance(1ms);
    CHECK(pairs(rig.out) == Lines{"quiet=(a)"});
  }
}

TEST_CASE("replies that overtake each other reach a processor in the order of their records") {
  std::vector<std::pair<std::string, Reply<std::string>>> calls;
  Topology topology;
  const auto ask = [&](const std::string&, const std::string& value,
                       const Reply<std::string>& reply) { calls.emplace_back(value, reply); };
  const Words replies = words(topology).call<std::string>("ask", ask);
  in_runs(topology, replies.select_key(coarser).mark_as_partitioned(), "runs")
      .to("out", serde::string, serde::string);
  Rig rig{topology};
  for (const std::int64_t time : {0, 50, 300, 350})
    rig.in.write("k" + show(time), show(time) + " ", at(time));
  REQUIRE(calls.size() == 4);
  for (; !calls.empty(); calls.pop_back()) {
    calls.back().second.complete(calls.back().first);
    rig.driver.commit();
  }
  rig.driver.finish();
  CHECK(pairs(rig.out) == Lines{"k=(0 50 )", "k=(300 350 )"});
}

TEST_CASE("the timers of two processors reach a third in one order") {
  Topology topology;
  const auto of = [&](const std::string& wanted) {
    return [=](const std::string& key, const std::string&) { return key.starts_with(wanted); };
  };
  const Words in = words(topology);
  in_runs(topology, in.filter(of("a")), "a")
      .merge(in_runs(topology, in.filter(of("b")), "b"))
      .to("out", serde::string, serde::string);
  Rig rig{topology};
  for (std::int64_t time = 0; const std::string key : {"a1", "b1", "a2", "b2"})
    rig.in.write(key, "", at(time += 10));
  rig.in.write("other", "", at(1000));
  CHECK(pairs(rig.out) == Lines{"a1=()", "b1=()", "a2=()", "b2=()"});
}

TEST_CASE("an order that cannot be had is refused at the start") {
  const auto refusal = [](const std::function<void(Topology&)>& wire) {
    return error_of<Error>([&] { const TestDriver driver{built(wire)}; });
  };
  CHECK(refusal([](Topology& topology) {
          const auto alone = words(topology).left_join("paid", words(topology, "payments"),
                                                       JoinWindow{1s, 1s, 0s}, with_row);
          topology.processor<Runs<0>>("runs", alone.flow(), text_store(topology, "runs"),
                                      topology.timer_store("t", serde::string, Clock::watermark));
        }) == Mentions{"'runs'", "'paid'", "in_time_order"});
  CHECK(refusal([](Topology& topology) {
          const Words in = words(topology).merge(words(topology, "other"));
          static_cast<void>(in_runs(topology, in.merge(in.repartition("again")), "runs"));
        }) == Mentions{"'runs'", "in_time_order"});
  CHECK(refusal([](Topology& topology) {
          const auto init = [](Plain& step) { step.context().schedule(1s, Clock::watermark); };
          words(topology).repartition("moved").process<Plain>("ticks", Plain::Script{init});
        }) == Mentions{"'ticks'", "goes_by_watermark"});
}

TEST_CASE("windows after a foreign-key join lose no row whose right side was placed elsewhere") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    Topology topology;
    const auto names = [](const std::string&, const std::string& customer) { return customer; };
    const auto right = [](const std::string&, const std::string& row) { return row; };
    const Words joined =
        table(topology, "orders", "orders", serde::string, serde::string)
            .join("joined", table(topology, "rows", "in", serde::string, serde::string), names,
                  right, serde::string)
            .to_stream()
            .map([](const auto&, const auto&) {
              return std::pair<std::string, std::string>{"all", ""};
            });
    count_in(joined, "counts", Tumbling{1h, 0s})
        .to("out", serde::string, serde::nullable(serde::int64));
    Rig rig{topology, {.partitions = 4, .replay_seed = seed}};
    for (std::int64_t id = 0; id < 8; ++id)
      text_topic(rig.driver, "orders").write(show(id), show(id), noon);
    rig.driver.commit();
    for (std::int64_t minute = 1; minute <= 400; ++minute) {
      const std::string key = show(minute % 8);
      rig.in.write({key, "", noon + (minute * 1min), {}, (partition_of(key, 4) + 1) % 4});
    }
    rig.driver.finish();
    std::int64_t sum = 0;
    for (const auto& [window, count] : rows_in(rig.driver, serde::int64)) sum += count;
    CHECK(sum == 400);
  }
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
