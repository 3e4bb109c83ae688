#include "../unit/api/support.hpp"
#include "weir/avro.hpp"

namespace weir::api_test {
namespace {

template <class T>
struct Timed {
  T value{};
  static auto fields() { return weir::fields("v", &Timed::value); }
};

std::string timed_schema(const std::string& type) {
  return R"({"type":"record","name":"Timed","fields":[{"name":"v","type":)" + type + "}]}";
}

std::string long_of(const std::string& name) {
  return R"({"type":"long",")" +
         std::string{name.starts_with("io.") ? "connect.name" : "logicalType"} + R"(":")" + name +
         R"("})";
}

std::string long_datum(std::int64_t number) {
  std::string bytes;
  avro::Schema{R"("long")"}.encode({number}, bytes);
  return bytes;
}

template <class T>
void check_both_ways(const std::string& type, const T& value, std::int64_t number,
                     const SerdeContext& context = {}) {
  CAPTURE(type);
  const Serde plain{serde::avro<Timed<T>>(timed_schema(type))};
  CHECK(plain.to_bytes({value}, context) == long_datum(number));
  CHECK((plain.from_bytes(long_datum(number), context).value == value));
  const Serde optional{
      serde::avro<Timed<std::optional<T>>>(timed_schema(R"(["null",)" + type + "]"))};
  CHECK(optional.to_bytes({value}, context) == '\2' + long_datum(number));
  CHECK((optional.from_bytes('\2' + long_datum(number), context).value == value));
}

TEST_CASE("a time has the unit of its Avro type") {
  const Timestamp time{1'700'000'000'123ms};
  check_both_ways(long_of("local-timestamp-millis"), time, 1'700'000'000'123);
  for (const char* name :
       {"timestamp-micros", "local-timestamp-micros", "io.debezium.time.MicroTimestamp"})
    check_both_ways(long_of(name), time, 1'700'000'000'123'000);
  for (const char* name : {"timestamp-nanos", "local-timestamp-nanos"})
    check_both_ways(long_of(name), time + 7ns, 1'700'000'000'123'000'007);
  check_both_ways<Duration>(long_of("time-micros"), 10h, 36'000'000'000);
  check_both_ways<Duration>(long_of("io.debezium.time.NanoTime"), 1s, 1'000'000'000);
  check_both_ways<std::chrono::microseconds>(R"({"type":"int","logicalType":"time-millis"})", 10h,
                                             36'000'000);
}

TEST_CASE("a stored duration has the bytes that 1.1.0 gave it") {
  check_both_ways<Duration>(long_of("time-micros"), 10h, 36'000'000, {"app-slots-changelog"});
}

TEST_CASE("a reader's unit need not be its writer's") {
  const auto resolve = [](const std::string& writer, std::int64_t number,
                          const std::string& reader) {
    std::string bytes;
    const avro::Schema schema{reader};
    schema.encode(schema.decode(long_datum(number), avro::Schema{writer}), bytes);
    return bytes;
  };
  CHECK(resolve(long_of("timestamp-nanos"), 5'000'001, long_of("timestamp-millis")) ==
        long_datum(5));
  CHECK(resolve(R"({"type":"int","logicalType":"time-millis"})", 5, long_of("time-micros")) ==
        long_datum(5000));
  CHECK(resolve(R"({"type":"int","logicalType":"date"})", 1, long_of("timestamp-millis")) ==
        long_datum(86'400'000));
  CHECK(error_of<SerdeError>([&] {
          resolve(long_of("time-micros"), 1, long_of("timestamp-micros"));
        }) == Mentions{"time of day"});
}

TEST_CASE("a generic value's number may be changed, and a day keeps to its branch") {
  const avro::Schema schema{long_of("time-micros")};
  avro::Value value = schema.decode(long_datum(1));
  value.data = std::int64_t{2};
  std::string bytes;
  schema.encode(value, bytes);
  avro::Schema{"[" + long_of("timestamp-millis") + R"(,{"type":"int","logicalType":"date"}])"}
      .encode({std::chrono::sys_days{std::chrono::days{3}}}, bytes);
  CHECK(bytes == long_datum(2) + long_datum(1) + long_datum(3));
}

TEST_CASE("a big-decimal is converted, and a duration refused by name") {
  const Serde decimals{
      serde::avro<Timed<Decimal>>(timed_schema(R"({"type":"bytes","logicalType":"big-decimal"})"))};
  CHECK(decimals.to_bytes({{"12.34"}}) == "\x08\x04\x04\xd2\x04");
  CHECK(decimals.from_bytes("\x08\x04\x04\xd2\x04").value.text == "12.34");
  const Serde spans{serde::avro<Timed<Duration>>(
      timed_schema(R"({"type":"fixed","name":"D","size":12,"logicalType":"duration"})"))};
  CHECK(error_of<SerdeError>([&] { static_cast<void>(spans.from_bytes(std::string(12, '\0'))); }) ==
        Mentions{"Avro duration", "months"});
}

}  // namespace
}  // namespace weir::api_test
