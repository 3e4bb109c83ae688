// The end of a time to live is an erasure for all that follows.

#include "support.hpp"

namespace weir::defaults_test {
namespace {

constexpr auto by_city = [](const std::string&, const std::string& city) { return city; };

auto users_for_an_hour(Topology& topology) {
  return table(topology, "users", "in", serde::string, serde::string, {.time_to_live = 1h});
}

TEST_CASE("a regrouped table with a time to live counts each living row once") {
  TestDriver driver{built([](Topology& topology) {
                      users_for_an_hour(topology).group_by(by_city).count("cities").to(
                          "out", serde::string, serde::int64);
                    }),
                    {.wall_time = noon + 1000h}};
  auto in = text_topic(driver, "in");
  for (int day = 0; day < 5; ++day) {
    in.write("bob", "Rome", noon + (day * 24h));
    in.write("ann", "Oslo", noon + (day * 24h) + 1s);
    driver.restart();
  }
  CHECK(rows_in(driver, serde::int64)["Oslo"] == 1);
  in.write("bob", "Rome", noon + 500h);
  CHECK(rows_in(driver, serde::int64)["Oslo"] == 0);
  CHECK(rows_in(driver, serde::int64)["Rome"] == 1);
}

TEST_CASE("a row or a total that expires is erased in the output") {
  TestDriver driver{built([](Topology& topology) {
                      users_for_an_hour(topology).to("out", serde::string, serde::string);
                      words(topology, "clicks")
                          .group_by_key()
                          .count("clicks", {.store = {.time_to_live = 1h}})
                          .to("totals", serde::string, serde::int64);
                    }),
                    {.wall_time = noon + 1000h}};
  for (const char* topic : {"in", "clicks"}) {
    text_topic(driver, topic).write("ann", "Oslo", noon);
    text_topic(driver, topic).write("bob", "Rome", noon + 2h);
  }
  CHECK(rows_in(driver, serde::string) == std::map{std::pair{"bob"s, "Rome"s}});
  CHECK(rows_in(driver, serde::int64, "totals") == std::map{std::pair{"bob"s, std::int64_t{1}}});
}

TEST_CASE("a regrouped total cannot expire before its rows") {
  Topology topology;
  const auto users = table(topology, "users", "in", serde::string, serde::string);
  CHECK(error_of<UsageError>([&] {
          static_cast<void>(
              users.group_by(by_city).count("cities", {.store = {.time_to_live = 1s}}));
        }) == Mentions{"cities", "time to live"});
}

}  // namespace
}  // namespace weir::defaults_test
