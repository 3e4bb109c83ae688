// A build never starts on state that it does not fit.

#include <google/protobuf/duration.pb.h>
#include <google/protobuf/timestamp.pb.h>
#include <google/protobuf/wrappers.pb.h>

#include "support.hpp"
#include "weir/protobuf.hpp"

namespace weir::defaults_test {
namespace {

std::string refusal_of(TestDriver& driver, const Topology& next) {
  return error_of<Error>([&] { driver.restart(next); });
}

void write_times(TestDriver& driver, int times) {
  for (int count = 0; count < times; ++count) text_topic(driver, "in").write("k", "x");
}

Topology adding(const auto& key, const auto& total) {
  return built([&](Topology& topology) {
    add_up(topology, words(topology), "totals", key, total).to("out", serde::string, serde::int64);
  });
}

Topology windowed(const auto& windows) {
  return built([&](Topology& topology) {
    count_in(words(topology), "windows", windows)
        .to("out", serde::string, serde::nullable(serde::int64));
  });
}

/// Keeps a default value for each key.
Topology keeping(const auto& serde) {
  using Value = std::remove_cvref_t<decltype(serde)>::Value;
  return built([&](Topology& topology) {
    static_cast<void>(
        words(topology)
            .map_values([](const std::string&, const std::string&) { return Value{}; })
            .with_value_serde(serde)
            .to_table("rows"));
  });
}

template <class First>
struct Pair {
  First first{};
  static auto fields() { return weir::fields("first", &Pair::first); }
};

struct Grown {
  std::int64_t first = 0;
  std::optional<std::string> second;
  static auto fields() { return weir::fields("first", &Grown::first, "second", &Grown::second); }
};

struct Respelled {
  std::optional<std::int64_t> premier;
  static auto fields() { return weir::fields("premier", &Respelled::premier); }
};

struct Stricter {
  std::int64_t first = 0;
  std::int64_t second = 0;
  static auto fields() {
    return weir::fields("first", &Stricter::first, "second", &Stricter::second);
  }
};

TEST_CASE("a renamed store is refused until the old one is retired") {
  TestDriver driver{counted_as("counts")};
  write_times(driver, 5);
  Topology renamed = counted_as("totals");
  CHECK(refusal_of(driver, renamed) == Mentions{"'counts'", R"(topology.retire("counts"))"});
  write_times(driver, 1);
  CHECK(rows_in(driver, serde::int64)["k"] == 6);

  renamed.retire("counts");
  driver.restart(renamed);
  driver.restart(counted_as("totals"));
  write_times(driver, 1);
  CHECK(rows_in(driver, serde::int64)["k"] == 1);
}

TEST_CASE("a setting retires a store, and an empty one needs neither") {
  TestDriver told{counted_as("counts"), {.settings = {{"retired.names", "others, counts"}}}};
  write_times(told, 1);
  CHECK_NOTHROW(told.restart(counted_as("totals")));
  TestDriver unused{counted_as("counts")};
  CHECK_NOTHROW(unused.restart(counted_as("totals")));
}

TEST_CASE("a store is refused under a serde that would misread or miss what it holds") {
  TestDriver driver{adding(serde::json<User>(), serde::int64)};
  write_times(driver, 5);
  CHECK(refusal_of(driver, adding(serde::json<TenantsUser>(), serde::int64)) ==
        Mentions{"'totals'", "keys", "new name"});
  CHECK(refusal_of(driver, adding(serde::string, serde::int64)) == Mentions{"'totals'", "keys"});
  CHECK(refusal_of(driver, adding(serde::json<User>(), serde::float64)) ==
        Mentions{"'totals'", "int64", "float64", "serde::upgraded"});
  driver.restart(adding(serde::json<User>(), once_whole()));
  write_times(driver, 1);
  CHECK(rows_in(driver, serde::int64)["k"] == 6);
}

TEST_CASE("a stored struct may change as far as its old values still read the same") {
  const auto change = [](const auto& before, const auto& after) {
    TestDriver driver{keeping(before)};
    write_times(driver, 1);
    driver.restart(keeping(after));
  };
  const auto whole = serde::json<Pair<std::int64_t>>();
  CHECK_NOTHROW(change(whole, serde::json<Grown>()));
  CHECK_NOTHROW(change(whole, serde::json<Pair<double>>()));
  CHECK(error_of<Error>([&] { change(whole, serde::json<Stricter>()); }) ==
        Mentions{"'second'", "no default"});
  CHECK(error_of<Error>([&] { change(whole, serde::json<Respelled>()); }) ==
        Mentions{"'first'", "'premier'"});
  CHECK(error_of<Error>([&] {
          change(serde::json<Pair<std::chrono::seconds>>(), serde::json<Pair<Duration>>());
        }) == Mentions{"'first'", "units"});

  namespace known = google::protobuf;
  CHECK_NOTHROW(change(serde::protobuf<known::Duration>(), serde::protobuf<known::Timestamp>()));
  CHECK(error_of<Error>([&] {
          change(serde::protobuf<known::Int64Value>(), serde::protobuf<known::DoubleValue>());
        }) == Mentions{"'rows'", "cannot read"});
}

TEST_CASE("windows of another size or kind are refused under the old name") {
  TestDriver driver{windowed(Tumbling{1min, 10s}), {.wall_time = noon}};
  write_times(driver, 1);
  CHECK(refusal_of(driver, windowed(Tumbling{5min, 10s})) == Mentions{"'windows'", "300000"});
  CHECK(refusal_of(driver, windowed(Hopping{1min, 30s, 10s})) == Mentions{"'windows'", "30000"});
  CHECK(refusal_of(driver, windowed(Sessions{1min, 10s})) == Mentions{"'windows'", "gap"});
  CHECK(refusal_of(driver, counted_as("windows")) == Mentions{"'windows'", "new name"});
}

TEST_CASE("windows that wait for their close are not left behind") {
  const auto version = [](Emit emit) {
    return built([&](Topology& topology) {
      words(topology)
          .group_by_key()
          .windowed_by(Tumbling{1min, 1s})
          .count("windows", {.emit = emit})
          .to("out", serde::windowed(serde::string, 1min), serde::int64);
    });
  };
  TestDriver driver{version(Emit::on_close)};
  write_times(driver, 1);
  CHECK(refusal_of(driver, version(Emit::each_update)) == Mentions{"'windows'", "on close"});
}

TEST_CASE("stores whose inputs have changed places are refused, as is a table of another topic") {
  using Wiring = std::function<void(Topology&, const std::string&, const std::string&)>;
  const Wiring joined = [](Topology& topology, const auto& first, const auto& second) {
    words(topology, first)
        .left_join("join", words(topology, second), JoinWindow{1min, 1min, 1min}, with_row)
        .to("out", serde::string, serde::string);
  };
  const Wiring counted = [](Topology& topology, const auto& first, const auto& second) {
    words(topology, first).group_by_key().count("firsts").to("out", serde::string, serde::int64);
    words(topology, second).group_by_key().count("seconds").to("out", serde::string, serde::int64);
  };
  const Wiring tabled = [](Topology& topology, const auto& first, const auto& /*second*/) {
    table(topology, "rows", first, serde::string, serde::string)
        .to("out", serde::string, serde::string);
  };
  for (const Wiring& wire : {joined, counted, tabled}) {
    TestDriver driver{built([&](Topology& topology) { wire(topology, "in", "other"); })};
    write_times(driver, 1);
    CHECK(refusal_of(driver, built([&](Topology& topology) { wire(topology, "other", "in"); })) ==
          Mentions{"came from in", "now fed from other"});
  }
}

TEST_CASE("a longer grace opens no window again") {
  TestDriver driver{windowed(Tumbling{1min, 10s}), {.wall_time = noon + 1h}};
  auto in = text_topic(driver, "in");
  for (int second = 0; second < 180; ++second) in.write("k", "x", noon + (second * 1s));
  driver.restart(windowed(Tumbling{1min, 10min}));
  in.write("k", "x", noon + 30s);
  CHECK(rows_in(driver, serde::int64)["k@0"] == 60);
  // Windows that were open get the new grace.
  in.write("k", "x", noon + 5min);
  in.write("k", "x", noon + 150s);
  CHECK(rows_in(driver, serde::int64)["k@120"] == 61);
}

TEST_CASE("a new table has the rows of a topic that was read before") {
  TestDriver driver{pipe_topology(), {.partitions = 3}};
  auto rows = raw_topic(driver, "in");
  rows.write("ann", "tin");
  rows.write("bob", "lead");
  rows.write("ann", "gold");
  driver.restart(built([](Topology& topology) {
    words(topology, "orders")
        .left_join("join", table(topology, "rows", "in", serde::string, serde::string), with_row)
        .to("joined", serde::string, serde::string);
  }));
  for (const char* key : {"ann", "bob", "eve"}) text_topic(driver, "orders").write(key, "order");
  CHECK(pairs(text_topic(driver, "joined")) ==
        Lines{"ann=order+gold", "bob=order+lead", "eve=order+none"});
}

TEST_CASE("a new total of a table that has rows is refused") {
  const auto version = [](bool counts) {
    return built([&](Topology& topology) {
      const auto users = table(topology, "users", "in", serde::string, serde::string);
      if (!counts) return;
      users.group_by([](const std::string&, const std::string& city) { return city; })
          .count("cities")
          .to("out", serde::string, serde::int64);
    });
  };
  TestDriver driver{version(false)};
  write_times(driver, 1);
  CHECK(refusal_of(driver, version(true)) == Mentions{"'cities'", "'users'", "weir reset"});
}

TEST_CASE("a rollback needs no word, but a store that has missed input is refused") {
  const auto both = built([](Topology& topology) {
    const auto grouped = words(topology).group_by_key();
    grouped.count("counts").to("out", serde::string, serde::int64);
    grouped.count("recent").to("recent", serde::string, serde::int64);
  });
  TestOptions options;
  bool is_accepted = false;
  SUBCASE("by default") {}
  SUBCASE("by a setting") {
    options.settings.set("lost.state.action", "skip");
    is_accepted = true;
  }
  TestDriver driver{counted_as("counts"), options};
  const Topology first = counted_as("counts");
  for (const Topology* version : {&both, &first}) {
    driver.restart(*version);
    write_times(driver, 1);
  }
  if (is_accepted) {
    CHECK_NOTHROW(driver.restart(both));
  } else {
    CHECK(refusal_of(driver, both) == Mentions{"'recent'", "missed input", "lost.state.action"});
  }
}

}  // namespace
}  // namespace weir::defaults_test
