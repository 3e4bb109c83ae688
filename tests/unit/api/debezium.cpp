#include "weir/debezium.hpp"

#include "json_support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

template <class T>
struct Column {
  T value{};
  static auto fields() { return weir::fields("c", &Column::value); }
};

std::string event(const std::string& value, const std::string& schema = "") {
  std::string payload = R"({"before":null,"after":{"c":)" + value + R"(},"op":"c"})";
  if (schema.empty()) return payload;
  return R"({"schema":{"fields":[{"field":"before"},{"field":"after","fields":[{"field":"c",)" +
         schema + R"(}]}]},"payload":)" + payload + "}";
}

/// The column as plain JSON, after a trip through a changelog.
template <class T>
std::string column(const std::string& text, const DebeziumOptions& options = {}) {
  const Serde rows{serde::debezium<Column<T>>(options)};
  return write(rows.from_bytes(rows.to_bytes(rows.from_bytes(text))).value);
}

std::string timed_as(const std::string& name) {
  return R"("name":"io.debezium.time.)" + name + '"';
}

TEST_SUITE_BEGIN("debezium");

TEST_CASE("the schema gives dates and times their units") {
  CHECK(column<Timestamp>(event("-1", timed_as("Date"))) == R"("1969-12-31T00:00:00Z")");
  CHECK(column<std::string>(event("524", timed_as("Date"))) == R"("1971-06-09")");
  CHECK(column<Timestamp>(event("45273600000", timed_as("Timestamp"))) ==
        R"("1971-06-09T00:00:00Z")");
  CHECK(column<Timestamp>(event("1500999", timed_as("MicroTimestamp"))) ==
        R"("1970-01-01T00:00:01.500Z")");
  CHECK(column<std::string>(event("7", timed_as("NanoTimestamp"))) ==
        R"("1970-01-01T00:00:00.000000007Z")");
  CHECK(column<Duration>(event("3600000001", timed_as("MicroTime"))) == "3600000");
  CHECK(column<std::string>(event("1500", R"("name":"org.apache.kafka.connect.data.Time")")) ==
        R"("00:00:01.500000000")");
  CHECK(column<std::vector<std::string>>(event("[0]", R"("items":{)" + timed_as("Date") + "}")) ==
        R"(["1970-01-01"])");
}

TEST_CASE("a decimal's scale comes from the schema, the value or the options") {
  const std::string schema =
      R"("name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"})";
  CHECK(column<Decimal>(event(R"("+x4=")", schema)) == "-12.50");
  CHECK(column<Decimal>(event(R"({"scale":-1,"value":"BOI="})")) == "12500");
  CHECK(column<Decimal>(event(R"("BOI=")"), {.decimal_scales = {{"c", 3}}}) == "1.250");
  CHECK(column<Decimal>(event(R"("12.50")")) == "12.50");
  CHECK(error_of<SerdeError>([] { column<Decimal>(event(R"("BOI=")")); }) ==
        Mentions{"'c'", "decimal_scales"});
}

TEST_CASE("a value that was left out of an event is refused only where it is read") {
  const std::string text = event(R"(7,"big":"__debezium_unavailable_value")");
  CHECK(column<int>(text) == "7");
  CHECK(error_of<SerdeError>([] {
          column<std::string>(event(R"("__debezium_unavailable_value")"));
        }) == Mentions{"REPLICA IDENTITY FULL"});
}

TEST_CASE("an array or an hstore that was left out is refused too") {
  const auto bytes_as = [](const auto& element) {
    std::string array;
    for (const char byte : std::string_view{"__debezium_unavailable_value"})
      array += (array.empty() ? "[" : ",") + element(byte);
    return array + "]";
  };
  const auto whole = [](char byte) { return std::to_string(byte); };
  const auto real = [](char byte) { return std::to_string(byte) + ".0"; };
  const auto decimal = [](char byte) {
    return R"({"scale":0,"value":)" + write(std::vector{static_cast<std::byte>(byte)}) + "}";
  };
  for (const std::string& text :
       {event(bytes_as(whole)), event(bytes_as(real)), event(bytes_as(decimal)),
        event(bytes_as(whole), R"("items":{)" + timed_as("MicroTimestamp") + "}"),
        event(R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])")}) {
    CAPTURE(text);
    CHECK(error_of<SerdeError>([&] { column<std::vector<Decimal>>(text); }) ==
          Mentions{"REPLICA IDENTITY FULL"});
  }
  const std::string hstore =
      write(std::string{R"({"__debezium_unavailable_value":"__debezium_unavailable_value"})"});
  CHECK(error_of<SerdeError>([&] { column<std::string>(event(hstore)); }) ==
        Mentions{"REPLICA IDENTITY FULL"});
  CHECK(column<std::vector<int>>(event("[95,95,100]")) == "[95,95,100]");
  CHECK(column<std::vector<int>>(event("[]")) == "[]");
}

TEST_CASE("a decimal that is kept as text is not converted again when its store is read") {
  const DebeziumOptions options{.decimal_scales = {{"c", 0}}};
  const auto after_storing = [](const auto& serde, const std::string& input) {
    const SerdeContext store{"app-rows-changelog"};
    return write(serde.from_bytes(serde.to_bytes(serde.from_bytes(input), store), store));
  };
  using Id = Column<std::string>;
  CHECK(after_storing(Serde{serde::debezium<Id>(options)}, event(R"("BNI=")")) ==
        R"({"c":"1234"})");
  CHECK(after_storing(Serde{serde::nullable(serde::debezium<Id>(options))}, event(R"("BNI=")")) ==
        R"({"c":"1234"})");
  CHECK(after_storing(Serde{serde::debezium_key<Id>(options)}, R"({"c":"BNI="})") ==
        R"({"c":"1234"})");
}

TEST_CASE("a table takes a delete as an erasure, and refuses a truncate") {
  Topology topology;
  table(topology, "rows", "in", serde::debezium_key<std::int64_t>(), serde::debezium<Column<int>>())
      .to("out", serde::json<std::int64_t>(), serde::json<Column<int>>());
  TestDriver driver{topology};
  auto in = raw_topic(driver, "in");
  in.write(R"({"schema":{"type":"struct"},"payload":{"id":5}})", event("1"));
  driver.restart();
  in.write(R"({"id":5})", R"({"before":{"c":1},"after":null,"op":"d"})");
  CHECK(pairs(raw_topic(driver, "out")) == Lines{R"(5={"c":1})", "5=(null)"});
  CHECK(error_of<Error>([&] { in.write(std::nullopt, R"({"op":"t"})"); }) == Mentions{"truncated"});
}

TEST_CASE("a global table finds a row by its key's column, until it is deleted") {
  Topology topology;
  const auto rows = global_table(topology, "rows", "rows", serde::debezium_key<std::int64_t>(),
                                 serde::debezium<Column<int>>());
  stream(topology, "in", serde::string, serde::string)
      .left_join(
          rows,
          [](const std::string& id, const std::string&) { return std::int64_t{std::stoll(id)}; },
          [](const std::string&, const Column<int>* row) {
            return row != nullptr ? show(row->value) : "none";
          })
      .to("out", serde::string, serde::string);
  TestDriver driver{topology};
  raw_topic(driver, "rows").write(R"({"schema":{"type":"struct"},"payload":{"id":5}})", event("1"));
  raw_topic(driver, "in").write("5", "");
  raw_topic(driver, "rows").write(R"({"id":5})", R"({"after":null,"op":"d"})");
  raw_topic(driver, "in").write("5", "");
  CHECK(pairs(raw_topic(driver, "out")) == Lines{"5=1", "5=none"});
}

TEST_CASE("what is no change event, or no key of one column, is refused by name") {
  CHECK(error_of<SerdeError>([] { column<int>(R"({"c":1})"); }) == Mentions{"serde::json"});
  CHECK(error_of<SerdeError>([] { column<int>(R"({"op":"d"})"); }) ==
        Mentions{"delete", "nullable"});
  const Serde keys{serde::debezium_key<int>()};
  CHECK(error_of<SerdeError>([&] { std::ignore = keys.from_bytes(R"({"a":1,"b":2})"); }) ==
        Mentions{"one column"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
