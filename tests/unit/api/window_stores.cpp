#include "support.hpp"

namespace weir::api_test {
namespace {

using Windows = WindowStore<std::string, std::string>;
using TextSessions = SessionStore<std::string, std::string>;
using Timers = TimerStore<std::string>;

auto declare_windows(bool duplicates = false) {
  return [duplicates](Topology& topology) {
    return topology.window_store("state", serde::string, serde::string,
                                 {.size = 10ms, .retention = 100ms, .duplicates = duplicates});
  };
}

Store<TextSessions> declare_sessions(Topology& topology) {
  return topology.session_store("state", serde::string, serde::string, 100ms);
}

auto declare_timers(Clock clock) {
  return
      [clock](Topology& topology) { return topology.timer_store("timers", serde::string, clock); };
}

void forward_timers(Step<Timers>& step) {
  step.store().on_timer(
      [&step](const std::string& key, Timestamp time) { step.out.forward(key, show(time)); });
}

constexpr Window span(std::int64_t start, std::int64_t end) { return {at(start), at(end)}; }

/// The changelog as "key in hex=value@time".
Lines changelog(TestDriver& driver) {
  Lines lines;
  for (const auto& record : raw_topic(driver, "test-state-changelog").read()) {
    lines.push_back(hex(record.key) + "=" + show(record.value) + "@" +
                    show(record.time.value_or(no_time)));
  }
  return lines;
}

TEST_SUITE_BEGIN("window stores");

TEST_CASE("a value belongs to a key and a window start") {
  StoreRig<Windows> rig{declare_windows()};
  rig.call(15, [](Windows& store) {
    CHECK(store.put("k", at(0), "a"));
    CHECK(store.put("k", at(10), "b", at(12)));
    CHECK(store.put("k", at(20), "c"));
  });
  rig.call(16, [](Windows& store) {
    CHECK(store.update("k", at(0), [](std::string& value) { value += "+"; }));
    CHECK(store.erase("k", at(20)));
    CHECK_FALSE(store.erase("k", at(20)));
    CHECK(entries(store.changed()) == Lines{"k[0,10]=a+"});
  });
  rig.driver().restart();
  CHECK(rig.store().get_stamped("k", at(0)) == Stamped<std::string>{"a+", at(16)});
  CHECK(rig.store().get_stamped("k", at(10)) == Stamped<std::string>{"b", at(12)});
  CHECK(rig.store().get("k", at(1)) == Bytes{});
  CHECK(rig.store().get("k", at(20)) == Bytes{});
}

TEST_CASE("fetch gives one key by start, and fetch_all every key by start and then key") {
  StoreRig<Windows> rig{declare_windows()};
  rig.call(1, [](Windows& store) {
    store.put("b", at(10), "1");
    store.put("a", at(30), "2");
    store.put("aa", at(10), "3");
  });
  rig.call(2, [](Windows& store) {
    store.put("a", at(10), "4");
    store.put("a", at(20), "5");
    store.put("", at(20), "6");
    CHECK(entries(store.fetch("a", at(10), at(30))) ==
          Lines{"a[10,20]=4", "a[20,30]=5", "a[30,40]=2"});
    CHECK(entries(store.fetch("a", at(11), at(29))) == Lines{"a[20,30]=5"});
    CHECK(entries(store.fetch("a", at(20), Timestamp::max(), ScanOrder::descending)) ==
          Lines{"a[30,40]=2", "a[20,30]=5"});
    CHECK(entries(store.fetch("a", at(-50), at(10))) == Lines{"a[10,20]=4"});
    CHECK(entries(store.fetch("a", at(30), at(10))) == Lines{});
    CHECK(entries(store.fetch("", at(0), at(99))) == Lines{"[20,30]=6"});
    CHECK(entries(store.fetch_all()) == Lines{"a[10,20]=4", "aa[10,20]=3", "b[10,20]=1",
                                              "[20,30]=6", "a[20,30]=5", "a[30,40]=2"});
    CHECK(entries(store.fetch_all(at(20), at(20))) == Lines{"[20,30]=6", "a[20,30]=5"});

    for (const auto& entry : store.fetch_all(at(0), at(20))) {
      CHECK(store.erase(entry.key().key, entry.key().window.start));
    }
    CHECK(entries(store.fetch_all()) == Lines{"a[30,40]=2"});
  });
}

TEST_CASE("a window expires by the store's own clock, not by stream time") {
  StoreRig<Windows> rig{declare_windows()};
  rig.call(1, [](Windows& store) {
    store.put("a", at(10), "1");
    store.put("a", at(11), "2");
  });
  rig.call(1'000'000, [](Windows& store) {
    CHECK(store.get("a", at(10)) == Bytes{"1"});
    store.put("b", at(110), "3");
    CHECK(store.get("a", at(10)) == Bytes{});
    CHECK(entries(store.fetch("a", at(0), at(99))) == Lines{"a[11,21]=2"});
    CHECK_FALSE(store.put("a", at(10), "4"));
    CHECK_FALSE(store.update("a", at(10), [](std::string&) { FAIL_CHECK("it was called"); }));
    CHECK(store.put("a", at(11), "5"));
  });
  CHECK(entries(rig.store().fetch_all()) == Lines{"a[11,21]=5", "b[110,120]=3"});
  CHECK(rig.driver().dropped("expired window") == 2);
}

TEST_CASE("an old record for a closed window has the same outcome with or without a restart") {
  // Windows close 20 ms after their end; the store alone keeps them for 100 ms.
  const auto count = [](Step<Windows>& step, const Text& record) {
    const Timestamp start = record.time() - record.time().time_since_epoch() % 10ms;
    if (record.value() == "strict" && start + 30ms <= step.context().stream_time()) {
      step.context().drop("closed");
    } else if (step.store().update(record.key(), start, [](std::string& marks) { marks += "|"; })) {
      step.out.forward(show(start), show(step.store().get(record.key(), start)));
    }
  };
  for (const bool restart : {false, true}) {
    CAPTURE(restart);
    StoreRig<Windows> rig{declare_windows(), {.process = count}};
    for (const std::int64_t time : {5, 150, 190, 200}) rig.in().write("k", "strict", at(time));
    if (restart) rig.driver().restart();
    rig.in().write("k", "strict", at(151));
    rig.in().write("k", "lenient", at(6));
    rig.in().write("k", "strict", at(191));
    CHECK(pairs(rig.out()) == Lines{"0=|", "150=|", "190=|", "200=|", "190=||"});
    CHECK(rig.driver().dropped("closed") == 1);
    CHECK(rig.driver().dropped("expired window") == 1);
  }
}

TEST_CASE("the store's clock survives a restart although its newest window was erased") {
  StoreRig<Windows> rig{declare_windows()};
  rig.call(1, [](Windows& store) {
    store.put("k", at(0), "old");
    store.put("k", at(200), "new");
  });
  rig.call(2, [](Windows& store) { store.erase("k", at(200)); });
  rig.driver().restart();
  rig.call(3, [](Windows& store) { CHECK_FALSE(store.put("k", at(100), "late")); });
  CHECK(entries(rig.store().fetch_all()) == Lines{});
}

TEST_CASE("a store with duplicates keeps every value in order, also across a restart") {
  StoreRig<Windows> rig{declare_windows(true)};
  rig.call(1, [](Windows& store) {
    store.put("k", at(10), "z");
    store.put("k", at(10), "a");
    store.put("k", at(5), "m");
  });
  rig.driver().restart();
  rig.call(2, [](Windows& store) {
    store.put("k", at(10), "a");
    CHECK_THROWS_AS(std::ignore = store.get("k", at(10)), Error);
    CHECK_THROWS_AS(store.update("k", at(10), [](std::string&) {}), Error);
    CHECK_THROWS_AS(store.erase("k", at(10)), Error);
  });
  rig.driver().restart();
  CHECK(entries(rig.store().fetch("k", at(0), at(99))) ==
        Lines{"k[5,15]=m", "k[10,20]=z", "k[10,20]=a", "k[10,20]=a"});
}

TEST_CASE("a window changelog's key is the key, the start and a sequence number") {
  SUBCASE("which is zero without duplicates") {
    StoreRig<Windows> rig{declare_windows()};
    rig.call(261, [](Windows& store) { store.put("k", at(256), "v"); });
    rig.call(262, [](Windows& store) { store.erase("k", at(256)); });
    CHECK(changelog(rig.driver()) ==
          Lines{"6b000000000000010000000000=v@261", "6b000000000000010000000000=(null)@262"});
  }
  SUBCASE("which counts from one with duplicates") {
    StoreRig<Windows> rig{declare_windows(true)};
    rig.call(261, [](Windows& store) { store.put("k", at(256), "v"); });
    rig.call(262, [](Windows& store) { store.put("l", at(256), "w"); });
    CHECK(changelog(rig.driver()) ==
          Lines{"6b000000000000010000000001=v@261", "6c000000000000010000000002=w@262"});
  }
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("session stores");

TEST_CASE("a session is known by its key, its start and its end") {
  StoreRig<TextSessions> rig{declare_sessions};
  rig.call(1, [](TextSessions& store) {
    CHECK(store.put("k", span(10, 20), "a"));
    CHECK(store.put("k", span(15, 20), "b"));
  });
  rig.call(2, [](TextSessions& store) {
    CHECK(store.erase("k", span(15, 20)));
    CHECK_FALSE(store.erase("k", span(10, 21)));
    store.put("k", span(30, 30), "c");
    CHECK(entries(store.changed()) == Lines{"k[30,30]=c"});
  });
  rig.driver().restart();
  CHECK(rig.store().get("k", span(10, 20)) == Bytes{"a"});
  CHECK(entries(rig.store().fetch("k")) == Lines{"k[10,20]=a", "k[30,30]=c"});
}

TEST_CASE("fetch gives the sessions that overlap a span, and fetch_all those that end in it") {
  StoreRig<TextSessions> rig{declare_sessions};
  rig.call(1, [](TextSessions& store) {
    store.put("a", span(0, 60), "long");
    store.put("a", span(30, 40), "2");
    store.put("a", span(10, 20), "1");
    store.put("aa", span(5, 20), "3");
  });
  const TextSessions store = rig.store();
  CHECK(entries(store.fetch("a", at(20), at(30))) ==
        Lines{"a[10,20]=1", "a[30,40]=2", "a[0,60]=long"});
  CHECK(entries(store.fetch("a", at(21), at(29))) == Lines{"a[0,60]=long"});
  CHECK(entries(store.fetch("a", at(-5), at(9))) == Lines{"a[0,60]=long"});
  CHECK(entries(store.fetch("a", at(61))) == Lines{});
  CHECK(entries(store.fetch_all(at(20), at(40))) ==
        Lines{"a[10,20]=1", "aa[5,20]=3", "a[30,40]=2"});
}

TEST_CASE("a session expires by its end") {
  StoreRig<TextSessions> rig{declare_sessions};
  rig.call(1, [](TextSessions& store) {
    store.put("k", span(50, 50), "expired");
    store.put("k", span(0, 51), "kept");
    store.put("k", span(20, 150), "newest");
  });
  rig.driver().restart();
  rig.call(2, [](TextSessions& store) { CHECK_FALSE(store.put("k", span(40, 50), "late")); });
  CHECK(entries(rig.store().fetch("k")) == Lines{"k[0,51]=kept", "k[20,150]=newest"});
  CHECK(rig.driver().dropped("expired window") == 1);
}

TEST_CASE("a session changelog's key is the key, the end and the start") {
  StoreRig<TextSessions> rig{declare_sessions};
  rig.call(9, [](TextSessions& store) { store.put("k", span(1, 2), "v"); });
  CHECK(changelog(rig.driver()) == Lines{"6b00000000000000020000000000000001=v@9"});
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("timer stores");

TEST_CASE("timers fire once, by time and then key, when their own clock reaches them") {
  for (const Clock clock : {Clock::stream, Clock::wall}) {
    CAPTURE(clock);
    StoreRig<Timers> rig{declare_timers(clock), {.init = forward_timers}};
    const auto move = [&](Clock which, std::int64_t time) {
      if (which == Clock::stream) {
        rig.call(time);
      } else {
        rig.driver().advance(at(time) - rig.driver().wall_time());
      }
    };
    rig.call(0, [](Timers& timers) {
      timers.set("b", at(20));
      timers.set("a", at(30));
      timers.set("a", at(20));
      timers.set("a", at(20));
      timers.set("c", at(10));
      timers.set("cancelled", at(15));
    });
    rig.call(0, [](Timers& timers) {
      CHECK(timers.cancel("cancelled", at(15)));
      CHECK_FALSE(timers.cancel("c", at(11)));
    });
    move(clock == Clock::stream ? Clock::wall : Clock::stream, 1000);
    move(clock, 9);
    CHECK(timed(rig.out()) == Lines{});
    move(clock, 10);
    CHECK(timed(rig.out()) == Lines{"c=10@10"});

    rig.driver().restart();
    move(clock, 500);
    CHECK(timed(rig.out()) == Lines{"a=20@20", "b=20@20", "a=30@30"});
    rig.driver().restart();
    move(clock, 600);
    CHECK(timed(rig.out()) == Lines{});
  }
}

TEST_CASE("a timer that is already due fires with no further input") {
  StoreRig<Timers> rig{declare_timers(Clock::stream), {.init = forward_timers}};
  rig.call(50, [](Timers& timers) { timers.set("past", at(10)); });
  CHECK(timed(rig.out()) == Lines{"past=10@10"});
}

TEST_CASE("a timer's callback may set and cancel timers that are due") {
  const auto init = [](Step<Timers>& step) {
    step.store().on_timer([&step](const std::string& key, Timestamp time) {
      step.out.forward(key, "");
      step.store().set(key, time + 10ms);
      step.store().cancel("doomed", at(15));
    });
  };
  StoreRig<Timers> rig{declare_timers(Clock::stream), {.init = init}};
  rig.call(0, [](Timers& timers) {
    timers.set("chain", at(10));
    timers.set("doomed", at(15));
  });
  rig.call(35);
  CHECK(timed(rig.out()) == Lines{"chain=@10", "chain=@20", "chain=@30"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
