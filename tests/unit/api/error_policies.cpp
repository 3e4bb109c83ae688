#include <array>
#include <stdexcept>

#include "support.hpp"

namespace weir::api_test {
namespace {

/// Text, except that it refuses to read "unreadable" and to write "unwritable".
struct Picky {
  using Value = std::string;
  static void encode(const std::string& value, std::string& out) {
    if (value == "unwritable") throw SerdeError{"out of ink"};
    out += value;
  }
  static void decode(std::string_view bytes, std::string& value) {
    if (bytes == "unreadable") throw SerdeError{"smudged"};
    value = bytes;
  }
};

/// How to make one stage of `fragile_topology` fail, and what is then reported.
struct Fault {
  Stage stage;
  std::string setting;
  std::string value;
  std::string node;
  std::string message;
  std::string reason;
};

std::array<Fault, 3> faults() {
  return {{{Stage::decoding, "deserialization.exception.handler", "unreadable", "in", "smudged",
            "decoding error"},
           {Stage::processing, "processing.exception.handler", "poison", "fussy", "indigestion",
            "processing error"},
           {Stage::producing, "production.exception.handler", "unwritable", "out", "out of ink",
            "producing error"}}};
}

/// "recorder" appends each value to its key's history and emits that to "audit". Only then does the
/// record pass "fussy" on its way to "out".
Topology fragile_topology() {
  const Stateful::Script record{.process = [](Stateful& step, const Text& input) {
    step.store().update(input.key(), [&](std::string& history) { history += input.value(); });
    step.other.forward(input.key(), show(step.store().get(input.key())));
    step.pass(input);
  }};
  const Plain::Script check{.process = [](Plain& step, const Text& input) {
    if (input.value() == "poison") throw std::domain_error{"indigestion"};
    step.out.forward(input.key(),
                     input.value() == "huge" ? std::string(1'234'000, 'x') : input.value());
  }};
  Topology topology;
  const auto recorder = topology.processor<Stateful>(
      "recorder", topology.source("in", serde::string, Picky{}), record, text_store(topology));
  text_sink(topology, recorder.output(&Stateful::other), "audit");
  topology.sink("out", topology.processor<Plain>("fussy", recorder.output(), check).output(),
                serde::string, Picky{});
  return topology;
}

/// Writes the bad value between two good ones, and checks that only those leave a trace.
void check_leaves_no_trace(Rig& rig, const std::string& bad, const std::string& reason) {
  rig.in.write("k", "a");
  rig.in.write("k", bad);
  rig.in.write("k", "b");
  CHECK(rig.driver.dropped(reason) == 1);
  rig.driver.restart();
  rig.in.write("k", "c");
  CHECK(pairs(rig.out) == Lines{"k=a", "k=b", "k=c"});
  CHECK(pairs(text_topic(rig.driver, "audit")) == Lines{"k=a", "k=ab", "k=abc"});
}

TestOptions skipping(bool commit_each_record = true) {
  return {.commit_each_record = commit_each_record,
          .settings = {{"processing.exception.handler", "skip"}}};
}

TEST_SUITE_BEGIN("error policies");

TEST_CASE("by default an error ends the task, and says where and why") {
  for (const Fault& fault : faults()) {
    CAPTURE(fault.setting);
    Rig rig{fragile_topology(), {.partitions = 8}};
    for (int i = 0; i < 12; ++i) rig.in.write({.key = "k", .value = "", .partition = 7});
    Failure failure;
    std::string text;
    try {
      rig.in.write({.key = "k", .value = fault.value, .partition = 7});
    } catch (const RecordError& error) {
      failure = error.failure();
      text = error.what();
    }
    CHECK(text == Mentions{fault.node, "in", "7", "12", fault.message});
    CHECK(failure.stage == fault.stage);
    CHECK(failure.node == fault.node);
    CHECK(failure.topic == "in");
    CHECK(failure.partition == 7);
    CHECK(failure.offset == 12);
    CHECK(failure.key == Bytes{"k"});
    CHECK(failure.value == Bytes{fault.value});
    CHECK(failure.message == Mentions{fault.message});
    CHECK(raw_topic(rig.driver, "test-state-changelog").read().size() == 12);
  }
}

TEST_CASE("a skipped record leaves no state change and no output") {
  for (const Fault& fault : faults()) {
    for (const bool commit_each_record : {true, false}) {
      CAPTURE(fault.setting);
      CAPTURE(commit_each_record);
      Rig rig{fragile_topology(),
              {.commit_each_record = commit_each_record, .settings = {{fault.setting, "skip"}}}};
      check_leaves_no_trace(rig, fault.value, fault.reason);
    }
  }
}

TEST_CASE("a stage's policy does not cover the other stages") {
  for (const Fault& skipped : faults()) {
    for (const Fault& fault : faults()) {
      if (fault.stage == skipped.stage) continue;
      CAPTURE(skipped.setting);
      CAPTURE(fault.value);
      Rig rig{fragile_topology(), {.settings = {{skipped.setting, "skip"}}}};
      CHECK_THROWS_AS(rig.in.write("k", fault.value), RecordError);
    }
  }
}

TEST_CASE("Java's handler classes and its default. prefix are understood") {
  const std::string key = "default.deserialization.exception.handler";
  const std::string package = "org.apache.kafka.streams.errors.";
  Rig lenient{fragile_topology(),
              {.settings = {{key, package + "LogAndContinueExceptionHandler"}}}};
  check_leaves_no_trace(lenient, "unreadable", "decoding error");
  Rig strict{fragile_topology(), {.settings = {{key, package + "LogAndFailExceptionHandler"}}}};
  CHECK_THROWS_AS(strict.in.write("k", "unreadable"), RecordError);
}

TEST_CASE("dead_letter, and skip with a topic set, undo the record and write it there") {
  for (const Fault& fault : faults()) {
    for (const std::string policy : {"dead_letter", "skip"}) {
      CAPTURE(fault.setting);
      CAPTURE(policy);
      Rig rig{
          fragile_topology(),
          {.settings = {{fault.setting, policy}, {"errors.dead.letter.queue.topic.name", "dead"}}}};
      check_leaves_no_trace(rig, fault.value, fault.reason);
      CHECK(pairs(text_topic(rig.driver, "dead")) == Lines{"k=" + fault.value});
    }
  }
}

TEST_CASE("a dead letter is the raw record with Kafka Streams' headers added") {
  for (const Fault& fault : faults()) {
    CAPTURE(fault.setting);
    Rig rig{fragile_topology(),
            {.partitions = 3,
             .settings = {{fault.setting, "dead_letter"},
                          {"errors.dead.letter.queue.topic.name", "dead"}}}};
    rig.in.write({"k", "good", at(90), {}, 2});
    rig.in.write({"k", fault.value, at(42), {{"trace", "t"}}, 2});

    const auto letters = text_topic(rig.driver, "dead").read();
    REQUIRE(letters.size() == 1);
    const Headers& headers = letters[0].headers;
    CHECK(letters[0].time == at(42));
    CHECK(header(headers, "trace") == Bytes{"t"});
    CHECK(header(headers, "__streams.errors.topic") == Bytes{"in"});
    CHECK(header(headers, "__streams.errors.partition") == Bytes{"2"});
    CHECK(header(headers, "__streams.errors.offset") == Bytes{"1"});
    CHECK(show(header(headers, "__streams.errors.message")) == Mentions{fault.message});
    CHECK(show(header(headers, "__streams.errors.exception")) ==
          Mentions{fault.stage == Stage::processing ? "domain_error" : "SerdeError"});
    CHECK(header(headers, "__streams.errors.stacktrace").has_value());
  }
}

TEST_CASE("a dead letter keeps a null key and an empty value apart") {
  Rig rig{pipe_topology(),
          {.settings = {{"deserialization.exception.handler", "dead_letter"},
                        {"errors.dead.letter.queue.topic.name", "dead"}}}};
  raw_topic(rig.driver, "in").write(std::nullopt, "");
  CHECK(pairs(raw_topic(rig.driver, "dead")) == Lines{"(null)="});
}

TEST_CASE("a callback decides in place of the settings, once for each failure") {
  for (const Fault& fault : faults()) {
    for (const auto action : {ErrorAction::fail, ErrorAction::skip, ErrorAction::dead_letter}) {
      CAPTURE(fault.setting);
      CAPTURE(action);
      Lines asked;
      const auto decide = [&](const Failure& failure) {
        CHECK(failure.stage == fault.stage);
        asked.push_back(failure.node + ":" + show(failure.value));
        return action;
      };
      Rig rig{fragile_topology(),
              {.settings = {{fault.setting, action == ErrorAction::fail ? "skip" : "fail"},
                            {"errors.dead.letter.queue.topic.name", "dead"}},
               .handlers = {.on_record_error = decide}}};
      if (action == ErrorAction::fail) {
        CHECK_THROWS_AS(rig.in.write("k", fault.value), RecordError);
      } else {
        check_leaves_no_trace(rig, fault.value, fault.reason);
      }
      CHECK(asked == Lines{fault.node + ":" + fault.value});
      CHECK(pairs(text_topic(rig.driver, "dead")) ==
            (action == ErrorAction::dead_letter ? Lines{"k=" + fault.value} : Lines{}));
    }
  }
}

TEST_CASE("a failure carries the exception that caused it") {
  std::exception_ptr cause;
  Rig rig{fragile_topology(), {.handlers = {.on_record_error = [&](const Failure& failure) {
                                 cause = failure.cause;
                                 return ErrorAction::skip;
                               }}}};
  rig.in.write("k", "poison");
  REQUIRE(static_cast<bool>(cause));
  CHECK_THROWS_AS(std::rethrow_exception(cause), std::domain_error);
}

TEST_CASE("asking for a dead letter with no topic set fails rather than lose the record") {
  Rig rig{
      fragile_topology(),
      {.handlers = {.on_record_error = [](const Failure&) { return ErrorAction::dead_letter; }}}};
  CHECK(error_of<Error>([&] { rig.in.write("k", "poison"); }) ==
        Mentions{"errors.dead.letter.queue.topic.name"});
}

TEST_CASE("skipping undoes every kind of write, times and changed() included") {
  for (const bool commit_each_record : {true, false}) {
    CAPTURE(commit_each_record);
    StoreRig<TextStore> rig{declare_text_store(), {}, skipping(commit_each_record)};
    rig.call(1, [](TextStore& store) {
      for (const std::string key : {"erased", "put", "updated"}) store.put(key, "old");
    });
    rig.call(2, [](TextStore& store) {
      store.erase("erased");
      store.put("put", "first");
      store.put("put", "second");
      store.put("added", "new");
      store.update("updated", [](std::string& value) {
        value = "half";
        throw std::runtime_error{"midway"};
      });
    });
    const Lines old{"erased=old", "put=old", "updated=old"};
    rig.call(3, [&](TextStore& store) {
      CHECK(entries(store.all()) == old);
      CHECK(entries(store.changed()) == (commit_each_record ? Lines{} : old));
    });
    rig.driver().commit();
    CHECK(sorted(timed(raw_topic(rig.driver(), "test-state-changelog"))) ==
          Lines{"erased=old@1", "put=old@1", "updated=old@1"});
  }
}

TEST_CASE("a skipped write does not move a window store's clock") {
  using Windows = WindowStore<std::string, std::string>;
  const auto declare = [](Topology& topology) {
    return topology.window_store("state", serde::string, serde::string, {10ms, 100ms});
  };
  StoreRig<Windows> rig{declare, {}, skipping()};
  rig.call(1, [](Windows& store) { store.put("k", at(0), "kept"); });
  rig.call(2, [](Windows& store) {
    store.put("k", at(5000), "undone");
    throw std::runtime_error{"no"};
  });
  CHECK(entries(rig.store().fetch_all()) == Lines{"k[0,10]=kept"});
}

TEST_CASE("a punctuator's error follows the processing policy, and its schedule goes on") {
  const Stateful::Script script{
      .init = [](Stateful& step) { step.context().schedule(10ms, Clock::wall); },
      .punctuate =
          [](Stateful& step, const Tick& tick) {
            step.store().put(show(tick.time), "");
            step.out.forward(show(tick.time), "");
            if (tick.time == at(10)) throw std::runtime_error{"bad tick"};
          }};
  StoreRig<TextStore> strict{declare_text_store(), script};
  CHECK(error_of<RecordError>([&] { strict.driver().advance(10ms); }) ==
        Mentions{"step", "bad tick"});

  StoreRig<TextStore> lenient{declare_text_store(), script, skipping()};
  lenient.driver().advance(10ms);
  lenient.driver().advance(10ms);
  CHECK(pairs(lenient.out()) == Lines{"20="});
  CHECK(entries(lenient.store().all()) == Lines{"20="});
  CHECK(lenient.driver().dropped("processing error") == 1);
}

TEST_CASE("output over the size limit is a producing error") {
  Rig strict{fragile_topology()};
  CHECK(error_of<RecordError>([&] { strict.in.write("k", "huge"); }) ==
        Mentions{"out", "1234", "1000000", "message.max.bytes"});

  Rig lenient{fragile_topology(), {.settings = {{"production.exception.handler", "skip"}}}};
  check_leaves_no_trace(lenient, "huge", "producing error");

  Rig roomy{fragile_topology(), {.settings = {{"max.request.size", "2000000"}}}};
  roomy.in.write("k", "huge");
  CHECK(roomy.out.read().size() == 1);
}

TEST_CASE(
    "a stored value over the size limit names its store, key and size, and is never skipped") {
  for (const std::string policy : {"fail", "skip"}) {
    CAPTURE(policy);
    StoreRig<TextStore> rig{[](Topology& topology) { return text_store(topology, "albums"); },
                            {},
                            {.commit_each_record = false,
                             .settings = {{"processing.exception.handler", policy},
                                          {"production.exception.handler", policy}}}};
    CHECK(error_of<Error>([&] {
            rig.call(1, [](TextStore& store) {
              store.put("holiday", std::string{}.append(67'123'400, 'x'));
            });
            rig.driver().commit();
          }) == Mentions{"albums", "holiday", "1234"});
    CHECK(raw_topic(rig.driver(), "test-albums-changelog").read().empty());
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
