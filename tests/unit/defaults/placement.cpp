// Equal keys meet, or nothing is computed from them.

#include "partitioning/partitioner.hpp"
#include "support.hpp"

namespace weir::defaults_test {
namespace {

using Placer = std::function<std::int32_t(const std::string&)>;

std::int32_t as_java(const std::string& key) { return partition_of(key, 4); }
std::int32_t as_librdkafka(const std::string& key) {
  return detail::Partitioner{detail::Partitioner::Hash::crc32, 4}.partition_of(key);
}
std::int32_t by_last_digit(const std::string& key) { return key.back() % 4; }

void place(TestDriver& driver, const std::string& topic, const std::string& key,
           std::int32_t partition) {
  text_topic(driver, topic).write({key, topic, {}, {}, partition});
}

void place_many(TestDriver& driver, const std::string& topic, const Placer& placer) {
  for (int id = 0; id < 100; ++id) {
    const std::string key = "c" + std::to_string(id);
    place(driver, topic, key, placer(key));
  }
}

/// Each writes "orders+in" for a key that both topics have.
const std::map<std::string, std::function<void(Topology&)>> meetings{
    {"table",
     [](Topology& topology) {
       words(topology, "orders")
           .left_join("join", table(topology, "rows", "in", serde::string, serde::string), with_row)
           .to("out", serde::string, serde::string);
     }},
    {"stream",
     [](Topology& topology) {
       words(topology, "orders")
           .left_join("join", words(topology), JoinWindow{1min, 1min, 1min}, with_row)
           .to("out", serde::string, serde::string);
     }},
    {"merge", [](Topology& topology) {
       words(topology, "orders")
           .merge(words(topology))
           .group_by_key()
           .reduce("both",
                   [](const std::string& all, const std::string& next) { return next + "+" + all; })
           .to_stream()
           .filter([](const std::string&, const auto& all) { return all != "in"; })
           .to("out", serde::string, serde::nullable(serde::string));
     }}};

constexpr auto one_key = [](const std::string&, const std::string&) { return "all"s; };

TEST_CASE("inputs that different partitioners have placed give no wrong result") {
  for (const auto& meeting : meetings) {
    CAPTURE(meeting.first);
    TestDriver driver{built(meeting.second), {.partitions = 4, .wall_time = noon}};
    place_many(driver, "in", as_librdkafka);
    CHECK(error_of<Error>([&] { place_many(driver, "orders", as_java); }) ==
          Mentions{"CRC-32", "repartition", "mark_as_partitioned"});
    for (const auto& result : text_topic(driver, "out").read()) CHECK(result.value == "orders+in");
  }
}

TEST_CASE("any partitioner that places all inputs alike is accepted") {
  for (const auto& meeting : meetings) {
    for (const Placer placer : {as_java, as_librdkafka, by_last_digit}) {
      CAPTURE(meeting.first);
      TestDriver driver{built(meeting.second), {.partitions = 4, .wall_time = noon}};
      place_many(driver, "in", placer);
      driver.restart();
      place_many(driver, "orders", placer);
      CHECK(std::ranges::count(rows_in(driver, serde::string), "orders+in",
                               [](const auto& row) { return row.second; }) == 100);
    }
  }
}

TEST_CASE("inputs that never meet may be placed differently") {
  TestDriver driver{
      built([](Topology& topology) {
        for (const std::string topic : {"in", "other", "third"})
          words(topology, topic).group_by_key().count(topic).to("out", serde::string, serde::int64);
      }),
      {.partitions = 4}};
  place_many(driver, "in", by_last_digit);
  place_many(driver, "other", as_librdkafka);
  place_many(driver, "third", [](const std::string& key) { return 3 - by_last_digit(key); });
  CHECK(raw_topic(driver, "out").read().size() == 300);
}

TEST_CASE("a partitioner of one's own is accepted when its partitions are read in turn") {
  TestDriver driver{counted_as("counts"), {.partitions = 4}};
  for (std::int32_t partition = 0; partition < 4; ++partition) {
    for (int id = 0; id < 100; ++id)
      place(driver, "in", show(partition) + "-" + show(id), partition);
    driver.restart();
  }
  CHECK(rows_in(driver, serde::int64).size() == 400);
}

TEST_CASE("a key in two partitions never has two counts") {
  TestDriver driver{counted_as("counts"), {.partitions = 4}};
  place(driver, "in", "k", 0);
  CHECK(error_of<Error>([&] { place(driver, "in", "k", 1); }) ==
        Mentions{"'counts'", "partition 0", "repartition"});
  CHECK(pairs(driver.topic("out", serde::string, serde::int64)) == Lines{"k=1"});
}

TEST_CASE("a repartition cures keys that lie in several partitions") {
  TestDriver driver{built([](Topology& topology) {
                      words(topology).repartition("keys").group_by_key().count("counts").to(
                          "out", serde::string, serde::int64);
                    }),
                    {.partitions = 4}};
  for (std::int32_t partition = 0; partition < 4; ++partition) place(driver, "in", "k", partition);
  CHECK(rows_in(driver, serde::int64)["k"] == 4);
}

TEST_CASE("an input that leaves its partitioner is refused after a restart too") {
  TestDriver driver{counted_as("counts"), {.partitions = 4}};
  place_many(driver, "in", as_java);
  driver.restart();
  CHECK(error_of<Error>([&] { place_many(driver, "in", as_librdkafka); }) ==
        Mentions{"'counts'", "murmur2"});
}

TEST_CASE("a lone misplaced record goes to the error policy, and many stop the task") {
  TestOptions options = under_policy("dead_letter");
  options.partitions = 4;
  TestDriver driver{counted_as("counts"), options};
  place_many(driver, "in", as_java);
  place(driver, "in", "c1", (as_java("c1") + 1) % 4);
  CHECK(pairs(text_topic(driver, "dead")) == Lines{"c1=in"});
  CHECK(error_of<Error>([&] { place_many(driver, "in", as_librdkafka); }) ==
        Mentions{"equal keys do not meet"});
}

TEST_CASE("null keys, and state that does not go by the input's key, may lie anywhere") {
  Topology topology;
  const auto bytes = serde::nullable(serde::string);
  const auto in = stream(topology, "in", bytes, serde::string);
  in.group_by_key().count("counts").to("counts", serde::string, serde::int64);
  const auto count_all = [](Stateful& step, const Text&) {
    step.store().update("all", [&](std::string& all) { step.out.forward("all", all += '|'); });
  };
  text_sink(topology,
            topology
                .processor<Stateful>("step", text_source(topology, "other"),
                                     Stateful::Script{.process = count_all}, text_store(topology))
                .output());
  TestDriver driver{topology, {.partitions = 4}};
  for (std::int32_t partition = 0; partition < 4; ++partition) {
    raw_topic(driver, "in").write({std::nullopt, "x", {}, {}, partition});
    place(driver, "other", "k", partition);
  }
  CHECK(pairs(text_topic(driver, "out")) == Lines(4, "all=|"));
}

TEST_CASE("a store after a new key is refused, unless the keys are placed or vouched for") {
  const auto total = [](const std::function<Words(const Words&)>& between) {
    TestDriver driver{built([&](Topology& topology) {
                        add_up(topology, between(words(topology).select_key(one_key)), "totals",
                               serde::string, serde::int64)
                            .to("out", serde::string, serde::int64);
                      }),
                      {.partitions = 4}};
    place_many(driver, "in", as_java);
    return rows_in(driver, serde::int64)["all"];
  };
  CHECK(error_of<UsageError>([&] { total(std::identity{}); }) ==
        Mentions{"'totals'", "repartition", "mark_as_partitioned"});
  CHECK(total([](const Words& in) { return in.repartition("all"); }) == 100);
  CHECK(total([](const Words& in) { return in.mark_as_partitioned(); }) < 100);
}

TEST_CASE("a processor that is wired by hand cannot split a key's entries unnoticed") {
  Topology topology;
  const auto rekey = [](Plain& step, const Text& record) {
    step.out.forward("all", record.value());
  };
  const auto rekeyed =
      topology.processor<Plain>("rekey", text_source(topology), Plain::Script{.process = rekey});
  topology.discard(topology
                       .processor<AddOne<std::string, std::int64_t>>(
                           "adder", rekeyed.output(),
                           topology.key_value_store("totals", serde::string, serde::int64))
                       .output());
  TestDriver driver{topology, {.partitions = 4}};
  CHECK(error_of<Error>([&] { place_many(driver, "in", as_java); }) ==
        Mentions{"'totals'", "changes the keys", "repartition"});
}

TEST_CASE("a change of the key's type ahead of a store is refused at the start") {
  class Unwrap final : public Processor<User, std::string> {
   public:
    Output<std::string, std::string> out;
    void process(const Record& record) override { out.forward(record.value(), record.value()); }
  };
  Topology topology;
  const auto users = topology.source("in", serde::json<User>(), serde::string);
  topology.processor<Stateful>("keep", topology.processor<Unwrap>("unwrap", users).output(),
                               Stateful::Script{}, text_store(topology));
  CHECK(error_of<UsageError>([&] { const TestDriver driver{topology, {.partitions = 2}}; }) ==
        Mentions{"'unwrap'", "'state'", "repartition"});
}

TEST_CASE("a global table finds a row whose equal key was written in other bytes") {
  TestDriver driver{built([](Topology& topology) {
    const auto user = [](const std::string& name, const std::string&) { return User{name}; };
    words(topology)
        .left_join(global_table(topology, "users", "users", serde::json<User>(), serde::string),
                   user, with_row)
        .to("out", serde::string, serde::string);
  })};
  raw_topic(driver, "users").write(R"({"name": "ann"})", "gold");
  text_topic(driver, "in").write("ann", "order");
  raw_topic(driver, "users").write(R"({ "name":"ann" })", std::nullopt);
  text_topic(driver, "in").write("ann", "order");
  CHECK(pairs(text_topic(driver, "out")) == Lines{"ann=order+gold", "ann=order+none"});
}

}  // namespace
}  // namespace weir::defaults_test
