// One bad item costs that item alone, and what is no record's fault is never charged to one.

#include <new>
#include <stdexcept>

#include "support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

/// Text that stands for a type of which a new version cannot read what the old one has stored.
struct Versioned {
  using Value = std::string;
  static void encode(const std::string& value, std::string& out) { out += value; }
  void decode(std::string_view bytes, std::string& value) const {
    if (*is_new && bytes == "old") throw std::invalid_argument{"member missing"};
    value = bytes;
  }

  std::shared_ptr<bool> is_new = std::make_shared<bool>(false);
};

using TextTimers = TimerStore<std::string>;

Store<TextTimers> declare_timers(Topology& topology) {
  return topology.timer_store("timers", serde::string, Clock::stream);
}

TEST_SUITE_BEGIN("failed rows");

TEST_CASE("a timer's dead letter carries its key and time") {
  const Step<TextTimers>::Script script{.init = [](Step<TextTimers>& step) {
    step.store().on_timer([](const std::string&, Timestamp) { throw std::runtime_error{"no"}; });
  }};
  StoreRig<TextTimers> rig{declare_timers, script, under_policy("dead_letter")};
  rig.call(1, [](TextTimers& timers) { timers.set("order-7", at(50)); });
  rig.call(90);
  CHECK(timed(raw_topic(rig.driver(), "dead")) == Lines{"order-7=(null)@50"});
}

TEST_CASE("a dead letter that is too large keeps its key, headers and place, and a cut value") {
  const Plain::Script script{.process = [](Plain& step, const Text& record) {
    if (record.value().size() > 10) throw std::runtime_error{"cannot take " + record.value()};
    step.pass(record);
  }};
  Rig rig{step_topology(script), under_policy("dead_letter")};
  const std::string value = "start" + std::string(1'020'000, 'x');
  rig.in.write({"k", value, at(5), {{"huge", value}, {"trace", "t"}}});
  rig.in.write("k", "small");
  CHECK(pairs(rig.out) == Lines{"k=small"});

  const auto letters = text_topic(rig.driver, "dead").read();
  REQUIRE(letters.size() == 1);
  std::size_t size = letters[0].key.size() + letters[0].value.size();
  for (const Header& each : letters[0].headers) size += each.name.size() + show(each.value).size();
  CHECK(size < 1'000'000);
  CHECK(letters[0].key == "k");
  CHECK(letters[0].value.size() > 500'000);
  CHECK(value.starts_with(letters[0].value));
  CHECK(header(letters[0].headers, "trace") == Bytes{"t"});
  CHECK(header(letters[0].headers, "__streams.errors.offset") == Bytes{"0"});
  CHECK(header(letters[0].headers, "__weir.errors.cut") == Bytes{"1020005"});
}

TEST_CASE("a handler that fails a callback's row is asked once, and not about the callback") {
  Topology topology;
  const Plain::Script ticker{
      .init = [](Plain& step) { step.context().schedule(10ms, Clock::wall); },
      .punctuate = [](Plain& step, const Tick&) { step.out.forward("row", "bad"); }};
  const Plain::Script fussy{.process = [](Plain&, const Text&) { throw std::runtime_error{"no"}; }};
  const auto ticks = topology.processor<Plain>("ticker", text_source(topology), ticker).output();
  text_sink(topology, topology.processor<Plain>("fussy", ticks, fussy).output());
  Lines asked;
  Rig rig{topology, {.handlers = {.on_record_error = [&](const Failure& failure) {
                       asked.push_back(show(failure.key) + "=" + show(failure.value));
                       return asked.size() == 1 ? ErrorAction::fail : ErrorAction::skip;
                     }}}};
  CHECK(error_of<RecordError>([&] { rig.driver.advance(10ms); }) == Mentions{"fussy", "'row'"});
  CHECK(asked == Lines{"row=bad"});
}

TEST_CASE("a record that is skipped is counted for that alone") {
  const Plain::Script script{.process = [](Plain& step, const Text&) {
    step.context().drop("unwanted");
    throw std::runtime_error{"no"};
  }};
  Rig rig{step_topology(script), under_policy("skip")};
  rig.in.write("k", "v");
  CHECK(rig.driver.dropped("processing error") == 1);
  CHECK(rig.driver.dropped("unwanted") == 0);
}

TEST_CASE("a stored value or key that cannot be decoded fails the task under every policy") {
  const std::vector<std::function<void(TextStore&)>> reads{
      [](TextStore& store) { static_cast<void>(store.get("account-7")); },
      [](TextStore& store) { store.update("account-7", [](std::string& value) { value += "!"; }); },
      [](TextStore& store) { entries(store.all()); }};
  for (const std::string policy : {"fail", "skip", "dead_letter"}) {
    for (std::size_t way = 0; way <= reads.size(); ++way) {
      CAPTURE(policy);
      CAPTURE(way);
      const bool is_of_key = way == reads.size();
      const Versioned versioned;
      StoreRig<TextStore> rig{[&](Topology& topology) {
                                return topology.key_value_store("balances", versioned, versioned);
                              },
                              {},
                              under_policy(policy)};
      rig.call(1, [&](TextStore& store) {
        is_of_key ? store.put("old", "fine") : store.put("account-7", "old");
      });
      *versioned.is_new = true;
      rig.driver().restart();
      CHECK(error_of<Error>([&] { rig.call(2, reads[std::min(way, reads.size() - 1)]); }) ==
            Mentions{"store 'balances'", is_of_key ? "'old'" : "'account-7'", "member missing"});
      CHECK(rig.driver().dropped("processing error") == 0);
    }
  }
}

TEST_CASE("a timer whose callback meets undecodable state is not consumed") {
  class Remind final : public Processor<std::string, std::string> {
   public:
    Output<std::string, std::string> out;
    Remind(TextStore notes, TextTimers timers) : notes_{notes}, timers_{timers} {}
    void init(Context& /*context*/) override {
      timers_.on_timer(
          [this](const std::string& key, Timestamp) { out.forward(key, show(notes_.get(key))); });
    }
    void process(const Record& record) override {
      notes_.put(record.key(), record.value());
      timers_.set(record.key(), record.time() + 10ms);
    }

   private:
    TextStore notes_;
    TextTimers timers_;
  };
  const Versioned versioned;
  Topology topology;
  const auto notes = topology.key_value_store("notes", serde::string, versioned);
  text_sink(
      topology,
      topology.processor<Remind>("remind", text_source(topology), notes, declare_timers(topology))
          .output());
  Rig rig{topology, under_policy("dead_letter")};
  rig.in.write("k", "old", at(0));
  *versioned.is_new = true;
  CHECK(error_of<Error>([&] { rig.in.write("other", "new", at(20)); }) == Mentions{"notes", "'k'"});
  CHECK(raw_topic(rig.driver, "test-timers-changelog").read().size() == 1);
  CHECK(raw_topic(rig.driver, "dead").read().empty());
}

TEST_CASE("what a throttle or a join has put aside is stored state too") {
  for (const bool is_join : {false, true}) {
    CAPTURE(is_join);
    const Versioned versioned;
    Topology topology;
    const auto in =
        stream(topology, "in", serde::string, serde::string).with_value_serde(versioned);
    if (is_join) {
      in.left_join("held", stream(topology, "other", serde::string, serde::string), {5ms, 5ms, 0ms},
                   [](const std::string& left, const std::string*) { return left; })
          .to("out", serde::string, serde::string);
    } else {
      in.to_table("rows").throttle("held", 10ms).to("out", serde::string, serde::string);
    }
    Rig rig{topology, under_policy("skip")};
    rig.in.write("k", "old", at(0));
    *versioned.is_new = true;
    CHECK(error_of<Error>([&] { rig.in.write("other", "new", at(50)); }) ==
          Mentions{"store 'held", "'k'"});
  }
}

TEST_CASE("running out of memory fails the task under every policy") {
  const Plain::Script script{.process = [](Plain&, const Text&) { throw std::bad_alloc{}; }};
  for (const std::string policy : {"skip", "dead_letter"}) {
    Rig rig{step_topology(script), under_policy(policy)};
    CHECK(error_of<EnvironmentError>([&] { rig.in.write("k", "v"); }) ==
          Mentions{"step", "memory"});
  }
}

TEST_CASE("a log handler that throws costs no record") {
  const Plain::Script script{.process = [](Plain& step, const Text& record) {
    step.context().drop_late(1s);
    step.pass(record);
  }};
  int calls = 0;
  Rig rig{step_topology(script), {.handlers = {.on_log = [&](LogLevel, std::string_view) {
                                    ++calls;
                                    throw std::runtime_error{"the log is full"};
                                  }}}};
  rig.in.write("k", "v");
  CHECK(calls > 0);
  CHECK(pairs(rig.out) == Lines{"k=v"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
