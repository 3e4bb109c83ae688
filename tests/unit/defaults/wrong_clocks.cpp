// A record from a wrong clock costs no other record.

#include "support.hpp"

namespace weir::defaults_test {
namespace {

using Counts = std::map<std::string, std::int64_t>;
constexpr std::array<Duration, 2> errors{50min, std::chrono::years{70}};

enum class Way { direct, repartitioned, totalled };

/// Counts all records by the minute.
Topology minutes(Way way, Emit emit = Emit::each_update) {
  Topology topology;
  Words in = words(topology);
  // A total keeps the highest time of its records.
  if (way == Way::totalled) {
    const auto totals = in.group_by_key().count("totals").to_stream();
    in = totals.map_values([](const std::string&, const auto&) { return std::string{}; });
  }
  if (way != Way::direct) in = in.repartition("moved");
  in.group_by_key()
      .windowed_by(Tumbling{1min, 10s})
      .count("counts", {.emit = emit})
      .to_stream()
      .select_key([](const Windowed<std::string>& key, const auto&) {
        return key.key + show((key.window.start - noon) / 1min);
      })
      .to("out", serde::string, serde::nullable(serde::int64));
  return topology;
}

TEST_CASE("records from a fast clock cost no others, live or in yesterday's backlog") {
  for (const Way way : {Way::direct, Way::repartitioned, Way::totalled}) {
    for (int variant = 0; variant < 16; ++variant) {
      CAPTURE(way);
      CAPTURE(variant);
      const Duration error = errors.at(variant % 2);
      const bool is_backlog = (variant & 2) != 0;
      const int strays = (variant & 4) != 0 ? 5 : 1;
      Rig rig{minutes(way, (variant & 8) != 0 ? Emit::on_close : Emit::each_update),
              {.partitions = 1 + (variant % 3),
               .wall_time = is_backlog ? noon + 24h : noon,
               .replay_seed = is_backlog ? std::optional{variant} : std::nullopt}};
      for (int second = 0; second < 120; ++second) {
        const Timestamp time = noon + (second * 1s);
        for (const std::string key : {"a", "b", "fast"}) rig.in.write(key, "", time);
        for (int count = 0; second == 20 && count < strays; ++count)
          rig.in.write("fast", "", time + error);
        if (is_backlog) continue;
        rig.driver.advance(1s);
        if (second == 40) rig.driver.restart();
      }
      rig.driver.finish();
      Counts counts = rows_in(rig.driver, serde::int64);
      CHECK(rig.driver.dropped("late") + rig.driver.dropped("expired window") == 0);
      CHECK((counts["a0"] == 60 && counts["a1"] == 60 && counts["b0"] == 60));
      if (way != Way::totalled) CHECK(counts["fast" + show((20s + error) / 1min)] == strays);
    }
  }
}

TEST_CASE("the next records bear a leap out also where a function finds their times") {
  Topology topology;
  const auto own_time = [](const Text& record) { return noon + (std::stoll(record.value()) * 1s); };
  count_in(stream(topology, "in", serde::string, serde::string, {.time = own_time}), "counts",
           Tumbling{1min, 0s})
      .to("out", serde::string, serde::nullable(serde::int64));
  TestOptions options{.settings = {{"deserialization.exception.handler", "skip"}},
                      .replay_seed = 1};
  Rig rig{topology, options};
  for (const char* second : {"0", "3000", "no time", "1", "2", "120", "121", "122", "3"})
    rig.in.write("k", second);
  CHECK(rows_in(rig.driver, serde::int64) == Counts{{"k@0", 3}, {"k@120", 3}, {"k@3000", 1}});
  CHECK(rig.driver.dropped("late") == 1);
  CHECK(rig.driver.dropped("decoding error") == 1);
}

TEST_CASE("a sparse producer whose clock is a second fast is not delayed") {
  Rig rig{minutes(Way::repartitioned, Emit::on_close), {.partitions = 4, .wall_time = noon}};
  rig.in.write("k", "", noon + 1s);
  rig.driver.advance(69s);
  rig.in.write("k", "", noon + 70s);
  CHECK(rows_in(rig.driver, serde::int64) == Counts{{"k0", 1}});
}

TEST_CASE("an input that is wholly nine hours ahead closes its windows") {
  for (const bool was_right : {false, true}) {
    for (const Duration pause : {1s, 20s}) {
      Rig rig{minutes(Way::repartitioned, Emit::on_close), {.partitions = 4, .wall_time = noon}};
      if (was_right) rig.in.write("early", "");
      for (Duration passed{0}; passed < 3min; passed += pause) {
        rig.in.write("k", "", noon + 9h + passed);
        rig.driver.advance(pause);
      }
      Counts counts = rows_in(rig.driver, serde::int64);
      CHECK((counts["k540"] == 1min / pause && counts["k541"] == 1min / pause));
    }
  }
}

TEST_CASE("a stray does not wait for its time ahead of a processor that takes records in order") {
  using Timed = Step<TimerStore<std::string>>;
  const Timed::Script script{
      .init = [](Timed& step) { step.store().on_timer([](const std::string&, Timestamp) {}); },
      .process =
          [](Timed& step, const Text& record) {
            CHECK(record.headers().empty());
            step.out.forward(record.key(), show((step.context().stream_time() - noon).count()));
          }};
  Topology topology;
  words(topology)
      .repartition("moved")
      .process<Timed>("timed", script, topology.timer_store("t", serde::string, Clock::watermark))
      .to("out", serde::string, serde::string);
  Rig rig{topology, {.wall_time = noon}};
  rig.in.write("first", "");
  rig.in.write("stray", "", noon + errors[1]);
  CHECK(pairs(rig.out) == Lines{"first=0", "stray=0"});
}

}  // namespace
}  // namespace weir::defaults_test
