#include "support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

TestOptions tracing(const std::string& key, Lines& lines, TestOptions options = {}) {
  options.settings.set("trace.key", key);
  options.handlers.on_log = [&lines](LogLevel, std::string_view line) {
    constexpr std::string_view lead = "trace in task ";
    if (line.starts_with(lead)) lines.emplace_back(line.substr(lead.size()));
  };
  return options;
}

TEST_SUITE_BEGIN("key trace");

TEST_CASE("a trace tells what each node took, stored, forwarded and dropped, for one key alone") {
  Topology topology;
  stream(topology, "in", serde::string, serde::nullable(serde::string))
      .group_by_key()
      .count("counts")
      .to("out", serde::string, serde::int64);
  Lines lines;
  TestDriver driver{topology, tracing("k", lines)};
  auto in = raw_topic(driver, "in");
  in.write("other", "a", at(0));
  in.write("k", "line\nbreak", at(1000));
  in.write("kk", "c", at(2000));
  in.write("k", std::nullopt, at(3000));
  CHECK(lines == Lines{"0_0, from in[0]@1: read k = line\\nbreak",
                       "0_0, from in[0]@1: 'counts' took it",
                       "0_0, from in[0]@1: store 'counts' holds k = 1",
                       "0_0, from in[0]@1: 'counts' forwarded k = 1, dated 1970-01-01T00:00:01Z",
                       "0_0, from in[0]@1: it goes to out", "0_0, from in[0]@3: read k = null",
                       "0_0, from in[0]@3: 'counts' took it",
                       "0_0, from in[0]@3: 'counts' dropped it: null value"});
}

TEST_CASE("a trace finds a numeric key after a new key, in windows, and when they close") {
  Topology topology;
  stream(topology, "in", serde::string, serde::string)
      .group_by([](const std::string&, const std::string& value) { return std::ssize(value); })
      .windowed_by(Tumbling{1s, 0s})
      .count("counts", {.emit = Emit::on_close})
      .to("out", serde::windowed(serde::int64, 1s), serde::int64);
  Lines lines;
  TestDriver driver{topology, tracing("2", lines)};
  auto in = text_topic(driver, "in");
  in.write("a", "xx", at(0));
  in.write("b", "xxx", at(5000));
  in.write("c", "xx", at(1));
  std::string all;
  for (const std::string& line : lines) all += line + "\n";
  CHECK(all == Mentions{"from in[0]@0: 'select-key-1' forwarded 2 = xx",
                        "store 'counts' holds 2@0/1000 = 1", "'counts' forwarded 2@0/1000 = 1",
                        "'counts' dropped it: late"});
  CHECK(all != Mentions{"xxx"});
}

TEST_CASE("a trace tells of a record that the error policy leaves out") {
  Topology topology;
  stream(topology, "in", serde::string, serde::int64)
      .for_each([](const std::string&, std::int64_t) { throw Error{"no good"}; });
  Lines lines;
  TestDriver driver{topology, tracing("k", lines, under_policy("skip"))};
  text_topic(driver, "in").write("other", "short");
  text_topic(driver, "in").write("k", "short");
  REQUIRE(lines.size() == 1);
  CHECK(lines.back() == Mentions{"in[0]@1", "'in' failed", "8 bytes"});
  text_topic(driver, "in").write("k", "12345678");
  CHECK(lines.back() == Mentions{"in[0]@2", "'peek-1' failed", "undone", "no good"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
