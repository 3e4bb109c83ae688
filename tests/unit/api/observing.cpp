#include "support.hpp"

namespace weir::api_test {
namespace {

using Process = std::function<void(const Headers&)>;

/// Fails for the value "bad".
struct Fussy final : Processor<std::string, std::string> {
  Output<std::string, std::string> out;

  void process(const Record& record) override {
    if (record.value() == "bad") throw Error{"bad"};
    out.forward(record.key(), record.headers().empty() ? "" : record.headers().front().name);
  }
};

Topology fussy() {
  Topology topology;
  const auto in = topology.source("in", serde::string, serde::string);
  topology.sink("out", topology.processor<Fussy>("picky", in).output(), serde::string,
                serde::string);
  return topology;
}

const Settings& skip_on_errors() {
  static const Settings settings{{"processing.exception.handler", "skip"}};
  return settings;
}

TEST_CASE("a hook gives a record its headers, and cannot hide its failure") {
  std::vector<std::string> seen;
  Handlers handlers;
  handlers.on_log = [&](LogLevel, const LogLine& line) {
    seen.push_back(std::string{line.task} + " " + std::string{line.node} + " " +
                   std::string{line.topic} + " " + std::to_string(line.offset));
  };
  handlers.around_record = [&](const RecordInfo& record, const Process& process) {
    try {
      process({{"span-" + std::to_string(record.origin.offset), std::nullopt}});
    } catch (const RecordError&) {
      seen.push_back("caught in " + std::string{record.task});
    }
  };
  TestDriver driver{fussy(), {.settings = skip_on_errors(), .handlers = handlers}};
  auto in = driver.topic("in", serde::string, serde::string);
  in.write("a", "bad");
  in.write("a", "good");
  const auto out = driver.topic("out", serde::string, serde::string).read();
  REQUIRE(out.size() == 1);
  CHECK(out[0].value == "span-1");
  CHECK(seen == std::vector<std::string>{"caught in 0_0", "0_0 picky in 0"});
}

TEST_CASE("a faulty hook fails its task, and has no record skipped") {
  Handlers handlers;
  SUBCASE("it throws") {
    handlers.around_record = [](const auto&, const Process&) { throw Error{"no tracer"}; };
  }
  SUBCASE("it forgets the record") {
    handlers.around_record = [](const auto&, const Process&) {};
  }
  SUBCASE("it processes it twice") {
    handlers.around_record = [](const auto&, const Process& process) {
      process({});
      process({});
    };
  }
  TestDriver driver{fussy(), {.settings = skip_on_errors(), .handlers = handlers}};
  auto in = driver.topic("in", serde::string, serde::string);
  CHECK(error_of<Error>([&] { in.write("a", "good"); }) == Mentions{"around_record"});
}

}  // namespace
}  // namespace weir::api_test
