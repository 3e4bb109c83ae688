#include "weir/json.hpp"

#include <simdjson.h>

#include <limits>
#include <map>
#include <random>
#include <set>

#include "json_support.hpp"

namespace weir::api_test {
namespace {

using namespace std::string_view_literals;

struct Item {
  std::string name;
  std::int16_t count = 0;
  std::optional<std::string> note;

  static auto fields() {
    return weir::fields("name", &Item::name, "count", &Item::count, "note", &Item::note);
  }
  friend bool operator==(const Item&, const Item&) = default;
};

struct Basket {
  bool paid = false;
  std::vector<Item> items;
  std::set<std::string> tags;
  std::map<std::string, double> prices;

  static auto fields() {
    return weir::fields("paid", &Basket::paid, "items", &Basket::items, "tags", &Basket::tags,
                        "prices", &Basket::prices);
  }
  friend bool operator==(const Basket&, const Basket&) = default;
};

std::int64_t date(const std::string& text, Duration offset = 0h) {
  return millis(read<Timestamp>('"' + text + '"', {.utc_offset = offset}));
}

/// 2018-09-08T09:01:20Z
constexpr std::int64_t instant = 1'536'397'280'000;
constexpr std::int64_t hour = 3'600'000;

TEST_SUITE_BEGIN("json");

TEST_CASE("a struct is written in the order of its fields, with no empty optional") {
  CHECK(write(Item{"pen", 2, "red"}) == R"({"name":"pen","count":2,"note":"red"})");
  CHECK(write(Item{"pen", -2, {}}) == R"({"name":"pen","count":-2})");
}

TEST_CASE("structs, sequences, sets and maps nest") {
  const Basket basket{true, {{"a", 1, {}}, {"b", 2, "x"}}, {"z", "y"}, {{"a", 1.5}}};
  const std::string text =
      R"({"paid":true,"items":[{"name":"a","count":1},{"name":"b","count":2,"note":"x"}],)"
      R"("tags":["y","z"],"prices":{"a":1.5}})";
  CHECK(write(basket) == text);
  CHECK(read<Basket>(text) == basket);
  CHECK(write(Basket{}) == R"({"paid":false,"items":[],"tags":[],"prices":{}})");
  CHECK(write(std::vector<std::optional<int>>{1, std::nullopt}) == "[1,null]");
}

TEST_CASE("fields may come in any order, and unknown ones are ignored") {
  CHECK(read<Item>(R"( { "x": {"name": [1]}, "count": 3, "note": null, "name": "pen" } )") ==
        Item{"pen", 3, {}});
}

TEST_CASE("an integer is read as a string or a double, and also in quotes") {
  CHECK(read<Item>(R"({"name":-42,"count":1})").name == "-42");
  CHECK(read<double>("3") == 3.0);
  CHECK(read<std::int64_t>(R"("3")") == 3);
}

TEST_CASE("nothing of one record is left in the next") {
  Topology topology;
  const auto json = serde::json<Item>();
  topology.sink("out", topology.source("in", serde::string, json), serde::string, json);
  Rig rig{topology};
  rig.in.write("k", R"({"name":"long name","count":1,"note":"x"})");
  rig.in.write("k", R"({"name":"b","count":2})");
  CHECK(pairs(rig.out) ==
        Lines{R"(k={"name":"long name","count":1,"note":"x"})", R"(k={"name":"b","count":2})"});
}

TEST_CASE("an error names the field, and those around it") {
  CHECK(read_error<Item>(R"({"name":"pen"})") == Mentions{"count"});
  CHECK(read_error<Item>(R"({"name":null,"count":1})") == Mentions{"name"});
  CHECK(read_error<Item>(R"({"name":"pen","count":1.5})") == Mentions{"count"});
  CHECK(read_error<Item>(R"({"name":"pen","count":32768})") == Mentions{"count"});
  CHECK(read_error<Item>(R"({"name":"pen","count":1,"note":[]})") == Mentions{"note"});
  CHECK(read_error<Basket>(
            R"({"paid":true,"items":[{"name":"a","count":true}],"tags":[],"prices":{}})") ==
        Mentions{"items", "count"});
}

TEST_CASE("malformed JSON is refused, even in a field that is ignored") {
  for (const std::string extra :
       {"tru", "[1,]", "{\"a\" 1}", "01", "1e", R"("\x")", "\"\xff\"", "\"a\nb\"", "NaN"}) {
    CAPTURE(extra);
    CHECK_THROWS_AS(read<Item>(R"({"name":"a","count":1,"x":)" + extra + "}"), SerdeError);
  }
  for (const std::string text :
       {"", " ", "[]", "null", R"({"name":"a","count":1)", R"({"name":"a","count":1} x)"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(read<Item>(text), SerdeError);
  }
}

TEST_CASE("nesting is limited") {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  CHECK_NOTHROW(JsonView::parse(nested(128)));
  CHECK_THROWS_AS(JsonView::parse(nested(200)), SerdeError);
}

TEST_CASE("strings are escaped, and read back whole") {
  CHECK(write("a\"b\\c\n\x01"s) == R"("a\"b\\c\n\u0001")");
  CHECK(read<std::string>(R"("\u00e9\ud83d\ude00\/")") == "\xc3\xa9\xf0\x9f\x98\x80/");
  std::string text = "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80";
  for (int code = 0; code < 128; ++code) text += static_cast<char>(code);
  CHECK(read<std::string>(write(text)) == text);
}

TEST_CASE("invalid UTF-8 cannot be written") {
  for (const std::string text : {"\xff", "a\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    CAPTURE(hex(text));
    CHECK_THROWS_AS(write(text), SerdeError);
  }
  CHECK_THROWS_AS(write(std::map<std::string, int>{{"\xff", 1}}), SerdeError);
}

TEST_CASE("numbers keep their exact value") {
  CHECK(write(std::numeric_limits<std::int64_t>::min()) == "-9223372036854775808");
  CHECK(write(std::numeric_limits<std::uint64_t>::max()) == "18446744073709551615");
  CHECK(read<std::int64_t>("9007199254740993") == 9007199254740993);
  CHECK(write(0.1) == "0.1");
  CHECK(write(0.1F) == "0.1");
  for (const double number : {1.0 / 3, 1e20, 1e300, -1e-300, 123456789012345678901234.0}) {
    CHECK(read<double>(write(number)) == number);
  }
  for (const float number : {1.0F / 3, std::numeric_limits<float>::max()}) {
    CHECK(read<float>(write(number)) == number);
  }
  CHECK_THROWS_AS(read<std::uint32_t>("-1"), SerdeError);
  CHECK_THROWS_AS(read<std::int64_t>("9223372036854775808"), SerdeError);
}

TEST_CASE("NaN and the infinities are strings, as Jackson writes them") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  CHECK(write(std::numeric_limits<float>::quiet_NaN()) == R"("NaN")");
  CHECK(write(std::vector{infinity, -infinity}) == R"(["Infinity","-Infinity"])");
  CHECK(std::isnan(read<double>(R"("NaN")")));
  CHECK(read<float>(R"("-Infinity")") == -infinity);
  CHECK_THROWS_AS(read<double>(R"("nan")"), SerdeError);
  CHECK_THROWS_AS(read<float>("1e39"), SerdeError);
}

TEST_CASE("a value that cannot be converted matters only to one who reads it") {
  for (const std::string extra : {"123456789012345678901234567890", "-1e400", R"("half \ud83d")",
                                  R"({"\udc00":[1E-400,18446744073709551616]})"}) {
    CAPTURE(extra);
    CHECK(read<Item>(R"({"x":)" + extra + R"(,"name":"a","count":1})") == Item{"a", 1, {}});
  }
  CHECK(read<std::string>("123456789012345678901234567890") == "123456789012345678901234567890");
  CHECK(read<std::string>(R"("half \ud83d")") == "half \xef\xbf\xbd");
  CHECK(read<double>("1e-400") == 0);
  CHECK_THROWS_AS(read<double>("1e400"), SerdeError);
}

TEST_CASE("a document may start with a byte order mark, and a name may have escapes") {
  CHECK(read<Item>("\xef\xbb\xbf"
                   R"({"n\u0061me":"a","count":1})") == Item{"a", 1, {}});
}

TEST_CASE("a document is taken exactly if simdjson takes it") {
  const std::string whole =
      R"( {"a":[1,-0.5,2e3,true,false,null,{}],"longer than a block of sixteen":"\n\u00e9\\ é","":[[]]} )";
  constexpr std::string_view letters = " \t{}[]\":,\\0123-+.eEutn\x01\xc3\xa9"sv;
  std::mt19937 random{12};
  simdjson::dom::parser judge;
  int taken = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = whole;
    for (auto edits = 1 + (random() % 2); edits > 0; --edits)
      text.replace(random() % text.size(), random() % 2, random() % 2,
                   letters[random() % letters.size()]);
    bool is_taken = true;
    try {
      std::ignore = JsonView::parse(text);
    } catch (const SerdeError&) {
      is_taken = false;
    }
    CAPTURE(text);
    REQUIRE(is_taken == (judge.parse(text).error() == simdjson::SUCCESS));
    taken += is_taken ? 1 : 0;
  }
  CHECK(taken > 2000);
}

TEST_CASE("an ISO 8601 date may have a T or a space, a fraction and an offset") {
  CHECK(date("2018-09-08T09:01:20") == instant);
  CHECK(date("2018-09-08 09:01:20") == instant);
  CHECK(date("2018-09-08T09:01:20Z") == instant);
  CHECK(date("2018-09-08T09:01") == instant - 20'000);
  CHECK(date("2018-09-08T09:01:20.5") == instant + 500);
  CHECK(date("2018-09-08T09:01:20.123999999Z") == instant + 123);
  CHECK(date("2018-09-08T18:01:20+09:00") == instant);
  CHECK(date("2018-09-08T05:31:20.250-0330") == instant + 250);
  CHECK(date("2020-02-29T00:00:00") == 1'582'934'400'000);
}

TEST_CASE("the UTC offset applies only to dates that state none") {
  CHECK(date("2018-09-08T09:01:20", 9h) == instant - (9 * hour));
  CHECK(date("2018-09-08T09:01:20Z", 9h) == instant);
  CHECK(date("2018-09-08T09:01:20+01:00", 9h) == instant - hour);
  CHECK(millis(read<Timestamp>("1536397280000", {.utc_offset = 9h})) == instant);
}

TEST_CASE("a date may be Gson's form of a LocalDateTime") {
  const std::string text = R"({"date":{"year":2018,"month":9,"day":8},)"
                           R"("time":{"hour":9,"minute":1,"second":20,"nano":7000000}})";
  CHECK(millis(read<Timestamp>(text)) == instant + 7);
  CHECK(millis(read<Timestamp>(text, {.utc_offset = -2h})) == instant + 7 + (2 * hour));
  CHECK_THROWS_AS(read<Timestamp>(R"({"date":{"year":2018},"time":{}})"), SerdeError);
}

TEST_CASE("a number is epoch milliseconds, unless it looks like epoch seconds") {
  for (const std::int64_t number : {0LL, 99'999'999LL, 100'000'000'001LL}) {
    CHECK(millis(read<Timestamp>(show(number))) == number);
  }
  for (const std::string text : {"100000000", "1536397280", "99999999999"}) {
    CHECK(read_error<Timestamp>(text) == Mentions{"looks like epoch", "since_epoch"});
  }
  CHECK(read_error<Timestamp>("1536397280.123000000") == Mentions{"seconds", "since_epoch"});
  CHECK(read_error<Timestamp>("253402300799000") == Mentions{"microseconds", "since_epoch"});
}

TEST_CASE("a time may have any form that Jackson or Gson gives it") {
  for (const std::string text :
       {R"("2018-09-08T11:01:20.007+02:00[Europe/Paris]")", "[2018,9,8,9,1,20,7000000]",
        R"({"seconds":1536397280,"nanos":7000000})",
        R"({"epochSecond":1536397280,"nano":7000001})"}) {
    CAPTURE(text);
    CHECK(millis(read<Timestamp>(text)) == instant + 7);
  }
  constexpr std::int64_t midnight = instant - (9 * hour) - 80'000;
  for (const std::string text :
       {R"("2018-09-08")", "[2018,9,8]", "[2018,9,8,0,0]", R"({"year":2018,"month":9,"day":8})"}) {
    CAPTURE(text);
    CHECK(millis(read<Timestamp>(text, {.utc_offset = 1h})) == midnight - hour);
    CHECK(write(read<std::chrono::sys_days>(text, {.utc_offset = 1h})) == R"("2018-09-08")");
  }
  CHECK_THROWS_AS(read<Timestamp>("[2018,9,8,9]"), SerdeError);
  CHECK_THROWS_AS(read<Timestamp>("[2018,13,8]"), SerdeError);
}

TEST_CASE("every time that is written is read back, however far away") {
  CHECK(write(at(253'402'300'800'000)) == R"("+10000-01-01T00:00:00Z")");
  for (const Timestamp time : {Timestamp::max(), Timestamp::min(), at(-1), at(45'273'600'000),
                               at(-70'000'000'000'000), at(253'402'300'800'001)}) {
    CHECK(millis(read<Timestamp>(write(time))) == millis(time));
  }
  CHECK(read<Timestamp>(R"("+1000000000-12-31T23:59:59.999999999Z")") == Timestamp::max());
}

TEST_CASE("ambiguous and impossible dates are refused") {
  CHECK(read_error<Timestamp>(R"("03/04/2018")") == Mentions{"ambiguous"});
  for (const std::string text :
       {"", "yesterday", "03/04/2018 09:01:20", "2018-02-29T00:00:00", "2018-13-01T00:00:00",
        "2018-09-08T25:00:00", "2018-09-08T09:60:00", "2018-09-08T09:01:20.",
        "2018-09-08T09:01:20+25:00", "2018-09-08T09:01:20Zx"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(date(text), SerdeError);
  }
  CHECK_THROWS_AS(read<Timestamp>("true"), SerdeError);
}

TEST_CASE("a time is written as ISO 8601 in UTC") {
  CHECK(write(at(instant + 123)) == R"("2018-09-08T09:01:20.123Z")");
  for (const std::int64_t time : {std::int64_t{0}, instant, instant + 1}) {
    CHECK(millis(read<Timestamp>(write(at(time)), {.utc_offset = 9h})) == time);
  }
}

TEST_CASE("a view walks fields that are known only at run time") {
  const auto json = JsonView::parse(R"({"b":[1,2],"a":[3]})");
  Lines seen;
  json.for_each_field([&](std::string_view name, JsonView items) {
    items.for_each_element(
        [&](JsonView item) { seen.push_back(std::string{name} + show(item.as_int64())); });
  });
  CHECK(seen == Lines{"b1", "b2", "a3"});
  CHECK_FALSE(json.find("c").has_value());
  CHECK_THROWS_AS(std::ignore = json.as_bool(), SerdeError);
}

TEST_SUITE_END();

}  // namespace
TEST_CASE("strings, escapes and numbers are read alike wherever they lie in the text") {
  const Serde json{serde::json<std::vector<std::variant<std::string, std::int64_t>>>()};
  for (std::size_t lead = 0; lead < 140; ++lead) {
    for (const std::string& odd : {""s, "\""s, "\\"s, "\\\"\n"s, "é"s}) {
      const std::vector<std::variant<std::string, std::int64_t>> items{
          std::string(lead, 'x') + odd, INT64_MAX >> (lead % 63), odd, "end"};
      const std::string text = json.to_bytes(items).value();
      REQUIRE((json.from_bytes(text) == items));
      REQUIRE_THROWS_AS(
          static_cast<void>(json.from_bytes(text.substr(0, text.size() - 2 - (lead % 9)))),
          SerdeError);
    }
  }
}

}  // namespace weir::api_test
