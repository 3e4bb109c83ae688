// What tests/conformance cannot compare with Java: emitting at commits, and Weir's own additions.

#include "../api/support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

auto texts(Topology& topology, const std::string& topic = "in") {
  return stream(topology, topic, serde::string, serde::string);
}

template <class Key>
void write_counts(const Table<Key, std::int64_t>& counts) {
  counts.to_stream()
      .map([](const Key& key, const std::optional<std::int64_t>& count) {
        return std::pair{show(key), count ? show(*count) : "erased"s};
      })
      .to("out", serde::string, serde::string);
}

struct EmitRig {
  explicit EmitRig(const Topology& topology, TestOptions options = {})
      : driver{topology, (options.settings.set("log.level", "error"), std::move(options))} {}

  void write(const std::string& key, std::int64_t time, const std::string& value = "v") {
    in.write(key, value, at(time));
  }

  TestDriver driver;
  TextTopic in = driver.topic("in", serde::string, serde::string);
  TextTopic out = driver.topic("out", serde::string, serde::string);
};

TEST_SUITE_BEGIN("stock processors");

TEST_CASE("at a commit, each changed total is emitted once with its last value") {
  Topology topology;
  write_counts(texts(topology).group_by_key().count("n", {.emit = Emit::at_commit}));
  EmitRig rig{topology, {.commit_each_record = false}};
  rig.write("a", 5);
  rig.write("b", 7);
  rig.write("a", 3);
  CHECK(timed(rig.out).empty());
  rig.driver.commit();
  CHECK(timed(rig.out) == Lines{"a=2@5", "b=1@7"});
  rig.write("b", 9);
  rig.driver.restart();
  CHECK(timed(rig.out) == Lines{"b=2@9"});
}

TEST_CASE("at a commit, a regrouping hears of the value that it last saw") {
  Topology topology;
  write_counts(texts(topology)
                   .group_by_key()
                   .count("n", {.emit = Emit::at_commit})
                   .group_by([](const auto&, std::int64_t count) { return show(count); })
                   .count("ranks"));
  EmitRig rig{topology, {.commit_each_record = false}};
  rig.write("a", 1);
  rig.driver.commit();
  rig.write("a", 2);
  rig.write("a", 3);
  rig.driver.commit();
  CHECK(pairs(rig.out) == Lines{"1=1", "1=0", "3=1"});
}

TEST_CASE("a new total takes nothing out of the group of its initial value, as Java's does") {
  Topology topology;
  write_counts(texts(topology)
                   .group_by_key()
                   .count("n")
                   .group_by([](const auto&, std::int64_t count) { return show(count % 2); })
                   .count("parities"));
  EmitRig rig{topology};
  for (const char* key : {"a", "a", "b"}) rig.write(key, 1);
  CHECK(pairs(rig.out) == Lines{"1=1", "1=0", "0=1", "1=1"});
}

TEST_CASE("at a commit, only sessions that were emitted before are erased") {
  Topology topology;
  write_counts(texts(topology)
                   .group_by_key()
                   .windowed_by(Sessions{10ms, 1s})
                   .count("n", {.emit = Emit::at_commit}));
  EmitRig rig{topology, {.commit_each_record = false}};
  rig.write("a", 1);
  rig.write("a", 2);
  rig.driver.commit();
  rig.write("a", 3);
  rig.write("a", 4);
  rig.driver.commit();
  CHECK(pairs(rig.out) == Lines{"a[1,2]=2", "a[1,2]=erased", "a[1,4]=4"});
}

TEST_CASE("at a commit, a session that has changed and then expired is not erased") {
  Topology topology;
  write_counts(texts(topology)
                   .group_by_key()
                   .windowed_by(Sessions{10ms, 1s})
                   .count("n", {.emit = Emit::at_commit}));
  EmitRig rig{topology, {.commit_each_record = false}};
  rig.write("a", 1);
  rig.write("a", 5);
  rig.driver.commit();
  rig.write("a", 3);
  rig.write("b", 9000);
  rig.driver.commit();
  CHECK(pairs(rig.out) == Lines{"a[1,5]=2", "a[1,5]=3", "b[9000,9000]=1"});
}

TEST_CASE("a jump in time loses no window that is emitted on close, and the end closes the rest") {
  const auto check = [](auto windows, const Lines& after_jump, const Lines& at_end) {
    Topology topology;
    write_counts(
        texts(topology).group_by_key().windowed_by(windows).count("n", {.emit = Emit::on_close}));
    EmitRig rig{topology};
    rig.write("a", 100);
    rig.write("b", 9000);
    CHECK(pairs(rig.out) == after_jump);
    rig.driver.finish();
    CHECK(pairs(rig.out) == at_end);
  };
  check(Tumbling{10ms, 0s}, {"a[100,110]=1"}, {"b[9000,9010]=1"});
  check(Sliding{10ms, 0s}, {"a[90,100]=1"}, {"b[8990,9000]=1"});
  check(Sessions{10ms, 0s}, {"a[100,100]=1"}, {"b[9000,9000]=1"});
}

TEST_CASE("a session that was emitted on close is in no later one, however long it is kept") {
  for (const Duration retention : {12ms, 3'600'000ms}) {
    CAPTURE(retention.count());
    Topology topology;
    write_counts(texts(topology)
                     .group_by_key()
                     .windowed_by(Sessions{10ms, 0s})
                     .count("n", {.emit = Emit::on_close, .retention = retention}));
    EmitRig rig{topology};
    rig.write("a", 100);
    rig.write("b", 115);
    rig.write("a", 108);
    rig.driver.finish();
    CHECK(pairs(rig.out) == Lines{"a[100,100]=1", "a[108,108]=1", "b[115,115]=1"});
  }
}

TEST_CASE("a late record is counted for each window and offered once, also after a restart") {
  Topology topology;
  const auto counts = texts(topology).group_by_key().windowed_by(Hopping{10ms, 5ms, 0s}).count("n");
  counts.late().to("out", serde::string, serde::string);
  EmitRig rig{topology};
  rig.write("a", 100);
  rig.driver.restart();
  rig.write("b", 50, "missed both");
  rig.write("c", 97, "missed one");
  rig.write("d", 100, "in time");
  CHECK(pairs(rig.out) == Lines{"b=missed both", "c=missed one"});
  CHECK(rig.driver.dropped("late") == 3);
}

TEST_CASE("a windowed reduce drops null values, where Java would pass them to the reducer") {
  Topology topology;
  stream(topology, "in", serde::string, serde::nullable(serde::string))
      .group_by_key()
      .windowed_by(Tumbling{10ms, 0s})
      .reduce("n", [](std::string& total, const std::string& value) { total += value; });
  TestDriver driver{topology};
  driver.topic("in", serde::string, serde::nullable(serde::string)).write("a", std::nullopt);
  CHECK(driver.dropped("null value") == 1);
}

TEST_CASE("an id is let through once within its time, across restarts") {
  Topology topology;
  texts(topology)
      .deduplicate("seen", 10ms, [](const auto&, const std::string& value) { return value; })
      .to("out", serde::string, serde::string);
  EmitRig rig{topology};
  rig.write("a", 100, "x");
  rig.write("a", 101, "y");
  rig.write("b", 102, "x");
  rig.driver.restart();
  rig.write("a", 109, "x");
  rig.write("a", 110, "x");
  CHECK(timed(rig.out) == Lines{"a=x@100", "a=y@101", "b=x@102", "a=x@110"});
  CHECK(rig.driver.dropped("duplicate") == 1);
}

TEST_CASE("a changed key is repartitioned before a store, and an unchanged one is not") {
  Topology topology;
  const auto in = texts(topology);
  in.map_values([](const auto&, const std::string& value) { return value; })
      .group_by_key()
      .count("same");
  write_counts(
      in.group_by([](const auto&, const std::string& value) { return value; }).count("other"));
  CHECK(topology.describe().find("same-repartition") == std::string::npos);
  EmitRig rig{topology, {.partitions = 5}};
  for (const char* key : {"a", "b", "c", "d"}) rig.write(key, 1);
  CHECK(pairs(rig.out) == Lines{"v=1", "v=2", "v=3", "v=4"});
}

TEST_CASE("a foreign-key join finds rows in other partitions, and follows both sides") {
  Topology topology;
  const auto rows = [&](const std::string& topic) {
    return table(topology, topic + "-rows", topic, serde::string, serde::string);
  };
  rows("in")
      .join(
          "joined", rows("shops"), [](const auto&, const std::string& shop) { return shop; },
          [](const std::string& shop, const std::string& town) { return shop + town; },
          serde::string)
      .to("out", serde::string, serde::string);
  EmitRig rig{topology, {.partitions = 5}};
  auto shops = rig.driver.topic("shops", serde::string, serde::string);
  shops.write("s", "1");
  for (const char* key : {"a", "b", "c"}) rig.write(key, 1, "s");
  shops.write("t", "2");
  rig.write("b", 2, "t");
  CHECK(pairs(rig.out) == Lines{"a=s1", "b=s1", "c=s1", "b=t2"});
  shops.write("s", "3");
  CHECK(sorted(pairs(rig.out)) == Lines{"a=s3", "c=s3"});
}

TEST_CASE("a step that cannot work is refused by name") {
  Topology topology;
  const auto in = texts(topology);
  const auto groups = in.group_by_key();
  const auto refusal = [](const std::function<void()>& add) { return error_of<UsageError>(add); };
  CHECK(refusal([&] { groups.count("a", {.emit = Emit::on_close}); }) ==
        Mentions{"'a'", "windows"});
  CHECK(refusal([&] { groups.windowed_by(Tumbling{0ms, 0s}).count("b"); }) ==
        Mentions{"'b'", "advance"});
  CHECK(refusal([&] { groups.windowed_by(Tumbling{9ms, 0s}).count("c", {.retention = 1ms}); }) ==
        Mentions{"'c'", "retention"});
  CHECK(refusal([&] {
          in.group_by([](const auto&, const auto&) { return Timestamp{}; }).count("d");
        }) == Mentions{"'d'", "with_key_serde"});
  const auto some = groups.count("e").filter([](const auto&, std::int64_t) { return true; });
  CHECK(refusal([&] { static_cast<void>(some.store()); }) == Mentions{"materialize"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
