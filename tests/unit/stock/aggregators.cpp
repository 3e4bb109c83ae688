// The forms that a function may have to change a total, or a store's entry.

#include <set>

#include "../api/support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test::aggregators {
namespace {

using Key = std::string;
using Number = std::int64_t;
using Sums = Aggregator<Key, Number, Number>;
using Add = std::function<void(Number&, const Key&, const Number&)>;
using Numbers = Stream<Key, Number>;

struct Money {
  void add(const Money& more) { cents += more.cents; }
  [[nodiscard]] Money plus(const Money& more) const { return {cents + more.cents}; }

  Number cents = 0;
};

void add_in_place(Number& total, Number value) { total += value; }
Number added(Number total, Number value) noexcept { return total + value; }

/// The totals that `wire` gives for 1, 2 and 3, which have one key and come at 0, 20 and 10 ms.
template <class Wire>
Lines totals(Wire wire) {
  Topology topology;
  wire(stream(topology, "in", serde::string, serde::int64))
      .to_stream()
      .flat_map([](const auto&, const auto& total) {
        std::vector<std::pair<Key, std::string>> rows;
        if (total) rows.emplace_back("", show(*total));
        return rows;
      })
      .to("out", serde::string, serde::string);
  TestDriver driver{topology};
  auto in = driver.topic("in", serde::string, serde::int64);
  in.write("k", 1, at(0));
  in.write("k", 2, at(20));
  in.write("k", 3, at(10));
  Lines lines;
  for (const auto& record : text_topic(driver, "out").read()) lines.push_back(record.value);
  return lines;
}

template <class Function>
Lines reduced(Function function) {
  return totals([&](const Numbers& in) { return in.group_by_key().reduce("r", function); });
}

Lines aggregated(const Sums& sums) {
  return totals(
      [&](const Numbers& in) { return in.group_by_key().aggregate("a", serde::int64, sums); });
}

Lines sums() { return {"1", "3", "6"}; }

TEST_SUITE_BEGIN("stock processors");

TEST_CASE("reduce takes a function that returns the new total") {
  CHECK(reduced([](Number a, Number b) { return a + b; }) == sums());
  CHECK(reduced([](const Number& a, const Number& b) { return a + b; }) == sums());
  CHECK(reduced([](auto a, auto b) { return a += b; }) == sums());
  CHECK(reduced([](const auto& a, const auto& b) { return a + b; }) == sums());
  CHECK(reduced(std::plus<>{}) == sums());
  CHECK(reduced(std::ranges::max) == Lines{"1", "2", "3"});
  CHECK(reduced(added) == sums());
  CHECK(reduced(std::ref(added)) == sums());
  CHECK(reduced(std::function<Number(Number, Number)>{added}) == sums());
}

TEST_CASE("what a function returns is ignored if it changes the total in place") {
  CHECK(reduced([](Number& a, Number b) { return a += b; }) == sums());
  CHECK(reduced([](Number& a, Number) { return a++; }) == Lines{"1", "2", "3"});
  CHECK(reduced([](auto& a, auto b) { return std::exchange(a, a + b); }) == sums());
  CHECK(reduced([](auto&& a, auto&& b) { return std::exchange(a, a + b); }) == sums());
  CHECK(reduced([](auto&&... all) { add_in_place(all...); }) == sums());
  CHECK(reduced([](auto& least, auto value) {
          least = std::min(least, value);
          return value;
        }) == Lines{"1", "1", "1"});
  CHECK(reduced(add_in_place) == sums());
  CHECK(reduced(std::ref(add_in_place)) == sums());
  CHECK(reduced(std::bind_front(add_in_place)) == sums());
  CHECK(reduced(std::function<void(Number&, Number)>{add_in_place}) == sums());

  const Aggregator<Key, Number, std::set<Number>> distinct{
      .add = [](auto& set, const auto&, Number value) { return set.insert(value).second; }};
  std::set<Number> seen;
  distinct.add(seen, "k", 4);
  CHECK(seen.contains(4));
}

TEST_CASE("windows and sessions take functions that return the new total") {
  CHECK(totals([](const Numbers& in) {
          return in.group_by_key().windowed_by(Tumbling{1s, 0s}).reduce("r", added);
        }) == sums());
  CHECK(totals([](const Numbers& in) {
          return in.group_by_key().windowed_by(Sliding{1s, 0s}).reduce("r", added);
        }).back() == "6");
  CHECK(totals([](const Numbers& in) {
          return in.group_by_key().windowed_by(Sessions{10ms, 1s}).reduce("r", added);
        }) == Lines{"1", "2", "6"});
  CHECK(totals([](const Numbers& in) {
          return in.group_by_key()
              .windowed_by(Sessions{10ms, 1s})
              .aggregate("a", serde::int64,
                         {.initial = 0,
                          .add = [](Number a, const Key&, Number b) { return a + b; },
                          .merge = std::plus<>{}});
        }) == Lines{"1", "2", "6"});
}

TEST_CASE("a grouped table takes functions that return the new total") {
  const auto grouped = [](const Numbers& in) {
    return in.to_table("t").group_by([](const Key& key, Number) { return key; });
  };
  CHECK(totals([&](const Numbers& in) {
          return grouped(in).reduce("r", std::plus<>{}, std::minus<>{});
        }) == Lines{"1", "2", "3"});
  CHECK(totals([&](const Numbers& in) {
          return grouped(in).aggregate(
              "a", serde::int64,
              {.initial = 10,
               .add = [](auto a, const auto&, auto b) { return a + b; },
               .subtract = [](auto a, const auto&, auto b) { return a - b; }});
        }) == Lines{"11", "12", "13"});
}

TEST_CASE("an aggregation that is wired by hand takes such a function, and needs no initial") {
  Topology topology;
  const auto node = topology.processor<stock::Aggregate<Key, std::string, Number>>(
      "sizes", text_source(topology), topology.key_value_store("s", serde::string, serde::int64),
      serde::string,
      Aggregator<Key, std::string, Number>{
          .add = [](Number total, const Key&, const std::string&) { return total + 2; }},
      Emit::each_update);
  topology.sink("out", node.output(), serde::string, serde::nullable(serde::int64));
  TestDriver driver{topology};
  text_topic(driver, "in").write("k", "v");
  text_topic(driver, "in").write("k", "v");
  CHECK(pairs(driver.topic("out", serde::string, serde::int64)) == Lines{"k=2", "k=4"});
}

TEST_CASE("without an initial value, a total starts empty") {
  const Aggregator<Key, Number, std::string> digits{
      .add = [](std::string& total, const Key&, Number value) { total += show(value); },
      .merge = [](std::string& total, const std::string& more) { total += more; }};
  CHECK(totals([&](const Numbers& in) {
          return in.group_by_key().aggregate("a", serde::string, digits);
        }) == Lines{"1", "12", "123"});
  CHECK(totals([&](const Numbers& in) {
          return in.group_by_key()
              .windowed_by(Sessions{10ms, 1s})
              .aggregate("a", serde::string, digits);
        }) == Lines{"1", "2", "123"});
}

TEST_CASE("without an initial value, a total of the values' type starts as the first value") {
  CHECK(aggregated({.add = [](Number& a, const Key&, Number b) { a *= b; }}) ==
        Lines{"1", "2", "6"});
}

TEST_CASE("an aggregator's functions may keep state") {
  CHECK(aggregated({.initial = 0, .add = [n = 0](auto& a, auto&, auto) mutable { a += ++n; }}) ==
        sums());
  CHECK(aggregated({.initial = 0,
                    .add = [n = 0](auto a, auto&, auto) mutable { return a + ++n; }}) == sums());
}

TEST_CASE("an aggregator's functions may be members of the total") {
  Money money{1};
  Aggregator<Key, Money, Money>{.merge = &Money::add}.merge(money, {2});
  CHECK(money.cents == 3);
  Aggregator<Key, Money, Money>{.merge = &Money::plus}.merge(money, {3});
  CHECK(money.cents == 6);
}

TEST_CASE("an aggregator's members can be empty, copied and called") {
  Sums aggregator{.add = {}, .subtract = nullptr, .merge = std::function<Number(Number, Number)>{}};
  CHECK(!aggregator.add);
  CHECK((aggregator.subtract == nullptr));
  CHECK(!aggregator.merge);

  aggregator.add = [](Number& total, const Key&, Number value) { total += value; };
  const Add copy = aggregator.add;
  aggregator.subtract = copy;
  Add& same = aggregator.subtract;
  Number total = 0;
  aggregator.add(total, "k", 1);
  copy(total, "k", 2);
  same(total, "k", 3);
  CHECK(total == 6);

  aggregator.add = {};
  aggregator.subtract = nullptr;
  CHECK(!aggregator.add);
  CHECK(!same);
}

TEST_CASE("a store's update takes a function that returns the new value") {
  StoreRig<TextStore> rig{declare_text_store()};
  rig.call(5, [](TextStore& store) {
    store.update("k", [](const std::string& text) { return text + "a"; });
    store.update("k", [](auto text) { return text += "b"; });
    store.update("k", [](auto&& text) { return std::exchange(text, text + "c"); });
    store.update("k", [](const std::string& text, Update&) { return text + "d"; });
    CHECK(store.get("k") == "abcd");
  });
}

TEST_CASE("a store's update may change the time alone") {
  StoreRig<TextStore> rig{declare_text_store()};
  rig.call(5, [](TextStore& store) {
    store.update("k", [](const std::string&, Update& update) { update.time = at(7); });
    store.update("k", [](const auto&, auto& update) { update.time = *update.previous_time + 1ms; });
    store.update("k", [](std::string&, Update& update) { CHECK(update.previous_time == at(8)); });
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test::aggregators
