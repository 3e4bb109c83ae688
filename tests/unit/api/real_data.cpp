// What Jackson, Kafka Connect and Debezium write.

#include "json_support.hpp"
#include "weir/debezium.hpp"

namespace weir::api_test {
namespace {

using FineTime = std::chrono::sys_time<std::chrono::microseconds>;

template <class T>
struct Cell {
  T value{};
  static auto fields() { return weir::fields("v", &Cell::value); }
};

struct Flight {
  Timestamp left;
  Duration delay{0};
  static auto fields() {
    return weir::fields("left", date_format("%d/%m/%Y %H:%M", &Flight::left), "delay",
                        counted_in<std::chrono::minutes>(&Flight::delay));
  }
};

struct Compact {
  Timestamp day;
  static auto fields() { return weir::fields("day", date_format("%Y%m%d", &Compact::day)); }
};

std::string inserted(const std::string& value, const std::string& type = "") {
  std::string event = R"({"before":null,"after":{"v":)" + value + R"(},"op":"c"})";
  if (type.empty()) return event;
  return R"({"schema":{"fields":[{"field":"after","fields":[{"field":"v",)" + type +
         R"(}]}]},"payload":)" + event + "}";
}

template <class T>
std::string captured(const std::string& event, const DebeziumOptions& options = {}) {
  return write(Serde{serde::debezium<Cell<T>>(options)}.from_bytes(event).value);
}

template <class T>
std::string capture_error(const std::string& event, const DebeziumOptions& options = {}) {
  return error_of<SerdeError>([&] { captured<T>(event, options); });
}

TEST_SUITE_BEGIN("real data");

TEST_CASE("numbers and booleans are read as Jackson reads them") {
  CHECK(read<std::int64_t>(R"("-9007199254740993")") == -9'007'199'254'740'993);
  CHECK(read<double>(R"("1.25e2")") == 125);
  CHECK(read<std::vector<bool>>(R"([0,1,2,"true","FALSE"])") ==
        std::vector{false, true, true, true, false});
  CHECK(read<std::vector<std::string>>("[1.50,true]") == std::vector<std::string>{"1.50", "true"});
  for (const char* text : {R"("")", R"("1-2")", R"("12 apples")", R"("1.5")", R"("e")"})
    CHECK(read_error<int>(text) == Mentions{"expected"});
}

TEST_CASE("the last of a doubled key counts") {
  CHECK(read<Cell<int>>(R"({"v":"unread","w":0,"v":2})").value == 2);
  CHECK(JsonView::parse(R"({"v":1,"v":2})").find("v").value().as_int64() == 2);
}

TEST_CASE("a date with the year first needs no format, and a zone may have a name") {
  for (const char* text : {R"("2001/01/01 00:47")", R"("2001-01-01 08:47:00 GMT+08:00")",
                           R"("2000-12-31T19:47UTC-5")"})
    CHECK(write(read<Timestamp>(text)) == R"("2001-01-01T00:47:00Z")");
  CHECK(read<Duration>(R"("PT1H0.5S")") == 1h + 500ms);
}

TEST_CASE("a member states its date format and its unit, and loses nothing by them") {
  const Serde flights{serde::json<Flight>({.utc_offset = 1h})};
  const std::string text = R"({"left":"03/04/2018 10:00","delay":90})";
  Flight flight = flights.from_bytes(text);
  CHECK(write(flight.left) == R"("2018-04-03T09:00:00Z")");
  CHECK(flight.delay == 90min);
  CHECK(flights.to_bytes(flight) == text);
  flight = flights.from_bytes(flights.to_bytes({flight.left + 1ms, 1ms}));
  CHECK(write(flight.left) == R"("2018-04-03T09:00:00.001Z")");
  CHECK(flight.delay == 1ms);
  CHECK(read_error<Timestamp>(R"("03/04/2018")") == Mentions{"ambiguous", "date_format"});
}

TEST_CASE("digits under a date format are never a count from 1970") {
  CHECK(write(read<Compact>(R"({"day":20240115})").day) == R"("2024-01-15T00:00:00Z")");
  CHECK(write(read<Compact>(R"({"day":"20240115"})")) == R"({"day":"20240115"})");
  CHECK(read_error<Compact>(R"({"day":20241315})") == Mentions{"%Y%m%d"});
}

TEST_CASE("a stored key may have a column named payload") {
  struct Key {
    Cell<int> payload;
    static auto fields() { return weir::fields("payload", &Key::payload); }
  };
  const Serde keys{serde::debezium_key<Key>()};
  CHECK(keys.from_bytes(R"({"payload":{"v":1}})", {"app-rows-changelog"}).payload.value == 1);
}

TEST_CASE("a bare number of Debezium's is refused unless only one unit fits it") {
  CHECK(captured<Timestamp>(inserted("1709287200000")) == R"("2024-03-01T10:00:00Z")");
  CHECK(captured<FineTime>(inserted("1709287200000000")) == R"("2024-03-01T10:00:00Z")");
  // Days, and microseconds of 1960 and of 1972.
  for (const char* number : {"19783", "-315619200000000", "63072000000000"})
    CHECK(capture_error<Timestamp>(inserted(number)) == Mentions{"no unit", "since_epoch"});
  CHECK(capture_error<FineTime>(inserted("1709287200000")) == Mentions{"no unit"});
  CHECK(capture_error<Duration>(inserted("36000000000")) == Mentions{"no unit", "counted_in"});
}

TEST_CASE("a row that Weir has stored keeps its durations") {
  const Serde rows{serde::debezium<Cell<Duration>>()};
  const std::string stored = R"({"op":"r","after":{"v":1500}})";
  CHECK(rows.to_bytes({1500ms}) == stored);
  CHECK(rows.from_bytes(stored, {"app-rows-changelog"}).value == 1500ms);
}

TEST_CASE("infinities and ISO strings fit every type of time") {
  const std::string micros = R"("name":"io.debezium.time.MicroTimestamp")";
  CHECK(read<FineTime>(R"("infinity")") == FineTime::max());
  CHECK(read<FineTime>(write(FineTime::min())) == FineTime::min());
  CHECK(read<std::chrono::sys_days>(write(std::chrono::sys_days::max())) ==
        std::chrono::sys_days::max());
  for (const char* number : {"9223372036825200000", "9223372036854775807"})
    CHECK(captured<Timestamp>(inserted(number, micros)) == write(Timestamp::max()));
  CHECK(captured<std::chrono::sys_days>(inserted(R"("2024-03-01Z")")) == R"("2024-03-01")");
  CHECK(captured<Duration>(inserted(R"("10:00:00.5Z")")) == "36000500");
}

TEST_CASE("a decimal that comes as text is not taken for Base64") {
  const auto scale = [](int places) { return DebeziumOptions{.decimal_scales = {{"v", places}}}; };
  CHECK(captured<Decimal>(inserted(R"("1.25")"), scale(2)) == "1.25");
  CHECK(captured<Decimal>(inserted(R"("123")"), scale(0)) == "123");
  CHECK(captured<Decimal>(inserted(R"("1234")", R"("type":"string")"), scale(0)) == "1234");
  CHECK(capture_error<Decimal>(inserted(R"("1234")"), scale(0)) == Mentions{"number or Base64"});
}

TEST_CASE("a null array of an update is refused unless the row before it is there") {
  using Reals = std::optional<std::vector<double>>;
  CHECK(capture_error<Reals>(R"({"before":null,"after":{"v":null},"op":"u"})") ==
        Mentions{"REPLICA IDENTITY FULL"});
  CHECK(captured<Reals>(R"({"before":{"v":[1]},"after":{"v":null},"op":"u"})") == "null");
  CHECK(captured<Reals>(inserted("null")) == "null");
}

TEST_CASE("a row is found in every envelope") {
  CHECK(captured<int>(R"({"payload":)" + inserted("7") + "}") == "7");
  const std::string start =
      R"({"schema":{"type":"struct","fields":[{"field":"v","name":"io.debezium.time.Date"}]},)";
  const std::string plain = start + R"("payload":{"v":1,"op":"a column"}})";
  CHECK(captured<Timestamp>(plain) == R"("1970-01-02T00:00:00Z")");
  CHECK(read_error<Cell<std::optional<int>>>(plain) == Mentions{"envelope", "serde::debezium"});
  const Serde rows{serde::nullable(serde::debezium<Cell<Timestamp>>())};
  CHECK(!rows.from_bytes(start + R"("payload":{"v":1,"__deleted":"true"}})"));
}

TEST_CASE("a document of MongoDB's is read from its extended JSON") {
  const auto document = [](const std::string& value) {
    return R"({"after":)" + write(R"({"v":)" + value + "}") + R"(,"op":"c"})";
  };
  CHECK(captured<std::int64_t>(document(R"({"$numberLong":"1004"})")) == "1004");
  CHECK(captured<std::string>(document(R"({"$oid":"596e"})")) == R"("596e")");
  CHECK(captured<Decimal>(document(R"({"$numberDecimal":"1.50"})")) == "1.50");
  CHECK(captured<Timestamp>(document(R"({"$date":1000})")) == R"("1970-01-01T00:00:01Z")");
  CHECK(capture_error<int>(R"({"after":null,"op":"u","source":{"connector":"mongodb"}})") ==
        Mentions{"change_streams_update_full"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
