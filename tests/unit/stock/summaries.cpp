// Subtotals, top values, distinct counts, and the join that waits.

#include <map>
#include <random>

#include "../api/support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

using Latest = std::map<std::string, std::string>;

auto numbers_in(Topology& topology) { return stream(topology, "in", serde::string, serde::int64); }
std::string parity_of(const std::string& /*key*/, std::int64_t number) { return show(number % 2); }

std::string show_total(std::int64_t number) { return show(number); }
std::string show_total(const std::vector<std::int64_t>& numbers) {
  std::string text;
  for (const std::int64_t number : numbers) text += show(number) + " ";
  return text;
}

template <class Key, class Total>
void write_totals(const Table<Key, Total>& totals) {
  totals.to_stream()
      .map([](const Key& key, const std::optional<Total>& total) {
        return std::pair{show(key), total ? show_total(*total) : ""};
      })
      .to("out", serde::string, serde::string);
}

struct Reading {
  std::int64_t level = 0;
  static auto fields() { return weir::fields("level", &Reading::level); }
};

struct NumberRig {
  explicit NumberRig(const Topology& topology, TestOptions options = {.commit_each_record = false})
      : driver{topology, (options.settings.set("log.level", "error"), std::move(options))} {}

  /// Each key's last total and its time.
  Latest latest() {
    for (const auto& row : out.read()) {
      rows[row.key] = row.value + "@" + show(row.time.value_or(no_time));
      if (row.value.empty()) rows.erase(row.key);
    }
    return rows;
  }

  TestDriver driver;
  TestTopic<std::string, std::int64_t> in = driver.topic("in", serde::string, serde::int64);
  TextTopic out = text_topic(driver, "out");
  Latest rows;
};

/// The totals of a random backlog, whose disorder is within 20 ms.
Latest totals_after_backlog(const Topology& topology, std::uint64_t seed) {
  NumberRig rig{topology, {.partitions = 3, .commit_each_record = false, .replay_seed = seed}};
  std::mt19937_64 random{seed};
  std::int64_t time = 20;
  for (int count = 0; count < 300; ++count) {
    time += static_cast<std::int64_t>(random() % 20 == 0 ? random() % 80 : random() % 3);
    rig.in.write(show(static_cast<std::int64_t>(random() % 5)),
                 static_cast<std::int64_t>(random() % 40),
                 at(time - static_cast<std::int64_t>(random() % 20)));
    if (random() % 100 == 0) rig.driver.restart();
  }
  rig.driver.finish();
  return rig.latest();
}

/// `wire` takes a grouping, with subtotals and without.
void check_subtotals_change_nothing(const auto& windows, const auto& wire) {
  for (const bool is_rekeyed : {false, true}) {
    const auto grouped = [&](Topology& topology) {
      const auto in = numbers_in(topology);
      return (is_rekeyed ? in.select_key(parity_of) : in).group_by_key().windowed_by(windows);
    };
    Topology plain;
    wire(grouped(plain));
    Topology with_subtotals;
    wire(grouped(with_subtotals).pre_aggregated());
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
      CAPTURE(seed);
      const Latest expected = totals_after_backlog(plain, seed);
      CHECK(expected.size() >= 2);
      CHECK((totals_after_backlog(with_subtotals, seed) == expected));
    }
  }
}

}  // namespace

TEST_SUITE_BEGIN("stock processors");

TEST_CASE("subtotals give the totals and times that single records give") {
  for (const Emit emit : {Emit::each_update, Emit::at_commit, Emit::on_close}) {
    const auto count = [&](const auto& grouped) { write_totals(grouped.count("n", {emit})); };
    if (emit != Emit::on_close) check_subtotals_change_nothing(Unit{}, count);
    for (const Shifted windows : {Shifted{30ms, 30ms, 20ms}, Shifted{50ms, 20ms, 20ms, 7ms},
                                  Shifted{31ms, 10ms, 20ms, -13ms}}) {
      check_subtotals_change_nothing(windows, count);
    }
    check_subtotals_change_nothing(Sessions{9ms, 20ms}, count);
  }
}

TEST_CASE("a count that shares slices gives the very rows of one that does not, late ones too") {
  const auto rows_of = [](const auto& windows, Emit emit, bool is_count, std::uint64_t seed) {
    Topology topology;
    const auto in = numbers_in(topology);
    const auto grouped = in.group_by_key().windowed_by(windows);
    const auto totals =
        is_count ? grouped.count("n", {emit})
                 : grouped.aggregate("n", serde::int64,
                                     detail::counter<std::string, std::int64_t>(), {emit});
    write_totals(totals);
    totals.late()
        .map_values([](const std::string&, std::int64_t number) { return "late " + show(number); })
        .to("out", serde::string, serde::string);
    // It fails after the count has taken its record.
    const bool skips = seed % 2 == 1;
    static_cast<void>(in.filter([=](const std::string&, std::int64_t number) {
      return skips && number % 7 == 0 ? throw Error{"bad"} : false;
    }));
    NumberRig rig{topology, under_policy(skips ? "skip" : "fail", false)};
    std::mt19937_64 random{seed};
    for (std::int64_t number = 0, time = 60; number < 400; ++number) {
      time += static_cast<std::int64_t>(random() % 30 == 0 ? random() % 80 : random() % 2);
      rig.in.write(show(static_cast<std::int64_t>(random() % 3)), number,
                   at(time - static_cast<std::int64_t>(random() % (number % 9 == 0 ? 60 : 10))));
      if (random() % 60 == 0) random() % 2 == 0 ? rig.driver.restart() : rig.driver.commit();
    }
    rig.driver.finish();
    return sorted(timed(rig.out));
  };
  const auto check = [&](const auto& windows, Emit emit) {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      CAPTURE(seed);
      const Lines expected = rows_of(windows, emit, false, seed);
      CHECK(std::count(expected.begin(), expected.end(), Mentions{"late"}) > 0);
      CHECK(rows_of(windows, emit, true, seed) == expected);
    }
  };
  for (const Emit emit : {Emit::at_commit, Emit::on_close}) {
    check(Shifted{50ms, 20ms, 12ms, 7ms}, emit);
    check(Shifted{30ms, 10ms, 0ms}, emit);
    check(Sessions{4ms, 12ms}, emit);
  }
}

TEST_CASE("a struct with fields needs no serde to pass a repartition") {
  Topology topology;
  numbers_in(topology)
      .map([](const std::string&, std::int64_t number) {
        return std::pair{show(number % 2), Reading{number}};
      })
      .repartition("moved")
      .map_values([](const std::string&, const Reading& reading) { return show(reading.level); })
      .to("out", serde::string, serde::string);
  NumberRig rig{topology, {}};
  rig.in.write("k", 7, at(1));
  CHECK(pairs(rig.out) == Lines{"1=7"});
}

TEST_CASE("subtotals give the same top values and distinct counts") {
  check_subtotals_change_nothing(
      Unit{}, [](const auto& grouped) { write_totals(grouped.top("top", 3, std::greater{})); });
  const auto counts_only = [](const Topology& topology, std::uint64_t seed) {
    Latest rows = totals_after_backlog(topology, seed);
    for (auto& [key, row] : rows) row.erase(row.find('@'));
    return rows;
  };
  const auto id_of = [](const std::string&, std::int64_t number) { return number / 3; };
  const auto is_odd = [](const std::string&, std::int64_t number) { return number % 2 == 1; };
  Topology plain;
  write_totals(numbers_in(plain).group_by(parity_of).count_distinct_by("n", id_of, {is_odd}));
  Topology early;
  write_totals(numbers_in(early).group_by(parity_of).pre_aggregated().count_distinct_by("n", id_of,
                                                                                        {is_odd}));
  const Latest expected{{"0", "13 0 "}, {"1", "14 14 "}};
  CHECK((counts_only(plain, 1) == expected));
  CHECK((counts_only(early, 1) == expected));
}

TEST_CASE("a repartition carries one subtotal for each key and commit") {
  Topology topology;
  write_totals(numbers_in(topology).group_by(parity_of).pre_aggregated().count("n"));
  TestOptions options{.commit_each_record = false};
  options.settings.set("application.id", "app");
  NumberRig rig{topology, options};
  for (const std::int64_t number : {1, 2, 3, 5}) rig.in.write("k", number, at(10 - number));
  rig.driver.commit();
  CHECK(timed(rig.driver.topic("app-n-repartition", serde::string, serde::int64)) ==
        Lines{"1=3@9", "0=1@8"});
}

TEST_CASE("a record that is skipped leaves nothing in its subtotal") {
  Topology topology;
  const auto add = [](std::int64_t& sum, const std::string&, std::int64_t number) {
    sum += number;
    if (number < 0) throw std::runtime_error{"negative"};
  };
  write_totals(numbers_in(topology).group_by_key().pre_aggregated().aggregate(
      "sums", serde::int64, {.initial = 0, .add = add, .merge = std::plus<std::int64_t>{}}));
  NumberRig rig{topology, under_policy("skip", false)};
  rig.in.write("b", -1, at(9));
  for (const std::int64_t number : {1, -100, 2}) rig.in.write("a", number, at(std::abs(number)));
  rig.driver.commit();
  CHECK(timed(rig.out) == Lines{"a=3@2"});
  CHECK(rig.driver.dropped("processing error") == 2);
}

TEST_CASE("subtotals are refused without what they need") {
  Topology topology;
  const auto grouped = numbers_in(topology).group_by_key();
  CHECK(error_of<UsageError>([&] {
          grouped.pre_aggregated().aggregate("a", serde::int64,
                                             {.add = [](std::int64_t&, const auto&, auto) {}});
        }) == Mentions{"'a'", "merge"});
  CHECK(error_of<UsageError>([&] {
          grouped.windowed_by(Sessions{1s, 0s})
              .pre_aggregated()
              .reduce("b", std::plus<std::int64_t>{});
        }) == Mentions{"'b'", "initial"});
  CHECK(error_of<UsageError>([&] {
          grouped.pre_aggregated().aggregate("c", serde::int64,
                                             {.add = [](std::int64_t&, const auto&, auto) {},
                                              .merge = std::plus<std::int64_t>{},
                                              .erase_if = [](std::int64_t) { return true; }});
        }) == Mentions{"'c'", "erase_if"});
}

TEST_CASE("top keeps the first values in order, and the earlier of equal ones") {
  Topology topology;
  const auto by_tens = [](std::int64_t a, std::int64_t b) { return a / 10 > b / 10; };
  write_totals(numbers_in(topology).group_by_key().top("top", 2, by_tens));
  NumberRig rig{topology, {}};
  for (const std::int64_t number : {11, 35, 12}) rig.in.write("k", number);
  rig.driver.restart();
  for (const std::int64_t number : {31, 39}) rig.in.write("k", number);
  CHECK(pairs(rig.out) == Lines{"k=11 ", "k=35 11 ", "k=35 11 ", "k=35 31 ", "k=35 31 "});
}

TEST_CASE("a distinct count grows only with an id that is new for its key, across restarts") {
  Topology topology;
  write_totals(stream(topology, "in", serde::string, serde::string)
                   .group_by_key()
                   .count_distinct("n", [](const auto&, const std::string& id) { return id; }));
  Rig rig{topology};
  rig.in.write("a", "bc");
  rig.in.write("ab", "c");
  rig.driver.restart();
  rig.in.write("a", "bc");
  rig.in.write("a", "");
  CHECK(pairs(rig.out) == Lines{"a=1", "ab=1", "a=2"});
}

TEST_CASE("a record does not meet a version that came too late to be the row") {
  Topology topology;
  stream(topology, "in", serde::string, serde::string)
      .join_when_present(
          "j", versioned_table(topology, "rows", "rows", serde::string, serde::string, 1h),
          std::plus<std::string>{})
      .to("out", serde::string, serde::string);
  Rig rig{topology};
  auto rows = raw_topic(rig.driver, "rows");
  rows.write("a", std::nullopt, at(20));
  rig.in.write("a", "1", at(21));
  rows.write("a", "old", at(10));
  rows.write("a", "new", at(30));
  CHECK(timed(rig.out) == Lines{"a=1new@30"});
}

TEST_CASE("a record waits for its row, and is joined once") {
  Topology topology;
  stream(topology, "in", serde::string, serde::string)
      .join_when_present("j", table(topology, "rows", "rows", serde::string, serde::string),
                         [](const std::string& value, const std::string& row) {
                           if (value == "bad") throw std::runtime_error{"bad"};
                           return value + row;
                         })
      .to("out", serde::string, serde::string);
  Rig rig{topology, under_policy("skip")};
  auto rows = raw_topic(rig.driver, "rows");
  rig.in.write({"a", "1", at(50), {{"trace", "t"}}});
  rig.in.write("a", "bad", at(1));
  rig.in.write("ab", "2", at(2));
  rig.driver.restart();
  rig.in.write("a", "3", at(3));
  rows.write("a", std::nullopt, at(4));
  CHECK(timed(rig.out).empty());
  rows.write("a", "x", at(10));
  rows.write("a", "y", at(20));
  rig.in.write("a", "4", at(5));
  CHECK(timed(rig.out) == Lines{"a=1x@50", "a=3x@10", "a=4y@20"});
  CHECK(header(text_topic(rig.driver, "out").read().front().headers, "trace") == "t");
  CHECK(rig.driver.dropped("processing error") == 1);
}

TEST_SUITE_END();

}  // namespace weir::api_test
