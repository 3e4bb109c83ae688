#include "serde/dates.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "weir/errors.hpp"

namespace weir::detail {
namespace {

/// Each step takes something off the front of the text, or returns false.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_{text} {}

  bool digits(std::size_t count, std::int64_t& number) {
    if (rest_.size() < count) return false;
    std::int64_t sum = 0;
    for (const char c : rest_.substr(0, count)) {
      if (c < '0' || c > '9') return false;
      sum = (sum * 10) + (c - '0');
    }
    rest_.remove_prefix(count);
    number = sum;
    return true;
  }

  bool one_of(std::string_view characters) {
    if (rest_.empty() || std::ranges::count(characters, rest_.front()) == 0) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// Digits past the millisecond are dropped.
  bool fraction(std::int64_t& millisecond) {
    const std::size_t before = rest_.size();
    std::int64_t digit = 0;
    for (std::int64_t weight = 100; digits(1, digit); weight /= 10) millisecond += digit * weight;
    return rest_.size() < before;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

std::optional<Timestamp> read_iso(std::string_view text, Duration default_utc_offset) {
  Reader in{text};
  CivilTime time;
  if (!(in.digits(4, time.year) && in.one_of("-") && in.digits(2, time.month) && in.one_of("-") &&
        in.digits(2, time.day) && in.one_of("Tt ") && in.digits(2, time.hour) && in.one_of(":") &&
        in.digits(2, time.minute))) {
    return std::nullopt;
  }
  if (in.one_of(":")) {
    if (!in.digits(2, time.second)) return std::nullopt;
    if (in.one_of(".,") && !in.fraction(time.millisecond)) return std::nullopt;
  }
  const auto offset = in.rest().empty() ? default_utc_offset : read_utc_offset(trim(in.rest()));
  return offset ? to_timestamp(time, *offset) : std::nullopt;
}

}  // namespace

std::optional<Timestamp> to_timestamp(const CivilTime& time, Duration utc_offset) {
  using namespace std::chrono;
  const auto below = [](std::int64_t number, std::int64_t limit) {
    return number >= 0 && number < limit;
  };
  if (!(below(time.year, 10'000) && below(time.month, 13) && below(time.day, 32) &&
        below(time.hour, 24) && below(time.minute, 60) && below(time.second, 61) &&
        below(time.millisecond, 1000))) {
    return std::nullopt;
  }
  const auto date =
      year{static_cast<int>(time.year)} / static_cast<int>(time.month) / static_cast<int>(time.day);
  if (!date.ok()) return std::nullopt;
  return sys_days{date} + hours{time.hour} + minutes{time.minute} + seconds{time.second} +
         Duration{time.millisecond} - utc_offset;
}

std::optional<Duration> read_utc_offset(std::string_view text) {
  if (text == "Z" || text == "z" || text == "UTC") return Duration{0};
  Reader in{text};
  std::int64_t hours = 0;
  std::int64_t minutes = 0;
  if (!in.one_of("+-") || !in.digits(2, hours)) return std::nullopt;
  if ((in.one_of(":") || !in.rest().empty()) && !in.digits(2, minutes)) return std::nullopt;
  const Duration offset = std::chrono::hours{hours} + std::chrono::minutes{minutes};
  if (!in.rest().empty() || minutes > 59 || offset > std::chrono::hours{18}) return std::nullopt;
  return text.front() == '-' ? -offset : offset;
}

Timestamp from_epoch_millis(std::int64_t number) {
  // As milliseconds these are 1970 to 1973, and as seconds 1973 to 5138.
  if (number >= 100'000'000 && number < 100'000'000'000) {
    throw SerdeError{fmt::format("{} looks like epoch seconds; give epoch milliseconds", number)};
  }
  if (number >= 100'000'000'000'000) {
    throw SerdeError{fmt::format(
        "{} looks like epoch microseconds or nanoseconds; give epoch milliseconds", number)};
  }
  return timestamp(number);
}

Timestamp parse_date(std::string_view text, Duration default_utc_offset) {
  if (const auto time = read_iso(text, default_utc_offset)) return *time;
  // Shorter digits could be a date such as 20180908, and 14 could be that with a time.
  if (const auto number = parse_number<std::int64_t>(text);
      number && text.size() > 8 && text.size() != 14) {
    return from_epoch_millis(*number);
  }
  throw SerdeError{fmt::format("{} is {}; write ISO 8601, such as 2018-09-08T09:01:20Z",
                               in_quotes(text),
                               text.find('/') == std::string_view::npos
                                   ? "not a valid date and time"
                                   : "ambiguous, as the order of day and month is unknown")};
}

}  // namespace weir::detail
