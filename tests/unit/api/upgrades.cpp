#include "cli/command_line.hpp"
#include "support.hpp"
#include "topology/blueprint.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

auto as_text() {
  return serde::upgraded(2, serde::string, serde::int64, [](std::int64_t count) {
    return std::string(static_cast<std::size_t>(count), '|');
  });
}

Topology counting(bool has_more) {
  Topology topology;
  const auto in = stream(topology, "in", serde::string, serde::string);
  if (has_more) {
    in.group_by([](const std::string&, const std::string& value) { return value; })
        .count("values")
        .to("values", serde::string, serde::int64);
  }
  in.group_by_key().count("counts").to("out", serde::string, serde::int64);
  return topology;
}

class Stroke final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> out;

  explicit Stroke(TextStore strokes) : strokes_{strokes} {}

  void process(const Record& record) override {
    strokes_.update(record.key(),
                    [&](std::string& strokes) { out.forward(record.key(), strokes += '|'); });
  }

 private:
  TextStore strokes_;
};

TEST_CASE("a driver restarts with another topology, on the stores of the same names") {
  TestDriver driver{counting(false),
                    {.partitions = 3, .settings = {{"lost.state.action", "skip"}}}};
  auto in = driver.topic("in", serde::string, serde::string);
  auto out = driver.topic("out", serde::string, serde::int64);
  auto values = driver.topic("values", serde::string, serde::int64);
  in.write("a", "x");
  driver.restart(counting(true));
  in.write("a", "x");
  CHECK(pairs(values) == Lines{"x=1"});
  driver.restart(counting(false));
  in.write("a", "x");
  driver.restart(counting(true));
  in.write("a", "x");
  CHECK(pairs(out) == Lines{"a=1", "a=2", "a=3", "a=4"});
  CHECK(pairs(values) == Lines{"x=2"});
}

TEST_CASE("a stored value changes its type") {
  TestDriver driver{counting(false)};
  auto in = driver.topic("in", serde::string, serde::string);
  auto out = driver.topic("out", serde::string, serde::string);
  for (const char* key : {"a", "a", "b"}) in.write(key, "");
  out.read();

  Topology next;
  const auto store = next.key_value_store("counts", serde::string, as_text());
  const auto source = next.source("in", serde::string, serde::string);
  next.sink("out", next.processor<Stroke>("stroke", source, store).output(), serde::string,
            as_text());
  driver.restart(next);
  // Eight strokes have the size of a number.
  for (int count = 0; count < 6; ++count) in.write("a", "");
  driver.restart();
  CHECK(driver.store(store).get("a") == "||||||||");
  CHECK(driver.store(store).get("b") == "|");
  CHECK(pairs(out).back() == "a=||||||||");
}

TEST_CASE("each version of a value is read by the serde that wrote it") {
  const SerdeContext stored{"app-store-changelog"};
  const Serde second{as_text()};
  const Serde third{serde::upgraded(3, serde::int32, as_text(), [](const std::string& strokes) {
    return static_cast<std::int32_t>(strokes.size());
  })};
  CHECK(hex(second.to_bytes("|", stored)) == "f7776569722d76027c");
  CHECK(third.from_bytes(Serde{serde::int64}.to_bytes(5), stored) == 5);
  CHECK(third.from_bytes(second.to_bytes("||||", stored), stored) == 4);
  CHECK(third.from_bytes(third.to_bytes(7, stored), stored) == 7);
  CHECK(second.to_text("||", stored) == "||");
  CHECK(error_of<SerdeError>([&] {
          static_cast<void>(second.from_bytes(third.to_bytes(7, stored), stored));
        }) == Mentions{"version 3"});
}

TEST_CASE("a step that holds records back has the version of their values") {
  const auto hash_with = [](const auto& values) {
    Topology topology;
    stream(topology, "in", serde::string, values)
        .in_time_order("ordered", 1s)
        .to("out", serde::string, values);
    return detail::Blueprint{topology, "app"}.hash();
  };
  CHECK(hash_with(as_text()) != hash_with(serde::string));
}

TEST_CASE("a program's option cannot have the name of one of Weir's") {
  for (const std::string name : {"check", "reshard", "input-complete"}) {
    std::string program = "program";
    std::vector words{program.data()};
    const Program own{.options = {{"--" + name, "TEXT", "", [](const std::string&) {}}}};
    CHECK(error_of<UsageError>([&] {
            detail::parse_command_line(program, own, 1, words.data());
          }) == Mentions{name, "already"});
  }
}

TEST_CASE("a version must rise, and a key has none") {
  CHECK(error_of<UsageError>([] {
          serde::upgraded(2, serde::string, as_text(), std::identity{});
        }) == Mentions{"from 3"});
  Topology topology;
  CHECK(error_of<UsageError>([&] {
          topology.key_value_store("store", as_text(), serde::string);
        }) == Mentions{"'store'", "key"});
}

}  // namespace
}  // namespace weir::api_test
