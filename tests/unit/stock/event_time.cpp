#include "../api/support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

using namespace std::chrono;
using Texts = Stream<std::string, std::string>;

Texts read_texts(Topology& topology, const std::string& topic = "in") {
  return stream(topology, topic, serde::string, serde::string);
}

void write_texts(const Texts& results) { results.to("out", serde::string, serde::string); }

/// Writes "key[start,end]=count".
template <class Windows>
Texts counts_by(const Texts& input, const std::string& name, const Windows& windows,
                Emit emit = Emit::on_close) {
  return input.group_by_key()
      .windowed_by(windows)
      .count(name, {.emit = emit})
      .to_stream()
      .map([](const Windowed<std::string>& key, const std::optional<std::int64_t>& count) {
        return std::pair{show(key), show(count.value_or(0))};
      });
}

template <class Windows>
Topology counting(const Windows& windows, Emit emit = Emit::on_close) {
  Topology topology;
  write_texts(counts_by(read_texts(topology), "counts", windows, emit));
  return topology;
}

/// The first 10 ms of each 100.
struct Bursts {
  [[nodiscard]] std::vector<Window> windows_of(Timestamp time) const {
    const Timestamp start = time - (time.time_since_epoch() % 100ms);
    if (time >= start + length) return {};
    return {{start, start + length}};
  }
  [[nodiscard]] static Duration longest() { return 20ms; }

  Duration length = 10ms;
  Duration grace{0};
};

std::string with_row(const std::string& value, const std::string* row) {
  return value + "+" + (row != nullptr ? *row : "none");
}

hours length_of(const Calendar& calendar, sys_days day) {
  const Window window = calendar.windows_of(day + 12h).at(0);
  return duration_cast<hours>(window.end - window.start);
}

}  // namespace

TEST_SUITE_BEGIN("event time in stock processors");

TEST_CASE("an offset shifts windows, and the one that holds time 0 starts there") {
  for (const Duration offset : {3ms, 13ms, -7ms}) {
    Rig rig{counting(Tumbling{10ms, 0s}.offset_by(offset))};
    for (const std::int64_t time : {2, 3, 12, 13}) rig.in.write("k", "", at(time));
    CHECK(pairs(rig.out) == Lines{"k[0,3]=1", "k[3,13]=2"});
  }
}

TEST_CASE("calendar windows follow the zone's midnights") {
  const Calendar berlin{.zone = "Europe/Berlin", .grace = 0s};
  CHECK(length_of(berlin, 2026y / March / 29) == 23h);
  CHECK(length_of(berlin, 2026y / October / 25) == 25h);
  // There the day began at 01:00.
  CHECK(Calendar{.zone = "America/Sao_Paulo"}
            .windows_of(sys_days{2018y / November / 4} + 12h)[0]
            .start == sys_days{2018y / November / 4} + 3h);
  CHECK(length_of({Calendar::Period::month}, 2028y / February / 10) == 29 * 24h);
  CHECK(length_of({Calendar::Period::year}, 2028y / February / 10) == 366 * 24h);
  const sys_days sunday = 2026y / December / 27;
  CHECK(Calendar{Calendar::Period::week}.windows_of(sunday)[0].start == sunday - days{6});
  CHECK(Calendar{.period = Calendar::Period::week, .first_weekday = Sunday}
            .windows_of(sunday)[0]
            .start == sunday);
  CHECK(error_of<UsageError>([] { counting(Calendar{.zone = "Berlin", .grace = 0s}); }) ==
        Mentions{"'Berlin'"});
}

TEST_CASE("a day of 23 hours closes at its own end, and its key says so") {
  const Timestamp start = sys_days{2026y / March / 28} + 23h;
  const std::string key = "k[" + show(start) + "," + show(start + 23h) + "]";
  for (const Emit emit : {Emit::on_close, Emit::at_commit, Emit::each_update}) {
    Rig rig{counting(Calendar{.zone = "Europe/Berlin", .grace = 0s}, emit)};
    rig.in.write("k", "", start + 23h - 1ms);
    rig.in.write("other", "", start + 23h);
    rig.in.write("k", "late", start);
    CHECK(pairs(rig.out).at(0) == key + "=1");
    CHECK(rig.driver.dropped("late") == 1);
  }
}

TEST_CASE("a user's own windows may leave gaps, and are checked") {
  Rig rig{counting(Bursts{})};
  for (const std::int64_t time : {105, 109, 150, 201}) rig.in.write("k", "", at(time));
  rig.driver.finish();
  CHECK(pairs(rig.out) == Lines{"k[100,110]=2", "k[200,210]=1"});
  CHECK(rig.driver.dropped("no window") == 1);
  CHECK(error_of<Error>([] { counting(Bursts{.length = 30ms}); }) == Mentions{"longest"});
}

TEST_CASE("a window over windows waits for a quiet task, which closes by the others' progress") {
  Topology topology;
  const auto all = [](const std::string&, const std::string&) { return "all"s; };
  write_texts(
      counts_by(counts_by(read_texts(topology), "first", Tumbling{10ms, 0s}).select_key(all),
                "second", Tumbling{100ms, 0s}));
  Rig rig{topology, {.partitions = 5}};
  REQUIRE(partition_of("calm", 5) != partition_of("busy", 5));
  rig.in.write("calm", "", at(5));
  for (const std::int64_t time : {15, 105, 115}) rig.in.write("busy", "", at(time));
  CHECK(pairs(rig.out) == Lines{"all[0,100]=2"});
  CHECK(rig.driver.dropped("late") == 0);
}

TEST_CASE("rows that wait for a commit are not late for a window in the same task") {
  Topology topology;
  const auto latest = read_texts(topology).group_by_key().reduce(
      "latest", [](std::string& total, const std::string& value) { total = value; },
      {.emit = Emit::at_commit});
  write_texts(counts_by(latest.to_stream().map_values([](const auto&, const auto&) { return ""s; }),
                        "counts", Tumbling{10ms, 0s}));
  Rig rig{topology, {.commit_each_record = false}};
  rig.in.write("a", "", at(1));
  rig.in.write("b", "", at(2));
  rig.in.write("a", "", at(50));
  rig.driver.commit();
  CHECK(pairs(rig.out) == Lines{"b[0,10]=1"});
}

TEST_CASE("a leap of the watermark closes many windows in several commits, each once") {
  Topology topology;
  const Plain::Script hold{.init = [](Plain& step) { step.context().hold_watermark(at(0)); },
                           .process =
                               [](Plain& step, const Text& record) {
                                 if (record.key() == "lift")
                                   step.context().hold_watermark(Timestamp::max());
                                 step.pass(record);
                               }};
  std::int64_t commits = 0;
  const Stateful::Script fill_cache{
      .init = [&](Stateful& step) { step.context().before_commit([&] { ++commits; }); },
      .process =
          [&](Stateful& step, const Text& record) {
            step.store().put(record.key(), "");
            step.out.forward(record.key(), show(commits));
          }};
  write_texts(counts_by(read_texts(topology).process_values<Plain>("hold", hold), "counts",
                        Tumbling{1ms, 0s})
                  .mark_as_partitioned()
                  .process_values<Stateful>("fill", fill_cache, text_store(topology)));
  Rig rig{topology,
          {.commit_each_record = false, .settings = {{"statestore.cache.max.bytes", "100000"}}}};
  for (std::int64_t time = 0; time < 9000; ++time) rig.in.write("k", "", at(time));
  rig.in.write("lift", "", at(9000));
  const auto rows = rig.out.read();
  REQUIRE(rows.size() == 9000);
  CHECK(rows.back().key == "k[8999,9000]");
  CHECK(rows.front().value != rows.back().value);
}

TEST_CASE("a window is emitted once behind a step that restarts with a lower hold") {
  Topology topology;
  const Plain::Script hold{.init = [](Plain& step) { step.context().hold_watermark(at(0)); },
                           .process =
                               [](Plain& step, const Text& record) {
                                 if (record.key() == "k") step.pass(record);
                                 step.context().hold_watermark(Timestamp::max());
                               }};
  write_texts(counts_by(read_texts(topology).process_values<Plain>("hold", hold), "counts",
                        Tumbling{10ms, 0s}));
  Rig rig{topology};
  rig.in.write("k", "", at(5));
  rig.in.write("other", "", at(1000));
  CHECK(pairs(rig.out) == Lines{"k[0,10]=1"});
  rig.driver.restart();
  rig.in.write("k", "", at(1001));
  rig.driver.finish();
  CHECK(pairs(rig.out) == Lines{"k[1000,1010]=1"});
}

TEST_CASE("windows that the end of the input has closed stay closed") {
  Rig rig{counting(Tumbling{10ms, 100ms})};
  rig.in.write("k", "", at(5));
  rig.driver.finish();
  rig.driver.restart();
  for (const std::int64_t time : {6, 15}) rig.in.write("k", "", at(time));
  rig.driver.finish();
  CHECK(pairs(rig.out) == Lines{"k[0,10]=1", "k[10,20]=1"});
  CHECK(rig.driver.dropped("late") == 1);
}

TEST_CASE("in_time_order sorts within its delay, keeps headers, and counts the rest as late") {
  Topology topology;
  write_texts(read_texts(topology).in_time_order("sorted", 10ms));
  Rig rig{topology};
  rig.in.write({"k", "c", at(25), {{"trace", "1"}, {"empty", std::nullopt}}});
  rig.in.write("k", "a", at(16));
  rig.in.write("k", "b", at(16));
  rig.in.write("k", "late", at(14));
  rig.driver.restart();
  CHECK(pairs(rig.out) == Lines{});
  rig.in.write("k", "d", at(26));
  CHECK(timed(rig.out) == Lines{"k=a@16", "k=b@16"});
  rig.driver.finish();
  const auto rest = rig.out.read();
  REQUIRE(rest.size() == 2);
  CHECK(rest[0].headers == Headers{{"trace", "1"}, {"empty", std::nullopt}});
  CHECK(rig.driver.dropped("late") == 1);
}

TEST_CASE("a stream-table join with a grace waits for a row that comes later") {
  Topology topology;
  const auto rows = table(topology, "rows", "rows", serde::string, serde::string);
  write_texts(read_texts(topology).left_join("joined", rows, 5s, with_row));
  Rig rig{topology};
  rig.in.write("c1", "order", at(10'000));
  text_topic(rig.driver, "rows").write("c1", "gold", at(9000));
  rig.in.write("c2", "order", at(60'000));
  CHECK(timed(rig.out) == Lines{"c1=order+gold@10000"});
}

TEST_CASE(
    "a record that waits meets its version even if the table moves on by more than its history") {
  Topology topology;
  const auto versions =
      versioned_table(topology, "rows", "rows", serde::string, serde::string, 50ms);
  write_texts(read_texts(topology).left_join("joined", versions, 10ms, with_row));
  CHECK(error_of<UsageError>([&] {
          static_cast<void>(
              read_texts(topology, "more").left_join("long", versions, 51ms, with_row));
        }) == Mentions{"'long'", "history"});
  Rig rig{topology};
  auto rows = text_topic(rig.driver, "rows");
  rows.write("k", "old", at(1));
  rig.in.write("k", "order", at(5));
  rows.write("k", "new", at(6));
  rows.write("k", "newest", at(1000));
  CHECK(pairs(rig.out) == Lines{"k=order+old"});
  CHECK(rig.driver.store(versions.store()).get("k") == "newest");
  CHECK(rig.driver.store(versions.versions()).get("k", at(999)) == "new");
}

TEST_CASE("deduplicate gives the live result when partitions are far apart") {
  Topology topology;
  const auto same = [](const std::string&, const std::string&) { return "id"s; };
  write_texts(read_texts(topology).select_key(same).deduplicate("unique", 10ms));
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Rig rig{topology, {.partitions = 3, .replay_seed = seed}};
    for (std::int32_t use = 0; use < 100; ++use) {
      rig.in.write({"k", "", at(use * 25L), {}, use % 3});
      rig.in.write({"k", "", at((use * 25) + 9), {}, use / 3 % 3});
    }
    CHECK(rig.out.read().size() == 100);
  }
}

TEST_SUITE_END();

}  // namespace weir::api_test
