#include <google/protobuf/struct.pb.h>

#include <map>
#include <numeric>
#include <random>

#include "../api/support.hpp"
#include "weir/debezium.hpp"
#include "weir/fluent.hpp"
#include "weir/json.hpp"
#include "weir/protobuf.hpp"

namespace weir::api_test {
namespace {

using TextRows = std::map<std::string, std::string>;
using TextTable = Table<std::string, std::string>;

/// What a table's topic holds in the end.
template <class S>
auto final_rows(TestDriver& driver, const std::string& topic, const S& serde) {
  std::map<std::string, typename S::Value> rows;
  for (const auto& row : driver.topic(topic, serde::string, serde::nullable(serde)).read()) {
    row.value ? void(rows[row.key] = *row.value) : void(rows.erase(row.key));
  }
  return rows;
}

std::string or_none(const std::string& row) { return row; }
std::string or_none(const std::string* row) { return row != nullptr ? *row : "none"; }
constexpr auto side_by_side = [](const auto& left, const auto& right) {
  return or_none(left) + "+" + or_none(right);
};
constexpr auto row_itself = [](const std::string&, const std::string& row) { return row; };

/// Tables of which one record changes several, each with what it must hold.
struct RelatedTable {
  TextTable table;
  std::function<Bytes(const Lines& values)> expected;
};

std::vector<RelatedTable> related_tables(Topology& topology) {
  const auto in = stream(topology, "in", serde::string, serde::nullable(serde::string));
  const auto latest = [](const Lines& values) {
    return values.back().empty() ? Bytes{} : Bytes{values.back()};
  };
  const auto joined = [](const Lines& values) {
    std::string all;
    for (const std::string& value : values) all += value;
    return all.empty() ? Bytes{} : Bytes{all};
  };
  const auto append = [](std::string& total, const std::string& value) { total += value; };
  const TextTable rows = in.to_table("rows");
  const TextTable held = in.group_by_key().reduce("held", append, {Emit::at_commit});
  return {{rows, latest},
          {rows.filter([](const auto&, const std::string& row) { return row < "c"; })
               .materialize("low"),
           [=](const Lines& values) { return latest(values) < "c" ? latest(values) : Bytes{}; }},
          {rows.map_values(row_itself).materialize("mapped"), latest},
          {rows.materialize("copied"), latest},
          {in.group_by_key().reduce("prompt", append), joined},
          {held, joined},
          {held.materialize("held-copy"), joined},
          {in.group_by_key().reduce("held-too", append, {Emit::at_commit}), joined}};
}

void check_join_of_related(std::size_t one, std::size_t other, stock::JoinKind kind) {
  using enum stock::JoinKind;
  Topology topology;
  const auto tables = related_tables(topology);
  const TextTable& first = tables[one].table;
  const TextTable& second = tables[other].table;
  const TextTable pairs = kind == inner   ? first.join(second, side_by_side)
                          : kind == outer ? first.outer_join(second, side_by_side)
                                          : first.left_join(second, side_by_side);
  pairs.to("pairs", serde::string, serde::string);
  pairs.group_by(row_itself).count("sizes").to("sizes", serde::string, serde::int64);

  TestDriver driver{topology, {.commit_each_record = false, .settings = {{"log.level", "error"}}}};
  std::mt19937 random{static_cast<unsigned>((one * 8) + other)};
  std::map<std::string, Lines> history;
  for (int record = 0; record < 25; ++record) {
    const std::string key = show(static_cast<std::int64_t>(random() % 4));
    const std::string value = Lines{"", "a", "b", "c", "d"}[random() % 5];
    history[key].push_back(value);
    raw_topic(driver, "in").write(key, value.empty() ? Bytes{} : value);
    if (random() % 4 == 0) driver.commit();
  }
  driver.commit();

  TextRows expected;
  std::map<std::string, std::int64_t> sizes;
  for (const auto& [key, values] : history) {
    const Bytes a = tables[one].expected(values);
    const Bytes b = tables[other].expected(values);
    if (a ? !b && kind == inner : !b || kind != outer) continue;
    ++sizes[expected[key] = a.value_or("none") + "+" + b.value_or("none")];
  }
  CHECK(final_rows(driver, "pairs", serde::string) == expected);
  auto counted = final_rows(driver, "sizes", serde::int64);
  std::erase_if(counted, [](const auto& size) { return size.second == 0; });
  CHECK(counted == sizes);
}

struct CustomerId {
  std::int64_t id = 0;
  static auto fields() { return weir::fields("id", &CustomerId::id); }
};

enum class Way { foreign_key, rekeyed_stream, two_streams, two_tables };

/// How many of 12 orders find their customer, whom another producer has written.
std::size_t orders_joined(Way way, bool is_repartitioned, const std::string& blank, bool by_id) {
  const Serde keys{serde::json<CustomerId>()};
  const auto named = [](const std::string&, const std::string& id) {
    return CustomerId{std::stoll(id)};
  };
  Topology topology;
  auto customers = stream(topology, "customers", keys, serde::string);
  if (is_repartitioned) customers = customers.repartition("customers");
  const auto orders = stream(topology, "orders", serde::string, serde::string);
  const auto by_customer = [&] { return orders.select_key(named).with_key_serde(keys); };
  if (way == Way::foreign_key) {
    orders.to_table("orders")
        .join("pairs", customers.to_table("rows"), named, side_by_side, serde::string)
        .to("out", serde::string, serde::string);
  } else if (way == Way::rekeyed_stream) {
    by_customer()
        .join("pairs", customers.to_table("rows"), side_by_side)
        .to("out", keys, serde::string);
  } else if (way == Way::two_streams) {
    by_customer()
        .join("pairs", customers, {1h, 1h, 0s}, side_by_side)
        .to("out", keys, serde::string);
  } else {
    customers.to_table("rows")
        .join(by_customer().to_table("latest"), side_by_side)
        .to("out", keys, serde::string);
  }

  TestOptions options = under_policy("skip");
  options.partitions = 4;
  TestDriver driver{topology, options};
  for (int id = 1; id <= 12; ++id) {
    text_topic(driver, "customers")
        .write({.key = R"({"id":)" + blank + show(id) + "}",
                .value = "customer",
                .partition = by_id ? std::optional{id % 4} : std::nullopt});
    text_topic(driver, "orders").write("order-" + show(id), show(id));
  }
  return final_rows(driver, "out", serde::string).size();
}

TEST_SUITE_BEGIN("joins");

TEST_CASE("a join of tables that one record changes together is right, and so is its regrouping") {
  for (std::size_t left = 0; left < 8; ++left) {
    for (std::size_t right = 0; right < 8; ++right) {
      for (const auto kind :
           {stock::JoinKind::inner, stock::JoinKind::left, stock::JoinKind::outer}) {
        CAPTURE(left);
        CAPTURE(right);
        CAPTURE(kind);
        check_join_of_related(left, right, kind);
      }
    }
  }
}

TEST_CASE("a join with a table made from its other side gives one row for each change") {
  Topology topology;
  const auto rows = table(topology, "rows", "in", serde::string, serde::string);
  rows.join(rows.map_values(row_itself).materialize("same"), side_by_side)
      .to("out", serde::string, serde::string);
  TestDriver driver{topology};
  for (const Bytes& value : {Bytes{"a"}, Bytes{"b"}, Bytes{}})
    raw_topic(driver, "in").write("k", value);
  CHECK(pairs(raw_topic(driver, "out")) == Lines{"k=a+a", "k=b+b", "k=(null)"});
}

TEST_CASE("a join whose sides are partitioned differently fails, and is right after the cure") {
  for (const Way way : {Way::rekeyed_stream, Way::two_streams, Way::two_tables}) {
    CAPTURE(way);
    CHECK(orders_joined(way, false, "", false) == 12);
    for (const bool by_id : {false, true}) {
      CAPTURE(by_id);
      const std::string blank = by_id ? "" : " ";
      CHECK(error_of<Error>([&] { orders_joined(way, false, blank, by_id); }) ==
            Mentions{"partitioned differently", "of customers", "repartition"});
      CHECK(orders_joined(way, true, blank, by_id) == 12);
    }
  }
}

TEST_CASE("a join fails if its two repartitions write keys differently, and only then") {
  const auto joined = [](const auto& order_keys) {
    const auto id = [](const std::string&, const std::string& text) -> std::int64_t {
      return std::stoll(text);
    };
    Topology topology;
    const auto customers = stream(topology, "customers", serde::json<std::int64_t>(), serde::string)
                               .repartition("customers")
                               .to_table("rows");
    stream(topology, "orders", serde::string, serde::string)
        .select_key(id)
        .with_key_serde(order_keys)
        .join("pairs", customers, side_by_side)
        .to("out", serde::json<std::int64_t>(), serde::string);
    TestDriver driver{topology, {.partitions = 4}};
    for (int each = 1; each <= 12; ++each) {
      text_topic(driver, "customers").write(show(each), "customer");
      text_topic(driver, "orders").write("order", show(each));
    }
    return final_rows(driver, "out", serde::string).size();
  };
  CHECK(error_of<Error>([&] { joined(serde::int64); }) ==
        Mentions{"partitioned differently", "'customers'", "'pairs'", "with_key_serde"});
  CHECK(joined(serde::json<std::int64_t>()) == 12);
  CHECK(joined(serde::debezium_key<std::int64_t>()) == 12);
}

TEST_CASE("a join's window includes its end, also where its other side is nothing") {
  for (const Duration after : {0ms, 50ms}) {
    CAPTURE(after.count());
    Topology topology;
    const auto texts = [&](const std::string& topic) {
      return stream(topology, topic, serde::string, serde::string);
    };
    texts("left")
        .join("pairs", texts("right"), {0ms, after, 0ms}, side_by_side)
        .to("out", serde::string, serde::string);
    TestDriver driver{topology};
    text_topic(driver, "left").write("k", "l", at(100));
    text_topic(driver, "left").write("other", "l", at(100) + after);
    text_topic(driver, "right").write("k", "r", at(100) + after);
    CHECK(pairs(text_topic(driver, "out")) == Lines{"k=l+r"});
  }
}

TEST_CASE("a record that is too old for a join's store or a table's history is late") {
  const auto check = [](const auto& build, const std::string& words) {
    Topology topology;
    build(stream(topology, "in", serde::string, serde::string))
        .to("out", serde::string, serde::string);
    TestDriver driver{topology, {.settings = {{"late.record.action", "fail"}}}};
    auto in = text_topic(driver, "in");
    in.write("a", "v", at(1000));
    in.write("b", "v", at(980));
    CHECK(error_of<Error>([&] { in.write("c", "v", at(900)); }) == Mentions{words});
  };
  check([](const auto& in) { return in.join("pairs", in, {10ms, 10ms, 10ms}, side_by_side); },
        "80ms too late for the grace");
  check([](const auto& in) { return in.to_versioned_table("rows", 30ms); },
        "70ms too late for the history");
}

TEST_CASE("a foreign-key join finds a row in whatever partition its producer has put it") {
  for (const bool is_repartitioned : {false, true}) {
    CHECK(orders_joined(Way::foreign_key, is_repartitioned, "", false) == 12);
    CHECK(orders_joined(Way::foreign_key, is_repartitioned, " ", false) == 12);
    CHECK(orders_joined(Way::foreign_key, is_repartitioned, "", true) == 12);
  }
}

TEST_CASE("a foreign-key join follows rows that change partitions, through restarts") {
  Topology topology;
  const auto customers =
      stream(topology, "customers", serde::string, serde::nullable(serde::string))
          .mark_as_partitioned()
          .to_table("customers");
  table(topology, "orders", "orders", serde::string, serde::string)
      .join("both", customers, row_itself, side_by_side, serde::string)
      .to("out", serde::string, serde::string);
  TestDriver driver{topology, {.partitions = 4}};
  std::map<std::string, std::string> orders;
  std::map<std::string, std::string> rows;
  std::map<std::string, std::string> results;
  std::mt19937 random{20};
  for (int step = 0; step < 600; ++step) {
    const std::string customer = "c" + std::to_string(random() % 5);
    const bool is_order = random() % 2 == 0;
    const std::string key = is_order ? "o" + std::to_string(random() % 8) : customer;
    const Bytes value = random() % 4 == 0 ? Bytes{} : Bytes{is_order ? customer : show(step)};
    auto& model = is_order ? orders : rows;
    value ? void(model[key] = *value) : void(model.erase(key));
    const auto partition = static_cast<std::int32_t>(random() % 4);
    raw_topic(driver, is_order ? "orders" : "customers")
        .write({.key = key,
                .value = value,
                .partition = is_order ? std::nullopt : std::optional{partition}});
    if (step % 50 == 0) driver.restart();
    for (const auto& result : raw_topic(driver, "out").read())
      result.value ? void(results[*result.key] = *result.value) : void(results.erase(*result.key));
    std::map<std::string, std::string> expected;
    for (const auto& [order, owner] : orders) {
      if (rows.contains(owner)) expected[order] = owner + "+" + rows[owner];
    }
    REQUIRE(results == expected);
  }
}

TEST_CASE("records with one Protobuf key that holds a map are one group") {
  const Serde keys{serde::protobuf<google::protobuf::Struct>()};
  Topology topology;
  stream(topology, "in", keys, serde::string)
      .group_by_key()
      .count("counts")
      .to("out", keys, serde::int64);
  TestDriver driver{topology};
  // Messages that are strung together merge, so each is one entry of the map.
  Lines entries;
  std::mt19937 random{23};
  for (std::int64_t size = 1; size <= 20; ++size) {
    google::protobuf::Struct label;
    (*label.mutable_fields())["label-" + show(size)].set_string_value("x");
    entries.push_back(label.SerializeAsString());
    for (int record = 0; record < 10; ++record) {
      std::ranges::shuffle(entries, random);
      text_topic(driver, "in")
          .write(std::accumulate(entries.begin(), entries.end(), std::string{}), "v");
    }
  }
  std::vector<std::int64_t> counts;
  for (const auto& [key, count] : final_rows(driver, "out", serde::int64)) counts.push_back(count);
  CHECK(counts == std::vector<std::int64_t>(20, 10));
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
