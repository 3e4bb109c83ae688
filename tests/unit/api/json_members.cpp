#include <map>

#include "json_support.hpp"

namespace weir::api_test {
namespace {

enum class Colour { red, blue, unnamed };

struct Point {
  int x = 0, y = 0;
};

class Cents {
 public:
  explicit Cents(std::int64_t count = 0) : count_{count} {}
  [[nodiscard]] std::int64_t count() const { return count_; }

 private:
  std::int64_t count_;
};

/// A document within a string.
struct Embedded {
  Point point;
};

}  // namespace
}  // namespace weir::api_test

template <>
struct weir::Mapping<weir::api_test::Colour> {
  using enum api_test::Colour;
  static auto names() { return weir::fields("RED", red, "BLUE", blue, "AZURE", blue); }
};

template <>
struct weir::Mapping<weir::api_test::Point> {
  static auto fields() { return weir::fields("x", &api_test::Point::x, "y", &api_test::Point::y); }
};

template <>
struct weir::Mapping<weir::api_test::Cents> {
  static Decimal to_plain(api_test::Cents cents) { return Decimal::from_units(cents.count(), 2); }
  static api_test::Cents from_plain(const Decimal& amount) {
    return api_test::Cents{amount.units(2)};
  }
};

template <>
struct weir::Mapping<weir::api_test::Embedded> {
  static std::string to_plain(const api_test::Embedded& own) { return api_test::write(own.point); }
  static api_test::Embedded from_plain(const std::string& text) {
    return {api_test::read<api_test::Point>(text)};
  }
};

namespace weir::api_test {
namespace {

template <class T>
std::string rewritten(std::string_view text) {
  return write(read<T>(text));
}

struct Shape {
  Embedded anchor;
  Colour colour = Colour::red;
  std::vector<Point> corners;
  Cents price{0};
  static auto fields() {
    return weir::fields("anchor", &Shape::anchor, "colour", &Shape::colour, "corners",
                        &Shape::corners, "price", &Shape::price);
  }
};

struct Profile {
  int level = 3;
  std::optional<std::string> motto = "none";
  static auto fields() {
    return weir::fields("level", defaulted(&Profile::level), "motto", defaulted(&Profile::motto));
  }
};

template <class Unit, class Time = Timestamp>
struct Dated {
  Time time{};
  static auto fields() { return weir::fields("t", since_epoch<Unit>(&Dated::time)); }
};

template <class Unit>
std::int64_t millis_in(const std::string& value) {
  return millis(read<Dated<Unit>>(R"({"t":)" + value + "}").time);
}

struct Purchase {
  int id = 0;
  static auto fields() { return weir::fields("type", constant("purchase"), "id", &Purchase::id); }
};
struct Return {
  int id = 0;
  static auto fields() { return weir::fields("type", constant("return"), "id", &Return::id); }
};

TEST_SUITE_BEGIN("json members");

TEST_CASE("enums, foreign structs and types of one's own are members by their Mapping") {
  const std::string text =
      R"({"anchor":"{\"x\":1,\"y\":2}","colour":"BLUE","corners":[{"x":3,"y":4}],"price":12.50})";
  CHECK(rewritten<Shape>(text) == text);
  CHECK(read<Shape>(text).price.count() == 1250);
  CHECK(rewritten<Colour>(R"("AZURE")") == R"("BLUE")");
  CHECK(read_error<Colour>(R"("GREEN")") == Mentions{"RED, BLUE"});
  CHECK_THROWS_AS(write(Colour::unnamed), SerdeError);
  CHECK(read_error<Shape>(text.substr(0, text.size() - 1) + "1}") == Mentions{"price", "2 digits"});
}

TEST_CASE("a defaulted member takes its default, and never the last record's value") {
  Profile profile;
  const auto json = serde::json<Profile>();
  json.decode(R"({"level":9,"motto":"go"})", profile);
  json.decode("{}", profile);
  CHECK(write(profile) == R"({"level":3,"motto":"none"})");
  CHECK(rewritten<Profile>(R"({"level":null,"motto":null})") == R"({"level":3,"motto":null})");
}

TEST_CASE("a member that states its unit takes any number") {
  using namespace std::chrono;
  CHECK(millis_in<milliseconds>("45273600000") == 45'273'600'000);
  CHECK(millis_in<milliseconds>("253402300799000") == 253'402'300'799'000);
  CHECK(millis_in<seconds>("1700000000") == 1'700'000'000'000);
  CHECK(millis_in<seconds>(R"("1700000000")") == 1'700'000'000'000);
  CHECK(millis_in<seconds>("1700000000.123999999") == 1'700'000'000'123);
  CHECK(millis_in<seconds>("1.700000000123E9") == 1'700'000'000'123);
  CHECK(millis_in<seconds>("-0.0015") == -2);
  CHECK(millis_in<microseconds>("1700000000123456") == 1'700'000'000'123);
  CHECK(millis_in<nanoseconds>("-1") == -1);
  CHECK(millis_in<days>("-1") == -86'400'000);
  CHECK(millis_in<days>(R"("1970-01-02")") == 86'400'000);
  CHECK_THROWS_AS(millis_in<days>("9223372036854775807"), SerdeError);
}

TEST_CASE("a time is written in its stated unit, unless that would lose a part of it") {
  using Seconds = Dated<std::chrono::seconds>;
  CHECK(write(Seconds{at(5000)}) == R"({"t":5})");
  CHECK(write(Seconds{at(5001)}) == R"({"t":"1970-01-01T00:00:05.001Z"})");
  using Several = Dated<std::chrono::days, std::vector<std::optional<Timestamp>>>;
  CHECK(rewritten<Several>(R"({"t":[1,null,"1970-01-03"]})") == R"({"t":[1,null,2]})");
}

TEST_CASE("finer times, durations, UUIDs and bytes are members") {
  using namespace std::chrono;
  CHECK(rewritten<sys_time<microseconds>>("1500001") == R"("1970-01-01T00:00:01.500001Z")");
  CHECK(read<sys_time<nanoseconds>>(R"("1970-01-01T00:00:00.000000007Z")").time_since_epoch() ==
        7ns);
  CHECK(rewritten<seconds>(R"("01:00:05")") == "3605");
  CHECK(rewritten<minutes>(R"("-838:59")") == "-50339");
  CHECK_THROWS_AS(read<milliseconds>("5.000000000"), SerdeError);
  const std::string uuid = R"("00112233-4455-6677-8899-aabbccddeeff")";
  CHECK(rewritten<Uuid>(uuid) == uuid);
  CHECK(rewritten<std::vector<std::byte>>("[104,-1]") == R"("aP8=")");
  CHECK(rewritten<std::vector<std::byte>>(R"("aP8=")") == R"("aP8=")");
}

TEST_CASE("a decimal keeps every digit") {
  const std::map<std::string, std::string> forms{
      {"0.10", "0.10"},
      {"123456789012345678901234567890.123456789", "123456789012345678901234567890.123456789"},
      {R"("+007.50")", "7.50"},
      {"1E+3", "1000"},
      {"-1.5e-3", "-0.0015"},
      {"0E-8", "0.00000000"}};
  for (const auto& [given, plain] : forms) CHECK(rewritten<Decimal>(given) == plain);
  for (const std::string text :
       {"1e1001", "1e-99999999999", R"("")", R"("1,5")", R"("--1")", "true"})
    CHECK_THROWS_AS(read<Decimal>(text), SerdeError);
  CHECK_THROWS_AS(write(Decimal{R"(1,"admin":true)"}), SerdeError);
  CHECK(Decimal::from_units(INT64_MIN, 19).units(19) == INT64_MIN);
  CHECK(Decimal::from_units(-5, 3).text == "-0.005");
  CHECK(Decimal{"12.500"}.units(1) == 125);
  CHECK_THROWS_AS(std::ignore = Decimal{"92233720368547758.08"}.units(2), SerdeError);
}

TEST_CASE("a variant is told by its kind of value, and its structs by their fields") {
  using Any = std::variant<std::monostate, bool, std::int64_t, double, std::string,
                           std::vector<int>, Purchase, Return, Point>;
  std::size_t index = 0;
  for (const std::string text :
       {"null", "true", "3", "3.0", R"("3")", "[3]", R"({"type":"purchase","id":3})",
        R"({"type":"return","id":3})", R"({"x":1,"y":2})"}) {
    CHECK(read<Any>(text).index() == index++);
    CHECK(rewritten<Any>(text) == text);
  }
  CHECK(std::get<1>(read<std::variant<std::string, double>>("3")) == 3);
  CHECK(read_error<Any>(R"({"type":"gift","id":3})") == Mentions{"none"});
  CHECK(read_error<Any>(R"({"type":"return","id":3,"x":1,"y":2})") == Mentions{"several"});
  CHECK(read_error<Purchase>(R"({"type":"return","id":3})") == Mentions{"type", "purchase"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
