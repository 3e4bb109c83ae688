#include <stdexcept>

#include "support.hpp"

namespace weir::api_test {
namespace {

/// Notes each of its calls, and passes records on.
Plain::Script tracing(Lines& calls) {
  const auto note = [&calls](const std::string& what, const Plain& step) {
    calls.push_back(what + " " + std::string{step.context().name()});
  };
  return {.init = [note](Plain& step) { note("init", step); },
          .process =
              [note](Plain& step, const Text& record) {
                note("enter", step);
                step.pass(record);
                note("leave", step);
              },
          .close = [note](Plain& step) { note("close", step); }};
}

/// The topic's new records as "key/partition".
Lines places(TextTopic& topic) {
  Lines lines;
  for (const auto& record : topic.read()) {
    lines.push_back(record.key + "/" + show(record.partition.value_or(-1)));
  }
  return lines;
}

void count_by_key(Stateful& step, const Text& record) {
  step.store().update(record.key(), [](std::string& marks) { marks += "|"; });
  step.out.forward(record.key(), show(step.store().get(record.key())));
}

class Pricing final : public Processor<std::string, std::string> {
 public:
  using Prices = KeyValueStore<std::string, std::int64_t>;
  Output<std::string, std::int64_t> out;

  Pricing(Prices prices, std::int64_t fallback) : prices_{prices}, fallback_{fallback} {}

  void process(const Record& order) override {
    out.forward(order.value(), prices_.get(order.key()).value_or(fallback_));
  }
  void on_price(const weir::Record<std::string, std::int64_t>& price) {
    prices_.put(price.key(), price.value());
  }

 private:
  Prices prices_;
  std::int64_t fallback_;
};

/// Numbers the records that this instance has seen.
class Numbering final : public Processor<std::string_view, Unit> {
 public:
  Output<std::string_view, std::int64_t> out;

  void process(const Record& record) override { out.forward(record.key(), ++seen_); }

 private:
  std::int64_t seen_ = 0;
};

TEST_SUITE_BEGIN("processors");

TEST_CASE("init and close run in the order in which the nodes were added") {
  Lines calls;
  Topology topology;
  const auto in = text_source(topology);
  const auto z = topology.processor<Plain>("z", in, tracing(calls));
  topology.processor<Plain>("a", in, tracing(calls));
  topology.processor<Plain>("m", z.output(), tracing(calls));
  TestDriver driver{topology};
  CHECK(std::exchange(calls, {}) == Lines{"init z", "init a", "init m"});

  driver.restart();
  CHECK(calls == Lines{"close z", "close a", "close m", "init z", "init a", "init m"});
}

TEST_CASE("every processor is closed even if one throws") {
  Lines calls;
  bool fail = true;
  Topology topology;
  const auto in = text_source(topology);
  topology.processor<Plain>("a", in, Plain::Script{.close = [&](Plain&) {
                              if (std::exchange(fail, false)) throw std::runtime_error{"stuck"};
                            }});
  topology.processor<Plain>("b", in, tracing(calls));
  std::string said;
  TestDriver driver{topology, {.handlers = log_to(said)}};
  try {
    driver.restart();
  } catch (const std::exception& error) {
    said += error.what();
  }
  CHECK(std::ranges::count(calls, "close b") == 1);
  CHECK(said == Mentions{"stuck"});
}

TEST_CASE("forward is depth first, to children in the order in which they were added") {
  Lines calls;
  Topology topology;
  const auto root = topology.processor<Plain>("root", text_source(topology), tracing(calls));
  const auto first = topology.processor<Plain>("first", root.output(), tracing(calls));
  topology.processor<Plain>("second", root.output(), tracing(calls));
  text_sink(topology, topology.processor<Plain>("leaf", first.output(), tracing(calls)).output());
  Rig rig{topology};
  calls.clear();

  rig.in.write("k", "v", at(5));
  CHECK(calls == Lines{"enter root", "enter first", "enter leaf", "leave leaf", "leave first",
                       "enter second", "leave second", "leave root"});
  CHECK(timed(rig.out) == Lines{"k=v@5"});
}

TEST_CASE("init may not forward, and a time may not be negative") {
  CHECK_THROWS_AS(
      TestDriver{step_topology({.init = [](Plain& step) { step.out.forward("", ""); }})}, Error);
  Rig rig{step_topology(
      {.process = [](Plain& step, const Text&) { step.out.forward("k", "v", at(-5)); }})};
  CHECK(error_of<RecordError>([&] { rig.in.write("k", "v"); }) == Mentions{"step", "-5"});
}

TEST_CASE("each named output reaches only what is wired to it") {
  const Plain::Script route{.process = [](Plain& step, const Text& record) {
    (record.value() == "good" ? step.out : step.other).forward(record.key(), record.value());
  }};
  Topology topology;
  const auto node = topology.processor<Plain>("route", text_source(topology), route);
  text_sink(topology, node.output());
  text_sink(topology, node.output(&Plain::other), "rejected");
  Rig rig{topology};

  rig.in.write("a", "good");
  rig.in.write("b", "bad");
  CHECK(pairs(rig.out) == Lines{"a=good"});
  CHECK(pairs(text_topic(rig.driver, "rejected")) == Lines{"b=bad"});
}

TEST_CASE("a merged flow has the records of all of its parts") {
  const Plain::Script mark{.process = [](Plain& step, const Text& record) {
    step.out.forward(record.key(), record.value() + "!");
  }};
  Topology topology;
  const auto in = text_source(topology);
  const auto marked = topology.processor<Plain>("mark", in, mark).output();
  text_sink(topology, topology.merge(in, marked, text_source(topology, "side")));
  Rig rig{topology};

  rig.in.write("a", "1");
  text_topic(rig.driver, "side").write("b", "2");
  CHECK(pairs(rig.out) == Lines{"a=1!", "a=1", "b=2"});
}

TEST_CASE("a processor takes inputs of several types, and arguments besides its stores") {
  Topology topology;
  const auto store = topology.key_value_store("latest", serde::string, serde::int64);
  const auto node =
      topology.processor<Pricing>("price", text_source(topology), store, -1)
          .input(topology.source("prices", serde::string, serde::int64), &Pricing::on_price);
  topology.sink("out", node.output(), serde::string, serde::int64);
  Rig rig{topology, {.partitions = 4}};

  rig.in.write("pen", "early");
  rig.driver.topic("prices", serde::string, serde::int64).write("pen", 30);
  rig.in.write("pen", "late");
  CHECK(pairs(rig.driver.topic("out", serde::string, serde::int64)) ==
        Lines{"early=-1", "late=30"});
}

TEST_CASE("each task has its own processor, whose members a restart loses") {
  Topology topology;
  const auto in = topology.source("in", serde::string_view, serde::unit);
  topology.sink("out", topology.processor<Numbering>("number", in).output(), serde::string_view,
                serde::int64);
  Rig rig{topology, {.partitions = 2}};

  rig.in.write({.key = "a", .partition = 0});
  rig.in.write({.key = "b", .partition = 1});
  rig.in.write({.key = "c", .partition = 0});
  rig.driver.restart();
  rig.in.write({.key = "d", .partition = 0});
  CHECK(pairs(rig.driver.topic("out", serde::string, serde::int64)) ==
        Lines{"a=1", "b=1", "c=2", "d=1"});
}

TEST_CASE("a forwarded record inherits time and headers unless it is given others") {
  const Plain::Script vary{.process = [](Plain& step, const Text&) {
    step.out.forward("both", "", at(9), {{"new", "n"}});
    step.out.forward("time", "", at(8));
    step.out.forward("neither", "");
  }};
  const Plain::Script relay{.process = [](Plain& step, const Text& record) { step.pass(record); }};
  Topology topology;
  const auto varied = topology.processor<Plain>("vary", text_source(topology), vary).output();
  text_sink(topology, topology.processor<Plain>("relay", varied, relay).output());
  Rig rig{topology};

  const Headers headers{{"h", "1"}, {"h", ""}, {"null", std::nullopt}};
  rig.in.write({"k", "v", at(5), headers});
  const std::vector<TestRecord<std::string, std::string>> expected{
      {"both", "", at(9), {{"new", "n"}}, 0},
      {"time", "", at(8), headers, 0},
      {"neither", "", at(5), headers, 0}};
  CHECK(rig.out.read() == expected);
}

TEST_CASE("a record's origin is that of the input, however deep it is") {
  const Plain::Script rekey{.process = [](Plain& step, const Text&) { step.out.forward("k", ""); }};
  const Plain::Script locate{.process = [](Plain& step, const Text& record) {
    const Origin& origin = record.origin();
    CHECK(step.context().partition() == origin.partition);
    step.out.forward(std::string{origin.topic}, show(origin.partition) + ":" + show(origin.offset));
  }};
  Topology topology;
  const auto keyed = topology.processor<Plain>("rekey", text_source(topology), rekey).output();
  text_sink(topology, topology.processor<Plain>("locate", keyed, locate).output());
  Rig rig{topology, {.partitions = 3}};

  for (const std::int32_t partition : {2, 0, 2}) rig.in.write({.partition = partition});
  CHECK(pairs(rig.out) == Lines{"in=2:0", "in=0:0", "in=2:1"});
}

TEST_CASE("a sink hashes the key as Java does, wherever the record came from") {
  Rig rig{pipe_topology(), {.partitions = 4}};
  for (const std::string key : {"21", "foobar", "abc"}) rig.in.write({.key = key, .partition = 1});
  CHECK(places(rig.out) == Lines{"21/0", "foobar/2", "abc/3"});
}

TEST_CASE("a partitioner picks one partition, several or none") {
  const auto pick = [](const Text& record, std::int32_t count) -> Partitions {
    if (record.key() == "last") return count - 1;
    if (record.key() == "many") return std::vector<std::int32_t>{0, 2};
    if (record.key() == "beyond") return count + 70;
    return std::vector<std::int32_t>{};
  };
  Rig rig{pipe_topology({}, {.partitioner = pick}), {.partitions = 4}};
  for (const std::string key : {"last", "none", "many"}) rig.in.write(key, "");
  CHECK(places(rig.out) == Lines{"last/3", "many/0", "many/2"});
  CHECK(rig.driver.dropped("no partition") == 1);
  CHECK(error_of<RecordError>([&] { rig.in.write("beyond", ""); }) == Mentions{"out", "74"});
}

TEST_CASE("a sink may pick each record's topic") {
  Rig rig{pipe_topology({}, {.topic = [](const Text& record) { return "to-" + record.key(); }})};
  rig.in.write("a", "1");
  rig.in.write("b", "2");
  rig.in.write("a", "3");
  CHECK(pairs(text_topic(rig.driver, "to-a")) == Lines{"a=1", "a=3"});
  CHECK(pairs(text_topic(rig.driver, "to-b")) == Lines{"b=2"});
}

TEST_CASE("equal keys meet in one task after a repartition, and stay apart if that is meant") {
  const auto count_across_partitions = [](bool repartition) {
    Topology topology;
    auto flow = text_source(topology);
    flow = repartition ? topology.repartition("keyed", flow, serde::string, serde::string)
                       : topology.mark_as_partitioned(flow);
    const Stateful::Script count{.process = count_by_key};
    text_sink(topology,
              topology.processor<Stateful>("count", flow, count, text_store(topology)).output());
    Rig rig{topology, {.partitions = 3}};
    for (const std::int32_t partition : {0, 1, 2})
      rig.in.write({.key = "k", .partition = partition});
    return pairs(rig.out);
  };
  CHECK(count_across_partitions(false) == Lines{"k=|", "k=|", "k=|"});
  CHECK(count_across_partitions(true) == Lines{"k=|", "k=||", "k=|||"});
}

TEST_CASE("a repartition has its own topic, partition count and partitioner") {
  const auto last = [](const Text&, std::int32_t count) -> Partitions { return count - 1; };
  Topology topology;
  text_sink(topology, topology.repartition("wide", text_source(topology), serde::string,
                                           serde::string, {.partitions = 5, .partitioner = last}));
  Rig rig{topology, {.partitions = 2, .settings = {{"application.id", "app"}}}};

  rig.in.write({"abc", "v", at(7), {{"h", "1"}}});
  using Records = std::vector<TestRecord<std::string, std::string>>;
  CHECK(text_topic(rig.driver, "app-wide-repartition").read() ==
        Records{{"abc", "v", at(7), {{"h", "1"}}, 4}});
  CHECK(rig.out.read() == Records{{"abc", "v", at(7), {{"h", "1"}}, 1}});
}

TEST_CASE("commits follow the interval and requests, and encode each key once") {
  const auto process = [](Stateful& step, const Text& record) {
    step.store().put(record.key(), record.value());
    if (record.value() == "urgent") step.context().request_commit();
  };
  StoreRig<TextStore> rig{
      declare_text_store(),
      {.process = process},
      {.commit_each_record = false, .settings = {{"commit.interval.ms", "500"}}}};
  auto changelog = text_topic(rig.driver(), "test-state-changelog");

  rig.in().write("k", "1");
  rig.in().write("k", "2");
  rig.driver().advance(499ms);
  CHECK(pairs(changelog) == Lines{});
  rig.driver().advance(1ms);
  CHECK(pairs(changelog) == Lines{"k=2"});
  rig.in().write("k", "urgent");
  CHECK(pairs(changelog) == Lines{"k=urgent"});
  rig.in().write("k", "3");
  CHECK(pairs(changelog) == Lines{});
}

TEST_CASE("before_commit sees what changed, at wall-clock time, and its writes are in the commit") {
  const auto init = [](Stateful& step) {
    step.context().before_commit([&step] {
      for (const auto& [key, value] : step.store().changed()) step.out.forward(key, value);
      if (step.store().contains("z")) step.store().put("z", "seen");
    });
  };
  StoreRig<TextStore> rig{
      declare_text_store(), {.init = init}, {.commit_each_record = false, .wall_time = at(900)}};

  rig.call(1, [](TextStore& store) {
    store.put("z", "1");
    store.put("gone", "2");
    store.put("a", "3");
  });
  rig.call(2, [](TextStore& store) {
    store.put("z", "4");
    store.erase("gone");
  });
  CHECK(timed(rig.out()) == Lines{});
  rig.driver().commit();
  CHECK(timed(rig.out()) == Lines{"z=4@900", "a=3@900"});
  CHECK(std::ranges::count(timed(raw_topic(rig.driver(), "test-state-changelog")), "z=seen@900") ==
        1);

  rig.call(3, [](TextStore& store) {
    CHECK(store.get("a") == Bytes{"3"});
    store.put("b", "5");
  });
  rig.driver().commit();
  CHECK(pairs(rig.out()) == Lines{"b=5"});
}

TEST_CASE("at_end runs once, at stream time, and only when the input is over") {
  Rig rig{step_topology({.init =
                             [](Plain& step) {
                               step.context().at_end([&step] { step.out.forward("end", ""); });
                             }}),
          {.wall_time = at(900)}};
  rig.in.write("k", "v", at(20));
  rig.in.write("k", "v", at(10));
  rig.driver.restart();
  CHECK(timed(rig.out) == Lines{});
  rig.driver.finish();
  CHECK(timed(rig.out) == Lines{"end=@20"});
}

TEST_CASE("what one at_end emits through a repartition arrives before the next at_end") {
  Lines calls;
  const Plain::Script upper{.init = [](Plain& step) {
    step.context().at_end([&step] { step.out.forward("k", "last"); });
  }};
  const Plain::Script lower{
      .init = [&](Plain& step) { step.context().at_end([&] { calls.emplace_back("end"); }); },
      .process = [&](Plain&, const Text& record) { calls.push_back(record.value()); }};
  Topology topology;
  const auto flow = topology.processor<Plain>("upper", text_source(topology), upper).output();
  topology.processor<Plain>(
      "lower", topology.repartition("moved", flow, serde::string, serde::string), lower);
  TestDriver driver{topology};

  text_topic(driver, "in").write("k", "v", at(1));
  driver.finish();
  CHECK(calls == Lines{"last", "end"});
}

TEST_CASE("a saved number belongs to its task, is shared by name and survives a restart") {
  const Plain::Script count{.process = [](Plain& step, const Text& record) {
    ++step.context().saved("seen", 100);
    step.pass(record);
  }};
  const Plain::Script report{.process = [](Plain& step, const Text&) {
    step.out.forward(show(step.context().saved("seen")), show(step.context().saved("unset")));
  }};
  Topology topology;
  const auto counted = topology.processor<Plain>("count", text_source(topology), count).output();
  text_sink(topology, topology.processor<Plain>("report", counted, report).output());
  Rig rig{topology, {.partitions = 2}};

  rig.in.write({.partition = 0});
  rig.in.write({.partition = 0});
  rig.driver.restart();
  rig.in.write({.partition = 0});
  rig.in.write({.partition = 1});
  CHECK(pairs(rig.out) == Lines{"101=-1", "102=-1", "103=-1", "101=-1"});
}

TEST_CASE("drops are counted by reason, across tasks") {
  Rig rig{
      step_topology({.process = [](Plain& step,
                                   const Text& record) { step.context().drop(record.value()); }}),
      {.partitions = 2}};
  rig.in.write({.value = "bot", .partition = 0});
  rig.in.write({.value = "bot", .partition = 1});
  rig.in.write("k", "spam");
  CHECK(rig.driver.dropped("bot") == 2);
  CHECK(rig.driver.dropped("spam") == 1);
  CHECK(rig.driver.dropped("never") == 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
