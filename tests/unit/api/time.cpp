#include <stdexcept>

#include "support.hpp"

namespace weir::api_test {
namespace {

constexpr Timestamp year_2026 = std::chrono::sys_days{std::chrono::year{2026} / 1 / 1};
constexpr Timestamp year_2099 = std::chrono::sys_days{std::chrono::year{2099} / 1 / 1};

Timestamp time_in_value(const Text& record) { return at(std::stoll(record.value())); }

void report_stream_time(Plain& step, const Text& record) {
  step.out.forward(record.key(), show(step.context().stream_time()));
}

/// Notes the time of each tick of one schedule.
Topology ticking(Lines& ticks, Duration interval, Clock clock,
                 std::optional<Timestamp> start = {}) {
  return step_topology({.init =
                            [=](Plain& step) {
                              if (start) {
                                step.context().schedule(*start, interval, clock);
                              } else {
                                step.context().schedule(interval, clock);
                              }
                            },
                        .punctuate =
                            [&ticks, clock](Plain&, const Tick& tick) {
                              CHECK(tick.clock == clock);
                              ticks.push_back(show(tick.time));
                            }});
}

void write_at(TextTopic& topic, std::initializer_list<std::int64_t> times) {
  for (const std::int64_t time : times) topic.write("k", "v", at(time));
}

TEST_SUITE_BEGIN("record time");

TEST_CASE(
    "a record has its Kafka timestamp, which the driver takes from its clock if none is given") {
  Rig rig{pipe_topology(), {.wall_time = at(500)}};
  rig.in.write("a", "", at(0));
  rig.driver.advance(7ms);
  rig.in.write("b", "");
  CHECK(timed(rig.out) == Lines{"a=@0", "b=@507"});
  CHECK(millis(rig.driver.wall_time()) == 507);
}

TEST_CASE("processing time is the wall clock") {
  Rig rig{pipe_topology({.time = TimeOf::processing}), {.wall_time = at(500)}};
  write_at(rig.in, {3, -1});
  CHECK(timed(rig.out) == Lines{"k=v@500", "k=v@500"});
}

TEST_CASE("an extractor reads the decoded record") {
  Rig rig{pipe_topology({.time = time_in_value})};
  rig.in.write("k", "42", at(7));
  rig.in.write("k", "43", at(-1));
  CHECK(timed(rig.out) == Lines{"k=42@42", "k=43@43"});
}

TEST_CASE("an extractor may take its partition's highest time, which survives a restart") {
  Lines seen;
  const auto extract = [&](const Text& record, Timestamp highest) {
    seen.push_back(show(highest));
    return time_in_value(record);
  };
  Rig rig{pipe_topology({.time = extract}), {.partitions = 2}};
  rig.in.write({.value = "30", .partition = 0});
  rig.in.write({.value = "20", .partition = 0});
  rig.in.write({.value = "99", .partition = 1});
  rig.driver.restart();
  rig.in.write({.value = "10", .partition = 0});
  CHECK(seen == Lines{"-1", "30", "-1", "30"});
}

TEST_CASE("an exception in an extractor goes to the error policy") {
  const auto extract = [](const Text&) -> Timestamp { throw std::runtime_error{"no clock"}; };
  Rig rig{pipe_topology({.time = extract})};
  CHECK(error_of<RecordError>([&] { rig.in.write("k", "v"); }) == Mentions{"no clock"});
  Rig lenient{pipe_topology({.time = extract}), under_policy("dead_letter")};
  lenient.in.write("k", "v");
  CHECK(pairs(text_topic(lenient.driver, "dead")) == Lines{"k=v"});
}

TEST_CASE("a negative time follows the source's stated policy") {
  SUBCASE("by default it is a decoding error") {
    Rig rig{pipe_topology()};
    CHECK(error_of<RecordError>([&] { write_at(rig.in, {-77}); }) == Mentions{"-77"});
    Rig lenient{pipe_topology(), {.settings = {{"deserialization.exception.handler", "skip"}}}};
    write_at(lenient.in, {-1, 4});
    CHECK(timed(lenient.out) == Lines{"k=v@4"});
    CHECK(lenient.driver.dropped("decoding error") == 1);
  }
  SUBCASE("record_or_skip drops the record") {
    Rig rig{pipe_topology({.time = TimeOf::record_or_skip})};
    write_at(rig.in, {-1, 0, -77});
    CHECK(timed(rig.out) == Lines{"k=v@0"});
    CHECK(rig.driver.dropped("negative time") == 2);
  }
  SUBCASE("record_or_partition uses the partition's highest time") {
    Rig rig{pipe_topology({.time = TimeOf::record_or_partition})};
    write_at(rig.in, {30, 20, -1});
    CHECK(timed(rig.out) == Lines{"k=v@30", "k=v@20", "k=v@30"});
  }
  SUBCASE("record_or_partition fails while the partition has no time") {
    Rig rig{pipe_topology({.time = TimeOf::record_or_partition})};
    CHECK_THROWS_AS(write_at(rig.in, {-1}), RecordError);
  }
  SUBCASE("an extractor's negative result is a decoding error too") {
    Rig rig{pipe_topology({.time = time_in_value})};
    CHECK(error_of<RecordError>([&] { rig.in.write("k", "-5", at(7)); }) == Mentions{"-5"});
  }
}

TEST_CASE("a record dated past the bound is diverted before stream time moves") {
  Rig rig{step_topology({.process = report_stream_time}),
          {.wall_time = year_2026,
           .settings = {{"max.timestamp.ahead.ms", "1000"},
                        {"errors.dead.letter.queue.topic.name", "dead"}}}};
  rig.in.write("far", "1", year_2099);
  rig.in.write("just over", "2", year_2026 + 1001ms);
  rig.in.write("old", "3", at(5));
  rig.driver.restart();
  rig.in.write("at the bound", "4", year_2026 + 1000ms);
  CHECK(pairs(rig.out) == Lines{"old=5", "at the bound=" + show(year_2026 + 1000ms)});
  CHECK(pairs(text_topic(rig.driver, "dead")) == Lines{"far=1", "just over=2"});
  CHECK(rig.driver.dropped("future time") == 2);
}

TEST_CASE("stream time is the task's highest time, this record's included, across restarts") {
  Lines at_init;
  Rig rig{step_topology(
      {.init = [&](Plain& step) { at_init.push_back(show(step.context().stream_time())); },
       .process = report_stream_time})};
  write_at(rig.in, {10, 30, 20});
  rig.driver.restart();
  write_at(rig.in, {25});
  CHECK(timed(rig.out) == Lines{"k=10@10", "k=30@30", "k=30@20", "k=30@25"});
  CHECK(at_init == Lines{"-1", "30"});
}

TEST_CASE("records that a repartition makes late are counted, with how late and what to raise") {
  const Plain::Script gate{.process = [](Plain& step, const Text& record) {
    const Duration lateness = step.context().stream_time() - 24h - record.time();
    if (lateness > 0ms) {
      step.context().drop_late(lateness, "--grace");
    } else {
      step.pass(record);
    }
  }};
  Topology topology;
  const auto keyed =
      topology.repartition("keyed", text_source(topology), serde::string, serde::string);
  text_sink(topology, topology.processor<Plain>("gate", keyed, gate).output());
  std::string log;
  Rig rig{topology, {.partitions = 2, .wall_time = year_2026, .handlers = log_to(log)}};

  rig.in.write({"k", "ahead", year_2026, {}, 0});
  for (int i = 0; i < 100; ++i) rig.in.write({"k", "behind", year_2026 - (48 * 24h), {}, 1});
  CHECK(pairs(rig.out) == Lines{"k=ahead"});
  CHECK(rig.driver.dropped("late") == 100);
  CHECK(log == Mentions{"--grace", "47d"});
  CHECK(std::ranges::count(log, '\n') < 10);
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("punctuators");

TEST_CASE("on stream time a schedule fires once time is known, then at multiples of the interval") {
  Lines ticks;
  Rig rig{ticking(ticks, 10ms, Clock::stream)};
  rig.driver.advance(1h);
  CHECK(ticks == Lines{});
  SUBCASE("starting on a multiple") {
    write_at(rig.in, {20, 25, 42, 49, 50});
    CHECK(ticks == Lines{"20", "42", "50"});
  }
  SUBCASE("starting between multiples, with older records among them") {
    write_at(rig.in, {27, 29, 30, 5, 30});
    CHECK(ticks == Lines{"27", "30"});
  }
}

TEST_CASE("restored stream time fires a schedule with no new record") {
  Lines ticks;
  Rig rig{ticking(ticks, 10ms, Clock::stream)};
  write_at(rig.in, {20, 25});
  rig.driver.restart();
  rig.driver.advance(1ms);
  CHECK(ticks == Lines{"20", "25"});
}

TEST_CASE("the first wall-clock call comes after one interval") {
  Lines ticks;
  Rig rig{ticking(ticks, 10ms, Clock::wall), {.wall_time = at(1003)}};
  write_at(rig.in, {5000});
  for (const Duration step : {9ms, 1ms, 9ms, 1ms}) rig.driver.advance(step);
  CHECK(ticks == Lines{"1013", "1023"});
}

TEST_CASE("a jump of ten intervals gives one call, and keeps the grid") {
  Lines ticks;
  SUBCASE("on stream time") {
    Rig rig{ticking(ticks, 10ms, Clock::stream)};
    write_at(rig.in, {10, 115, 119, 120});
  }
  SUBCASE("on the wall clock") {
    Rig rig{ticking(ticks, 10ms, Clock::wall)};
    for (const Duration step : {10ms, 105ms, 4ms, 1ms}) rig.driver.advance(step);
  }
  CHECK(ticks == Lines{"10", "115", "120"});
}

TEST_CASE("a schedule with a start fires then, and at whole intervals from it") {
  Lines ticks;
  SUBCASE("on stream time") {
    Rig rig{ticking(ticks, 10ms, Clock::stream, at(25))};
    write_at(rig.in, {24, 25, 34, 37, 44, 45});
  }
  SUBCASE("on the wall clock") {
    Rig rig{ticking(ticks, 10ms, Clock::wall, at(25))};
    for (const Duration step : {24ms, 1ms, 9ms, 3ms, 7ms, 1ms}) rig.driver.advance(step);
  }
  CHECK(ticks == Lines{"25", "37", "45"});
}

TEST_CASE("a punctuator that cancels itself is never called again") {
  for (const Clock clock : {Clock::stream, Clock::wall}) {
    int calls = 0;
    Schedule schedule;
    Rig rig{step_topology(
        {.init = [&](Plain& step) { schedule = step.context().schedule(10ms, clock); },
         .punctuate =
             [&](Plain&, const Tick&) {
               ++calls;
               schedule.cancel();
               schedule.cancel();
             }})};
    for (const std::int64_t time : {100, 200, 300}) {
      write_at(rig.in, {time});
      rig.driver.advance(100ms);
    }
    rig.driver.finish();
    CHECK(calls == 1);
  }
}

TEST_CASE("the earliest due fires first, and may cancel one that is due too") {
  Lines calls;
  Schedule doomed;
  Rig rig{step_topology({.init =
                             [&](Plain& step) {
                               Context& context = step.context();
                               context.schedule(30ms, Clock::wall,
                                                [&](const Tick&) { calls.emplace_back("slow"); });
                               doomed = context.schedule(20ms, Clock::wall);
                               context.schedule(10ms, Clock::wall, [&](const Tick&) {
                                 calls.emplace_back("fast");
                                 doomed.cancel();
                               });
                             },
                         .punctuate = [&](Plain&, const Tick&) { calls.emplace_back("doomed"); }})};
  rig.driver.advance(35ms);
  CHECK(calls == Lines{"fast", "slow"});
}

TEST_CASE("a schedule may be made while processing, and counts from then") {
  Rig rig{step_topology(
      {.process = [](Plain& step, const Text&) { step.context().schedule(10ms, Clock::wall); },
       .punctuate = [](Plain& step, const Tick&) { step.out.forward("tick", ""); }})};
  rig.driver.advance(25ms);
  rig.in.write("k", "v");
  for (const Duration step : {9ms, 1ms}) rig.driver.advance(step);
  CHECK(timed(rig.out) == Lines{"tick=@35"});
}

TEST_CASE("an interval is at least one millisecond") {
  Lines ticks;
  CHECK_THROWS_AS(TestDriver{ticking(ticks, 0ms, Clock::wall)}, Error);
  CHECK_THROWS_AS(TestDriver{ticking(ticks, -1ms, Clock::stream, at(0))}, Error);
}

TEST_CASE(
    "a punctuator runs after the record, and emits with its own time, no headers, no origin") {
  Lines seen;
  const Plain::Script tick{
      .init = [](Plain& step) { step.context().schedule(10ms, Clock::stream); },
      .process = [](Plain& step,
                    const Text& record) { step.out.forward("record", record.value(), at(1)); },
      .punctuate = [](Plain& step, const Tick&) { step.out.forward("tick", ""); }};
  const Plain::Script watch{.process = [&](Plain&, const Text& record) {
    const Origin& origin = record.origin();
    seen.push_back(record.key() + "@" + show(record.time()) + " from " + std::string{origin.topic} +
                   ":" + show(origin.partition) + ":" + show(origin.offset) + " headers " +
                   std::to_string(record.headers().size()));
  }};
  Topology topology;
  topology.processor<Plain>(
      "watch", topology.processor<Plain>("tick", text_source(topology), tick).output(), watch);
  TestDriver driver{topology};

  text_topic(driver, "in").write({"k", "v", at(42), {{"h", "1"}}});
  CHECK(seen == Lines{"record@1 from in:0:0 headers 1", "tick@42 from :-1:-1 headers 0"});
}

TEST_CASE("what a wall-clock punctuator emits is committed although no input arrives") {
  StoreRig<TextStore> rig{
      declare_text_store(),
      {.init = [](Stateful& step) { step.context().schedule(700ms, Clock::wall); },
       .punctuate =
           [](Stateful& step, const Tick&) {
             step.store().put("beat", "stored");
             step.out.forward("beat", "sent");
           }},
      {.commit_each_record = false, .settings = {{"commit.interval.ms", "1000"}}}};
  rig.driver().advance(700ms);
  rig.driver().advance(300ms);
  CHECK(timed(rig.out()) == Lines{"beat=sent@700"});
  CHECK(timed(text_topic(rig.driver(), "test-state-changelog")) == Lines{"beat=stored@700"});
}

TEST_CASE("the end of input fires each task's wall-clock schedule once") {
  Lines ticks;
  Rig rig{ticking(ticks, 1h, Clock::wall), {.partitions = 2, .wall_time = at(50)}};
  rig.driver.finish();
  CHECK(ticks == Lines{"50", "50"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
