// A record that is too late for its window is kept, and windows must say when that is.

#include <random>

#include "support.hpp"

namespace weir::defaults_test {
namespace {

auto late_letters(TestDriver& driver) { return raw_topic(driver, "test-late").read(); }

std::string header(const Headers& headers, std::string_view name) {
  const auto found = std::ranges::find(headers, name, &Header::name);
  return found == headers.end() ? "none" : found->value.value_or("null");
}

template <class Windows>
Topology counted_in(const Windows& windows) {
  return built([&](Topology& topology) {
    count_in(words(topology), "counts", windows)
        .to("out", serde::string, serde::nullable(serde::int64));
  });
}

TEST_CASE("windows and joins that name no grace are refused when they are built") {
  const auto join = [] {
    Topology topology;
    const auto both = [](const std::string& left, const std::string& right) {
      return left + right;
    };
    static_cast<void>(words(topology).join("counts", words(topology, "b"), {1s, 1s}, both));
  };
  const std::vector<std::function<void()>> builds{[] { counted_in(Tumbling{1min}); },
                                                  [] { counted_in(Hopping{1min, 10s}); },
                                                  [] { counted_in(Tumbling{1min}.offset_by(1s)); },
                                                  [] { counted_in(Sliding{1min}); },
                                                  [] { counted_in(Sessions{1min}); },
                                                  [] { counted_in(Calendar{}); },
                                                  join};
  for (const auto& build : builds)
    CHECK(error_of<UsageError>(build) == Mentions{"'counts'", "no grace"});
}

TEST_CASE("a late record is kept with its key, value and headers, under the present time") {
  Rig rig{counted_in(Tumbling{1min, 10s}), {.wall_time = noon + 1h}};
  rig.in.write("k", "first", noon + 2min);
  rig.in.write({"k", "slow", noon + 1s, {{"trace", "7"}}});
  const auto letters = late_letters(rig.driver);
  REQUIRE(letters.size() == 1);
  const auto& [key, value, time, headers, partition] = letters.front();
  CHECK((key == "k" && value == "slow" && time == noon + 1h));
  CHECK(header(headers, "trace") == "7");
  CHECK(header(headers, "__weir.late.step") == "counts");
  CHECK(header(headers, "__weir.late.time") == show(noon + 1s));
  CHECK(header(headers, "__weir.late.by") == "50001");
  CHECK(header(headers, "__weir.late.topic") == "in");
  CHECK(header(headers, "__weir.late.partition") == "0");
  CHECK(header(headers, "__weir.late.offset") == "1");
}

TEST_CASE("the warning names the record that moved the time, and where late ones go") {
  std::string log;
  Rig rig{counted_in(Tumbling{1min, 10s}), {.handlers = log_to(log)}};
  for (const auto time : {0min, 50min, 0min}) rig.in.write("k", "", noon + time);
  CHECK(log == Mentions{"test-late", "in[0] offset 1", "2026-03-02T12:50"});
}

TEST_CASE("each step that refuses a record keeps it once, unless its late() is wired") {
  for (const std::string action : {"keep", "drop"}) {
    Topology topology;
    const auto groups = words(topology).group_by_key();
    groups.windowed_by(Hopping{1min, 10s, 0s}).count("hops");
    groups.windowed_by(Sessions{1s, 0s}).count("visits");
    const auto wired = groups.windowed_by(Tumbling{1min, 0s}).count("minutes");
    wired.late().to("out", serde::string, serde::string);
    Rig rig{topology, {.settings = {{"late.record.action", action}, {"log.level", "error"}}}};
    rig.in.write("k", "first", noon + 1h);
    rig.in.write("k", "slow", noon);
    Lines steps;
    for (const auto& letter : late_letters(rig.driver))
      steps.push_back(header(letter.headers, "__weir.late.step"));
    CHECK(steps == (action == "keep" ? Lines{"hops", "visits"} : Lines{}));
    CHECK(pairs(rig.out) == Lines{"k=slow"});
  }
}

TEST_CASE("a record is kept if a user's window store no longer takes it") {
  using Minutes = WindowStore<std::string, std::string>;
  StoreRig<Minutes> rig{[](Topology& topology) {
                          return topology.window_store("minutes", serde::string, serde::string,
                                                       {1min, 1min});
                        },
                        {.process = [](Step<Minutes>& step, const Text& record) {
                          step.store().put(record.key(), record.time(), record.value());
                        }}};
  rig.in().write("k", "first", noon + 1h);
  rig.in().write("k", "slow", noon);
  const auto letters = late_letters(rig.driver());
  REQUIRE(letters.size() == 1);
  CHECK(letters.front().value == "slow");
  CHECK(header(letters.front().headers, "__weir.late.step") == "minutes");
}

TEST_CASE("a join keeps a record whose matches may have expired") {
  Topology topology;
  words(topology)
      .left_join("paid", words(topology, "payments"), JoinWindow{10s, 10s, 0s}, with_row)
      .to("out", serde::string, serde::string);
  Rig rig{topology};
  for (const auto time : {0s, 25s}) text_topic(rig.driver, "payments").write("k", "", noon + time);
  rig.in.write("k", "order", noon + 8s);
  CHECK(late_letters(rig.driver).size() == 1);
}

TEST_CASE("each record is counted in its window or kept as late for it, exactly once") {
  std::size_t kept = 0;
  for (std::uint32_t seed = 1; seed <= 100; ++seed) {
    CAPTURE(seed);
    std::mt19937 chance{seed};
    Topology topology;
    const Words in = seed % 2 == 0 ? words(topology) : words(topology).repartition("moved");
    const Emit emit = std::array{Emit::each_update, Emit::at_commit, Emit::on_close}.at(seed % 3);
    in.group_by_key()
        .windowed_by(Tumbling{10s, 2s})
        .count("counts", {.emit = emit})
        .to_stream()
        .select_key([](const Windowed<std::string>& key, const auto&) {
          return key.key + show(key.window.start);
        })
        .to("out", serde::string, serde::nullable(serde::int64));
    TestDriver driver{topology,
                      {.partitions = 3,
                       .commit_each_record = chance() % 2 == 0,
                       .settings = {{"log.level", "error"}},
                       .replay_seed = seed % 5 < 2 ? std::optional{seed} : std::nullopt}};
    std::map<std::string, std::int64_t> written;
    const auto name = [](const std::string& key, Timestamp time) {
      return key + show(time - (time.time_since_epoch() % 10s));
    };
    for (int number = 0; number < 150; ++number) {
      const Duration shift{chance() % 5 == 0 ? chance() % 120'000 : 100'000};
      const Timestamp time = noon + (number * 500ms) + shift;
      const std::string key = std::to_string(chance() % 4);
      text_topic(driver, "in").write(key, "", time);
      ++written[name(key, time)];
      if (chance() % 40 == 0) driver.restart();
    }
    driver.finish();
    std::map<std::string, std::int64_t> found = rows_in(driver, serde::int64);
    for (const auto& letter : late_letters(driver)) {
      ++found[name(letter.key.value(), at(std::stoll(header(letter.headers, "__weir.late.time"))))];
      ++kept;
    }
    REQUIRE(found == written);
  }
  CHECK(kept > 500);
}

TEST_CASE("keys of calendar windows are read with their own ends, or refused") {
  const Calendar days{.zone = "Europe/Berlin", .grace = 0s};
  const auto counted = [](const Calendar& windows, const auto& serde) {
    return built([&](Topology& topology) {
      words(topology).group_by_key().windowed_by(windows).count("days").to("out", serde,
                                                                           serde::int64);
    });
  };
  const auto fixed = serde::windowed(serde::string, 24h);
  CHECK(error_of<UsageError>([&] { counted(days, fixed); }) == Mentions{"Calendar"});
  CHECK_NOTHROW(counted({.grace = 0s}, fixed));

  const auto own = serde::windowed(serde::string, days);
  TestDriver driver{counted(days, own)};
  const Timestamp start = std::chrono::sys_days{2026y / 3 / 28} + 23h;
  text_topic(driver, "in").write("k", "", start);
  const Windowed<std::string> key = driver.topic("out", own, serde::int64).read().at(0).key;
  CHECK(key.window == Window{start, start + 23h});
  CHECK(error_of<SerdeError>([&] { static_cast<void>(Serde{fixed}.to_bytes(key)); }) ==
        Mentions{"82800000 ms", "Calendar"});
}

}  // namespace
}  // namespace weir::defaults_test
