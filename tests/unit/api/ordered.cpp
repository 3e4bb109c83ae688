#include <limits>
#include <random>

#include "support.hpp"

namespace weir::api_test {
namespace {

enum class Tier : std::int8_t { debt = -1, plain, gold };

template <class T>
void check_sorts_as_values(const std::vector<T>& values) {
  const Serde serde{serde::ordered<T>()};
  for (const T& one : values) {
    const std::string bytes = serde.to_bytes(one).value();
    REQUIRE((serde.from_bytes(bytes) == one));
    REQUIRE(detail::OrderedSerde<T>::from_text(serde.to_text(one), {}) == bytes);
    for (const T& other : values) REQUIRE((bytes < serde.to_bytes(other).value()) == (one < other));
  }
}

const std::vector<std::int64_t> numbers{INT64_MIN, -256, -255, -1, 0, 1, 255, 256, INT64_MAX};
const std::vector<std::string> odd_texts{"",  "\0"s,  "\0\0"s, "\0\1"s, "\1",
                                         "a", "a\0"s, "a\0b"s, "ab",    "\xc3\xbf"};

}  // namespace

TEST_SUITE_BEGIN("ordered serde");

TEST_CASE("the bytes of serde::ordered sort as the values do") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  check_sorts_as_values(numbers);
  check_sorts_as_values(odd_texts);
  check_sorts_as_values<std::string>({"\0\xff"s, "\0\xff\0"s, "\xff", "\0"s});
  check_sorts_as_values<std::uint64_t>({0, 1, INT64_MAX, UINT64_MAX});
  check_sorts_as_values<std::int16_t>({-300, -1, 0, 300});
  check_sorts_as_values<double>(
      {-infinity, -1e300, -1.5, -5e-324, -0.0, 0.0, 5e-324, 1.5, infinity});
  check_sorts_as_values<float>({-2.5F, 0.1F, 3e30F});
  check_sorts_as_values<Timestamp>({at(-1), at(0), at(1'700'000'000'123)});
  check_sorts_as_values<Duration>({-1h, 0ms, 1ms});
  check_sorts_as_values<Tier>({Tier::debt, Tier::plain, Tier::gold});
  check_sorts_as_values<bool>({false, true});
}

TEST_CASE("a tuple sorts by each part in turn") {
  std::mt19937 random{1};
  std::vector<std::tuple<std::string, std::int64_t, std::pair<std::string, double>>> tuples(120);
  for (auto& each : tuples) {
    each = {odd_texts[random() % odd_texts.size()],
            numbers[random() % 3],
            {odd_texts[random() % odd_texts.size()], static_cast<double>(random() % 3) - 1}};
  }
  check_sorts_as_values(tuples);
  CHECK(Serde{serde::ordered<std::string, int>()}.to_text({"a", -2}) == R"(["a",-2])");
}

TEST_CASE("serde::ordered refuses bytes that do not fit") {
  const std::string large = Serde{serde::ordered<std::int64_t>()}.to_bytes(70'000).value();
  CHECK_THROWS_AS(static_cast<void>(Serde{serde::ordered<std::int16_t>()}.from_bytes(large)),
                  SerdeError);
  for (const std::string& bytes : {""s, "a"s, "a\0"s, "a\0\1\0\0"s, "a\0\0b"s})
    CHECK_THROWS_AS(static_cast<void>(Serde{serde::ordered<std::string>()}.from_bytes(bytes)),
                    SerdeError);
}

TEST_SUITE_END();

}  // namespace weir::api_test
