#include "support.hpp"

namespace weir::api_test {
namespace {

using Windows = WindowStore<std::string, std::string>;
using Timers = TimerStore<std::string>;

TextFlow across(Topology& topology, const std::string& name, const TextFlow& flow) {
  return topology.repartition(name, flow, serde::string, serde::string);
}

/// Forwards the watermark whenever it moves.
struct Teller final : Processor<std::string, std::string> {
  static constexpr bool goes_by_watermark = true;

  Output<std::string, std::string> out;

  void init(Context& context) override { context.schedule(1ms, Clock::watermark); }
  void process(const Record& /*record*/) override {}
  void punctuate(const Tick& tick) override { out.forward("at", show(tick.time)); }
};

/// "in" -> `first` -> repartition -> the watermark, to "out".
Topology watermark_after(const Plain::Script& first) {
  Topology topology;
  const auto passed = topology.processor<Plain>("first", text_source(topology), first).output();
  const auto told = topology.processor<Teller>("teller", across(topology, "r", passed));
  text_sink(topology, told.output());
  return topology;
}

/// Sums up each 10 ms in a window that a timer emits.
class TimedSums final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> out;

  TimedSums(Windows sums, Timers timers) : sums_{sums}, timers_{timers} {}

  void init(Context& /*context*/) override {
    timers_.on_timer([this](const std::string& key, Timestamp end) {
      out.forward(key, sums_.get(key, end - 10ms).value_or("lost"));
    });
  }
  void process(const Text& record) override {
    const Timestamp start = record.time() - (record.time().time_since_epoch() % 10ms);
    sums_.update(record.key(), start, [&](std::string& sum) { sum += record.value(); });
    timers_.set(record.key(), start + 10ms);
  }

 private:
  Windows sums_;
  Timers timers_;
};

Topology dropping_late() {
  return step_topology({.process = [](Plain& step, const Text& record) {
    const Duration lateness = step.context().stream_time() - record.time();
    if (lateness == 0ms) return step.pass(record);
    step.context().drop_late(lateness, "the test's grace");
    step.context().drop_late(1ms);
  }});
}

auto declare_stream_timers(Topology& topology) {
  return topology.timer_store("timers", serde::string, Clock::stream);
}

Step<Timers>::Script forwarding_timers() {
  return {.init = [](Step<Timers>& step) {
    step.store().on_timer(
        [&step](const std::string& key, Timestamp) { step.out.forward(key, ""); });
  }};
}

}  // namespace

TEST_SUITE_BEGIN("watermarks");

TEST_CASE("the watermark crosses a repartition that no record does, and survives a restart") {
  Rig rig{watermark_after({})};
  rig.in.write("key", "dropped", at(10));
  rig.in.write("key", "dropped", at(5));
  rig.in.write("key", "dropped", at(30));
  CHECK(pairs(rig.out) == Lines{"at=10", "at=30"});
  rig.driver.restart();
  CHECK(pairs(rig.out) == Lines{"at=30"});
}

TEST_CASE("a hold stops the watermark downstream, and never takes it back") {
  Rig rig{watermark_after({.process = [](Plain& step, const Text& record) {
    step.context().hold_watermark(record.value().empty() ? Timestamp::max()
                                                         : at(std::stoll(record.value())));
  }})};
  rig.in.write("key", "15", at(10));
  rig.in.write("key", "15", at(40));
  CHECK(pairs(rig.out) == Lines{"at=10", "at=15"});
  rig.in.write("key", "3", at(50));
  CHECK(pairs(rig.out) == Lines{});
  rig.in.write("key", "", at(60));
  CHECK(pairs(rig.out) == Lines{"at=60"});
}

TEST_CASE("a record that is skipped takes its hold with it") {
  Rig rig{watermark_after({.process =
                               [](Plain& step, const Text& record) {
                                 if (record.value() != "bad") return;
                                 step.context().hold_watermark(record.time());
                                 throw Error{"bad"};
                               }}),
          under_policy("skip")};
  rig.in.write("key", "bad", at(10));
  rig.in.write("key", "", at(20));
  CHECK(pairs(rig.out) == Lines{"at=10", "at=20"});
}

TEST_CASE("an idle input holds nothing, and a backlog on it does") {
  Topology topology;
  const auto both = topology.merge(text_source(topology), text_source(topology, "rare"));
  const Plain::Script tell{.process = [](Plain& step, const Text& record) {
    step.out.forward(record.value(), show(step.context().watermark()));
  }};
  text_sink(topology, topology.processor<Plain>("step", both, tell).output());
  Rig rig{topology, {.replay_seed = 1}};
  auto rare = text_topic(rig.driver, "rare");
  rig.in.write("key", "a", at(100));
  rig.in.write("key", "b", at(20));
  rare.write("key", "c", at(10));
  rare.write("key", "d", at(110));
  // The next record's time counts, or a table that was changed long ago would hold all back.
  CHECK(pairs(rig.out) == Lines{"c=10", "a=100", "b=100", "d=100"});
  rig.in.write("key", "e", at(500));
  rig.driver.commit();
  rig.in.write("key", "f", at(400));
  CHECK(pairs(rig.out).back() == "f=500");
}

TEST_CASE("timers on the watermark fire in a task that gets no more records") {
  Topology topology;
  const auto timers = topology.timer_store("timers", serde::string, Clock::watermark);
  auto script = forwarding_timers();
  script.process = [](Step<Timers>& step, const Text& record) {
    step.store().set(record.key(), record.time() + 10ms);
  };
  const auto input = across(topology, "r", text_source(topology));
  text_sink(topology, topology.processor<Step<Timers>>("step", input, script, timers).output());
  Rig rig{topology, {.partitions = 5}};
  REQUIRE(partition_of("calm", 5) != partition_of("busy", 5));
  rig.in.write("calm", "", at(5));
  rig.in.write("busy", "", at(14));
  CHECK(timed(rig.out) == Lines{});
  rig.in.write("busy", "", at(15));
  CHECK(timed(rig.out) == Lines{"calm=@15"});
}

TEST_CASE("nothing expires before the timers that are due have run") {
  for (const Clock clock : {Clock::stream, Clock::watermark}) {
    Topology topology;
    const auto sums = topology.window_store("sums", serde::string, serde::string, {10ms, 10ms});
    const auto timers = topology.timer_store("timers", serde::string, clock);
    text_sink(topology,
              topology.processor<TimedSums>("sums", text_source(topology), sums, timers).output());
    Rig rig{topology};
    rig.in.write("key", "a", at(1));
    rig.in.write("key", "b", at(9));
    rig.in.write("key", "c", at(10));
    rig.in.write("key", "d", at(1'000'000));
    CHECK(pairs(rig.out) == Lines{"key=ab", "key=c"});
    CHECK(entries(rig.driver.store(sums).fetch_all()) == Lines{"key[1000000,1000010]=d"});
  }
}

TEST_CASE("a store keeps its windows while the watermark is held, through a restart too") {
  Topology topology;
  const Plain::Script hold{.init = [](Plain& step) { step.context().hold_watermark(at(5)); },
                           .process =
                               [](Plain& step, const Text& record) {
                                 if (record.value() == "lift")
                                   step.context().hold_watermark(Timestamp::max());
                                 step.pass(record);
                               }};
  const auto held = topology.processor<Plain>("hold", text_source(topology), hold).output();
  const auto store = topology.window_store("windows", serde::string, serde::string, {10ms, 10ms});
  const Step<Windows>::Script keep{.process = [](Step<Windows>& step, const Text& record) {
    step.store().put(record.key(), record.time(), record.value());
  }};
  text_sink(
      topology,
      topology.processor<Step<Windows>>("keep", across(topology, "r", held), keep, store).output());
  Rig rig{topology};
  rig.in.write("key", "early", at(0));
  rig.in.write("key", "late", at(1000));
  rig.driver.restart();
  CHECK(entries(rig.driver.store(store).fetch_all()).size() == 2);
  rig.in.write("key", "lift", at(1001));
  CHECK(entries(rig.driver.store(store).fetch_all()) ==
        Lines{"key[1000,1010]=late", "key[1001,1011]=lift"});
}

TEST_CASE("a schedule can be moved, suspended and called again at once") {
  Schedule schedule;
  int calls = 0;
  Rig rig{step_topology(
      {.init = [&](Plain& step) { schedule = step.context().schedule(10ms, Clock::stream); },
       .process =
           [&](Plain&, const Text& record) {
             if (record.value() == "resume") schedule.reschedule(at(105));
           },
       .punctuate =
           [&](Plain& step, const Tick& tick) {
             step.out.forward("at", show(tick.time));
             if (++calls < 3) schedule.reschedule(calls == 1 ? at(0) : Timestamp::max());
           }})};
  for (const std::int64_t time : {1, 50}) rig.in.write("key", "", at(time));
  rig.in.write("key", "resume", at(100));
  for (const std::int64_t time : {105, 110, 115}) rig.in.write("key", "", at(time));
  CHECK(pairs(rig.out) == Lines{"at=1", "at=1", "at=105", "at=115"});
}

TEST_CASE("reset replaces all timers of its key, however they were set") {
  StoreRig<Timers> rig{declare_stream_timers, forwarding_timers(), under_policy("skip")};
  rig.call(1, [](Timers& timers) {
    timers.set("a", at(10));
    timers.set("a", at(11));
    timers.set("b", at(12));
  });
  rig.call(2, [](Timers& timers) { timers.reset("a", at(20)); });
  rig.driver().restart();
  rig.call(3, [](Timers& timers) {
    timers.set("a", at(13));
    timers.reset("a", at(30));
    timers.reset("c", at(14));
    CHECK(timers.cancel("c", at(14)));
  });
  rig.call(4, [](Timers& timers) {
    timers.reset("a", at(15));
    throw Error{"undone"};
  });
  rig.call(100);
  CHECK(timed(rig.out()) == Lines{"b=@12", "a=@30"});

  // Nothing is left of them but the note that the store has an index.
  std::map<Bytes, Bytes> logged;
  for (const auto& record : raw_topic(rig.driver(), "test-timers-changelog").read())
    record.value ? void(logged[record.key] = record.value) : void(logged.erase(record.key));
  CHECK(logged.size() == 1);
}

TEST_CASE("late.record.action=dead_letter writes each late record once, and goes on") {
  Rig rig{dropping_late(),
          {.settings = {{"late.record.action", "dead_letter"},
                        {"errors.dead.letter.queue.topic.name", "dead"}}}};
  rig.in.write("a", "1", at(100));
  rig.in.write("b", "2", at(40));
  rig.in.write("c", "3", at(101));
  CHECK(pairs(rig.out) == Lines{"a=1", "c=3"});
  const auto letters = text_topic(rig.driver, "dead").read();
  REQUIRE(letters.size() == 1);
  CHECK(letters[0].key + letters[0].value == "b2");
  CHECK(show(header(letters[0].headers, "__streams.errors.message")) ==
        Mentions{"60ms", "the test's grace"});
}

TEST_CASE("late.record.action=fail ends the task, whatever the error policy") {
  TestOptions options = under_policy("skip");
  options.settings.set("late.record.action", "fail");
  Rig rig{dropping_late(), options};
  rig.in.write("a", "1", at(100));
  CHECK(error_of<RecordError>([&] { rig.in.write("b", "2", at(40)); }) ==
        Mentions{"step", "60ms", "late.record.action"});
  CHECK(error_of<UsageError>([] {
          const Rig unready{dropping_late(), {.settings = {{"late.record.action", "dead_letter"}}}};
        }) == Mentions{"errors.dead.letter.queue.topic.name"});
}

TEST_CASE("the last warning gives the worst lateness, even if it came while warnings paused") {
  std::string log;
  {
    Rig rig{dropping_late(), {.handlers = log_to(log)}};
    for (const std::int64_t minute : {100, 97, 30, 99})
      rig.in.write("key", "", at(minute * 60'000));
    CHECK(log == Mentions{"3m"});
  }
  CHECK(log.substr(log.rfind("late records")) == Mentions{"1h 10m", "the test's grace"});
}

TEST_SUITE_END();

}  // namespace weir::api_test
