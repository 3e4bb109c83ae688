#include "support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {

TEST_CASE("a table keeps headers, and its changelog has them as Kafka Streams' header stores do") {
  Topology topology;
  const auto kept = serde::with_headers(serde::string);
  const auto rows = table(topology, "rows", "in", serde::string, kept);
  const auto global = global_table(topology, "global", "other", serde::string, kept);
  stream(topology, "asks", serde::string, serde::string)
      .join("asked", rows, [](const auto&, const WithHeaders<std::string>& row) { return row; })
      .to("out", serde::string, kept);
  Rig rig{topology};
  const Headers headers{{"trace", "7"}, {"empty", ""}, {"trace", std::nullopt}};
  rig.in.write({"a", "gold", at(1), headers});
  text_topic(rig.driver, "other").write({"a", "tin", at(1), headers});
  rig.driver.restart();
  text_topic(rig.driver, "asks").write({"a", "", at(2), {{"own", "1"}}});

  using Records = decltype(rig.out.read());
  CHECK(rig.out.read() == Records{{"a", "gold", at(2), headers, 0}});
  CHECK(text_topic(rig.driver, "test-rows-changelog").read() ==
        Records{{"a", "gold", at(1), headers, 0}});
  CHECK(rig.driver.store(global).get("a") == WithHeaders{"tin"s, headers});
  CHECK(hex(Serde{kept}.to_bytes({"v", {{"n", std::nullopt}}})) == "00000009000000016effffffff76");
}

TEST_CASE("a throttled row has the headers of its last change") {
  Topology topology;
  table(topology, "rows", "in", serde::string, serde::string)
      .throttle("held", 10ms)
      .to("out", serde::string, serde::string);
  Rig rig{topology};
  rig.in.write({"a", "1", at(1), {{"n", "first"}}});
  rig.in.write({"a", "2", at(2), {{"n", "last"}}});
  rig.driver.restart();
  rig.in.write({"b", "3", at(20), {{"n", "other"}}});
  CHECK(rig.out.read() == decltype(rig.out.read()){{"a", "2", at(2), {{"n", "last"}}, 0}});
}

}  // namespace weir::api_test
