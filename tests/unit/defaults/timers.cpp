// A timer's value, and the list of a key's timers.

#include "support.hpp"

namespace weir::defaults_test {
namespace {

using Reminders = TimerStore<std::string, User>;
using Times = std::vector<Timestamp>;

Store<Reminders> declare_reminders(Topology& topology) {
  return topology.timer_store("reminders", serde::string, serde::json<User>(), Clock::stream);
}

Step<Reminders>::Script reminding() {
  return {.init = [](Step<Reminders>& step) {
    step.store().on_timer([&step](const std::string& key, Timestamp, const User& user) {
      step.out.forward(key, user.name);
    });
  }};
}

TEST_CASE("a timer's last value comes back when it fires, also after a restart") {
  StoreRig<Reminders> rig{declare_reminders, reminding()};
  rig.call(0, [](Reminders& timers) {
    timers.set("a", at(10), {"ann"});
    timers.set("a", at(20), {"bob"});
    timers.set("a", at(20), {"cy"});
    timers.set("b", at(15), {"dee"});
    timers.reset("b", at(30), {""});
  });
  rig.driver().restart();
  rig.call(30);
  CHECK(timed(rig.out()) == Lines{"a=ann@10", "a=cy@20", "b=@30"});
}

TEST_CASE("a key's pending timers are listed in order, in a call and from outside") {
  StoreRig<Reminders> rig{declare_reminders, reminding()};
  rig.call(0, [](Reminders& timers) {
    for (const std::int64_t time : {30, 10, 20, 40}) timers.set("a", at(time), {});
    timers.set("ab", at(25), {});
    timers.cancel("a", at(40));
  });
  CHECK(rig.store().pending("a") == Times{at(10), at(20), at(30)});
  rig.call(10);
  rig.call(11, [](Reminders& timers) {
    CHECK(timers.pending("a") == Times{at(20), at(30)});
    timers.set("a", at(15), {});
    CHECK(timers.pending("a") == Times{at(15), at(20), at(30)});
    CHECK(timers.pending("nobody").empty());
  });
  CHECK(rig.store().pending("ab") == Times{at(25)});
}

TEST_CASE("timers that were set with no value are not given to a build that expects one") {
  Topology before;
  using Bare = Step<TimerStore<std::string>>;
  const Bare::Script script{
      .init = [](Bare& step) { step.store().on_timer([](const std::string&, Timestamp) {}); },
      .process = [](Bare& step, const Text& record) { step.store().set(record.key(), at(10)); }};
  before.processor<Bare>("step", text_source(before), script,
                         before.timer_store("reminders", serde::string, Clock::stream));
  TestDriver driver{before};
  text_topic(driver, "in").write("k", "", at(0));
  Topology after;
  after.processor<Step<Reminders>>("step", text_source(after), reminding(),
                                   declare_reminders(after));
  CHECK(error_of<Error>([&] { driver.restart(after); }) == Mentions{"'reminders'", "with values"});
}

}  // namespace
}  // namespace weir::defaults_test
