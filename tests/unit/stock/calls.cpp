#include <deque>
#include <random>
#include <thread>

#include "../api/support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

/// Calls that the test answers by hand.
struct Service {
  struct Asked {
    std::string value;
    Reply<std::string> reply;
  };

  auto function() {
    return [this](const auto& /*key*/, const std::string& value, const Reply<std::string>& reply) {
      if (value == "throw") throw Error{"cannot even ask"};
      calls.push_back({value, reply});
    };
  }

  Topology topology(const CallOptions& options = {}) {
    Topology made;
    stream(made, "in", serde::string, serde::string)
        .call<std::string>("ask", function(), options)
        .to("out", serde::string, serde::string);
    return made;
  }

  /// The oldest call for that value, which is then forgotten.
  Reply<std::string> take(const std::string& value) {
    const auto found = std::ranges::find(calls, value, &Asked::value);
    REQUIRE_MESSAGE(found != calls.end(), "no call for ", value);
    const Reply<std::string> reply = found->reply;
    calls.erase(found);
    return reply;
  }
  void answer(const std::string& value) {
    // First, since the value may lie in the call that is taken.
    const std::string result = value + "!";
    take(value).complete(result);
  }

  [[nodiscard]] Lines asked() const {
    Lines values;
    for (const Asked& call : calls) values.push_back(call.value);
    return values;
  }

  std::deque<Asked> calls;
};

/// Counts in windows that close, behind a call. With no service the calls are left out.
Topology counted_after_call(Service* service, CallOrder order, bool repartitions) {
  Topology topology;
  auto records = stream(topology, "in", serde::string, serde::string);
  if (service != nullptr) {
    records = records.call<std::string>("ask", service->function(),
                                        {.max_in_flight = 6, .order = order, .max_bytes = 8000});
  }
  if (repartitions) records = records.select_key([](const auto&, const auto&) { return "all"s; });
  records.group_by_key()
      .windowed_by(Tumbling{10ms, 5ms})
      .count("counts", {.emit = Emit::on_close})
      .to_stream()
      .map([](const auto& key, const auto& count) { return std::pair{show(key), show(*count)}; })
      .to("out", serde::string, serde::string);
  return topology;
}

/// Replies come in any order, some fail first, and the tasks restart now and then.
Lines count_with_delays(std::uint64_t seed, Service* service, CallOrder order, bool repartitions,
                        std::int64_t disorder) {
  std::mt19937_64 input{seed};
  std::mt19937_64 chance{seed + 1};
  TestOptions options{.partitions = repartitions ? 2 : 1, .commit_each_record = seed % 2 == 0};
  options.settings.set("log.level", "error");
  Rig rig{counted_after_call(service, order, repartitions), options};
  const auto answer_one = [&] {
    const auto chosen =
        service->calls.begin() + static_cast<std::ptrdiff_t>(chance() % service->calls.size());
    const Reply<std::string> reply = chosen->reply;
    service->calls.erase(chosen);
    chance() % 8 == 0 ? reply.retry(Error{"busy"}) : reply.complete("answer");
    rig.driver.advance(1s);
  };
  for (std::int64_t time = disorder; time < 300; time += static_cast<std::int64_t>(input() % 6)) {
    const std::string key(1, static_cast<char>('a' + (input() % 4)));
    rig.in.write(key, "", at(time - (static_cast<std::int64_t>(input() % 100) * disorder / 99)));
    if (service == nullptr) continue;
    while (!service->calls.empty() && chance() % 2 == 0) answer_one();
    if (chance() % 40 == 0) rig.driver.restart();
  }
  for (int quiet = 0; service != nullptr && quiet < 10; ++quiet) {
    for (; !service->calls.empty(); quiet = 0) answer_one();
    rig.driver.advance(1s);
  }
  rig.driver.finish();
  return sorted(pairs(rig.out));
}

}  // namespace

TEST_SUITE_BEGIN("calls");

TEST_CASE("a key has one call at a time, and waits for no other key") {
  Service service;
  Rig rig{service.topology()};
  rig.in.write({"a", "a1", at(5), {{"trace", "7"}}});
  rig.in.write("a", "a2", at(6));
  rig.in.write("b", "b1", at(7));
  CHECK(service.asked() == Lines{"a1", "b1"});
  service.answer("b1");
  CHECK(timed(rig.out) == Lines{"b=b1!@7"});
  service.answer("a1");
  CHECK(rig.out.read() == decltype(rig.out.read()){{"a", "a1!", at(5), {{"trace", "7"}}, 0}});
  CHECK(service.asked() == Lines{"a2"});
}

TEST_CASE("in input order calls overlap, and results that wait count against the limit") {
  Service service;
  Rig rig{service.topology({.max_in_flight = 3, .order = CallOrder::input})};
  for (const char* value : {"1", "2", "3", "4"}) rig.in.write("a", value);
  service.answer("3");
  service.answer("2");
  CHECK(pairs(rig.out).empty());
  CHECK(service.asked() == Lines{"1"});
  service.answer("1");
  CHECK(pairs(rig.out) == Lines{"a=1!", "a=2!", "a=3!"});
  CHECK(service.asked() == Lines{"4"});
}

TEST_CASE("calls in flight and bytes in waiting are limited") {
  Service service;
  Rig rig{service.topology({.max_in_flight = 2, .max_bytes = 30'000})};
  for (char key = 'a'; key <= 'j'; ++key) rig.in.write({key}, std::string(10'000, key));
  CHECK(service.calls.size() == 2);
  const auto stored = raw_topic(rig.driver, "test-ask-changelog").read();
  CHECK(stored.size() == 3);
  std::size_t results = 0;
  for (; !service.calls.empty(); results += rig.out.read().size())
    service.answer(service.calls.front().value);
  CHECK(results == 10);
}

TEST_CASE("a task that starts again calls again, and the old reply is harmless") {
  Service service;
  Rig rig{service.topology()};
  rig.in.write("a", "1");
  rig.in.write("a", "2");
  const Reply<std::string> old = service.take("1");
  rig.driver.restart();
  CHECK(!old.is_awaited());
  old.complete("stale");
  rig.in.write("a", "3");
  for (const char* value : {"1", "2", "3"}) {
    service.answer(value);
    CHECK(pairs(rig.out) == Lines{"a="s + value + "!"});
  }
  rig.driver.restart();
  CHECK(service.asked().empty());
}

TEST_CASE("only the first use of a reply counts") {
  Service service;
  Rig rig{service.topology()};
  rig.in.write("a", "1");
  const Reply<std::string> reply = service.take("1");
  reply.complete("first");
  reply.fail(Error{"second"});
  reply.complete("third");
  CHECK(pairs(rig.out) == Lines{"a=first"});
}

TEST_CASE("replies on other threads may race with the task's end") {
  for (int round = 0; round < 20; ++round) {
    Service service;
    std::optional<Rig> rig{service.topology()};
    for (int key = 0; key < 50; ++key) rig->in.write(show(key), "");
    const std::jthread replier{[calls = service.calls] {
      for (const Service::Asked& call : calls) call.reply.complete("late");
    }};
    CHECK(rig->out.read().size() <= 50);
    rig.reset();
    for (const Service::Asked& call : service.calls) CHECK(!call.reply.is_awaited());
  }
}

TEST_CASE("a call is tried again after a timeout or a retry, with pauses that double") {
  Service service;
  std::string log;
  Rig rig{service.topology({.timeout = 1s, .backoff = 100ms, .max_backoff = 300ms}),
          {.handlers = log_to(log)}};
  const auto pause_until_next_call = [&] {
    Duration pause{0};
    for (rig.driver.advance(0ms); service.calls.empty(); pause += 50ms) rig.driver.advance(50ms);
    return pause.count();
  };
  rig.in.write("a", "1");
  const Reply<std::string> silent = service.take("1");
  CHECK(pause_until_next_call() == 1100);
  silent.complete("too late");
  for (const std::int64_t pause : {200, 300, 300}) {
    service.take("1").retry(Error{"busy"});
    CHECK(pause_until_next_call() == pause);
  }
  service.take("1").retry(Error{"busy"}, 2s);
  CHECK(pause_until_next_call() == 2000);
  service.answer("1");
  CHECK(pairs(rig.out) == Lines{"a=1!"});
  CHECK(log == Mentions{"'ask'", "no reply came within 1s"});
}

TEST_CASE("what still fails goes to the error policy as its own record, and its key goes on") {
  Service service;
  Rig rig{service.topology({.retry_for = 150ms}), under_policy("dead_letter")};
  rig.in.write({"a", "busy", at(3), {{"trace", "7"}}});
  for (const char* value : {"refused", "throw", "good"}) rig.in.write("a", value);
  for (int tries = 0; tries < 3; ++tries) {
    service.take("busy").retry(Error{"status 500"});
    rig.driver.advance(100ms);
  }
  service.take("refused").fail(Error{"status 404"});
  CHECK(pairs(rig.out).empty());
  service.answer("good");
  CHECK(pairs(rig.out) == Lines{"a=good!"});

  const auto letters = text_topic(rig.driver, "dead").read();
  REQUIRE(letters.size() == 3);
  CHECK(
      (letters[0].value == "busy" && letters[1].value == "refused" && letters[2].value == "throw"));
  CHECK(letters[0].time == at(3));
  CHECK(header(letters[0].headers, "trace") == "7");
  CHECK(*header(letters[0].headers, "__streams.errors.message") == Mentions{"status 500"});
  CHECK(header(letters[1].headers, "__streams.errors.topic") == "in");
  CHECK(header(letters[1].headers, "__streams.errors.offset") == "1");
}

TEST_CASE("a service that asks for a longer pause than retry_for gets one last try") {
  Service service;
  Rig rig{service.topology({.retry_for = 10s}), under_policy("skip")};
  rig.in.write("a", "1");
  service.take("1").retry(Error{"busy"}, 1h);
  rig.driver.advance(0s);
  rig.driver.advance(9999ms);
  CHECK(service.calls.empty());
  rig.driver.advance(1ms);
  service.answer("1");
  CHECK(pairs(rig.out) == Lines{"a=1!"});
}

TEST_CASE("no policy skips a record for a service that stays down") {
  Service service;
  Rig rig{service.topology({.retry_for = 0ms}), under_policy("skip")};
  rig.in.write("a", "1");
  service.take("1").retry(EnvironmentError{"connection refused"});
  CHECK(error_of<EnvironmentError>([&] { rig.out.read(); }) == Mentions{"connection refused"});
}

TEST_CASE("a service that fails every record gets a new one each second, until it answers") {
  Service service;
  Rig rig{service.topology({.max_in_flight = 10, .backoff = 1min, .max_backoff = 1min}),
          {.settings = {{"log.level", "error"}}}};
  for (int key = 0; key < 500; ++key) rig.in.write(show(key), show(key));
  const auto fail_all = [&] {
    int count = 0;
    for (; !service.calls.empty(); rig.driver.advance(0ms), ++count)
      service.take(service.calls.front().value).retry(Error{"down"});
    return count;
  };
  CHECK(fail_all() == 41);
  rig.driver.advance(1s);
  CHECK(fail_all() == 1);
  rig.driver.advance(1s);
  service.answer(service.calls.front().value);
  rig.driver.advance(0ms);
  CHECK(service.calls.size() == 10);
}

TEST_CASE("a record that the error policy takes back is never called") {
  Service service;
  Topology topology;
  const auto in = stream(topology, "in", serde::string, serde::string);
  in.call<std::string>("ask", service.function()).to("out", serde::string, serde::string);
  in.for_each([](const auto&, const std::string& value) {
    if (value == "bad") throw Error{"bad"};
  });
  Rig rig{topology, under_policy("dead_letter")};
  rig.in.write("a", "bad");
  rig.driver.finish();
  rig.in.write("a", "good");
  CHECK(service.asked() == Lines{"good"});
  CHECK(error_of<UsageError>([&] { rig.driver.finish(); }) == Mentions{"reply to every call"});
}

TEST_CASE("windows after a call are those of instant calls") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const auto check = [&](CallOrder order, bool repartitions, std::int64_t disorder) {
      Service service;
      const Lines expected = count_with_delays(seed, nullptr, order, repartitions, disorder);
      CHECK(expected.size() > 20);
      CHECK(count_with_delays(seed, &service, order, repartitions, disorder) == expected);
    };
    check(CallOrder::by_key, false, 5);
    check(CallOrder::by_key, true, 5);
    // In input order even the records that are late are the same.
    check(CallOrder::input, false, 25);
  }
}

TEST_CASE("at the end, windows that close ahead of a call reach those behind it") {
  Topology topology;
  stream(topology, "in", serde::string, serde::string)
      .in_time_order("ordered", 1h)
      .call<std::string>(
          "ask", [](const auto&, const auto& value, const auto& reply) { reply.complete(value); })
      .in_time_order("again", 1h)
      .to("out", serde::string, serde::string);
  Rig rig{topology};
  rig.in.write("a", "2", at(2));
  rig.in.write("b", "1", at(1));
  rig.driver.finish();
  CHECK(pairs(rig.out) == Lines{"b=1", "a=2"});
}

TEST_CASE("an executor runs callbacks as the processor's own, and a full one stops the input") {
  Executor executor;
  Plain* step = nullptr;
  Rig rig{
      step_topology({.init = [&](Plain& self) { executor = (step = &self)->context().executor(); },
                     .process =
                         [](Plain& self, const Text& record) {
                           self.pass(record);
                           self.context().set_pending(Pending::full);
                         }})};
  rig.in.write("a", "1");
  rig.in.write("a", "2");
  CHECK(pairs(rig.out) == Lines{"a=1"});
  executor.execute([&] { step->out.forward("callback", "ran"); });
  executor.execute([&] { step->context().set_pending(Pending::none); });
  CHECK(pairs(rig.out) == Lines{"callback=ran", "a=2"});
  const Executor old = executor;
  rig.driver.restart();
  old.execute([] { FAIL("its task has gone"); });
  CHECK(pairs(rig.out).empty());
}

TEST_CASE("wrong options of a call are refused as it is added") {
  Service service;
  CHECK(error_of<UsageError>([&] { service.topology({.max_in_flight = 0}); }) ==
        Mentions{"'ask'", "max_in_flight"});
  CHECK(error_of<UsageError>([&] { service.topology({.backoff = 1h}); }) ==
        Mentions{"max_backoff"});
}

TEST_SUITE_END();

}  // namespace weir::api_test
