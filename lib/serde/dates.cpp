#include "serde/dates.hpp"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "weir/errors.hpp"

namespace weir::detail {
namespace {

/// For the common forms, since absl::ParseTime would take most of a record's time. Each step
/// takes something off the front of the text, or returns false.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_{text} {}

  template <std::size_t Count>
  [[gnu::always_inline]] bool digits(std::int64_t& number) {
    if (rest_.size() < Count) return false;
    std::int64_t sum = 0;
#pragma GCC unroll 4
    for (std::size_t place = 0; place < Count; ++place) {
      if (rest_[place] < '0' || rest_[place] > '9') return false;
      sum = (sum * 10) + (rest_[place] - '0');
    }
    rest_.remove_prefix(Count);
    number = sum;
    return true;
  }

  template <char... Allowed>
  [[gnu::always_inline]] bool one_of() {
    if (rest_.empty() || ((rest_.front() != Allowed) && ...)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// Digits past the nanosecond are dropped.
  [[gnu::always_inline]] bool clock(CivilTime& time) {
    if (!(digits<2>(time.hour) && one_of<':'>() && digits<2>(time.minute))) return false;
    if (!one_of<':'>()) return true;
    if (!digits<2>(time.second)) return false;
    if (!one_of<'.', ','>()) return true;
    const std::size_t before = rest_.size();
    std::int64_t digit = 0;
    for (std::int64_t weight = 100'000'000; digits<1>(digit); weight /= 10)
      time.nanosecond += digit * weight;
    return rest_.size() < before;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

std::optional<FineTime> read_iso(std::string_view text, Duration default_utc_offset) {
  Reader in{text};
  CivilTime time;
  if (!(in.digits<4>(time.year) && in.one_of<'-', '/'>() && in.digits<2>(time.month) &&
        in.one_of<'-', '/'>() && in.digits<2>(time.day)))
    return std::nullopt;
  if (in.rest() == "Z") return to_time(time, Duration{0});
  if (!in.rest().empty() && !(in.one_of<'T', 't', ' '>() && in.clock(time))) return std::nullopt;
  std::string_view zone = in.rest();
  if (zone.empty() || zone == "Z")
    return to_time(time, zone.empty() ? default_utc_offset : Duration{0});
  // Java's ZonedDateTime names its zone after the offset.
  if (zone.ends_with(']')) zone = zone.substr(0, zone.find('['));
  const auto offset = read_utc_offset(trim(zone));
  return offset ? to_time(time, *offset) : std::nullopt;
}

/// Java gives a sign to years outside 0 to 9999. Those beyond a Timestamp become its ends, as do
/// PostgreSQL's infinities.
std::optional<FineTime> read_far_iso(std::string_view text) {
  if (text == "infinity" || text == "-infinity")
    return FineTime{text == "infinity" ? Timestamp::max() : Timestamp::min()};
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  for (const char* format : {"%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%d"}) {
    if (const auto time = read_formatted_date(format, text, Duration{0})) return time;
  }
  return std::nullopt;
}

}  // namespace

std::optional<FineTime> to_time(const CivilTime& time, Duration utc_offset) {
  using namespace std::chrono;
  const auto below = [](std::int64_t number, std::int64_t limit) {
    return number >= 0 && number < limit;
  };
  if (!(below(time.year, 10'000) && below(time.month, 13) && below(time.day, 32) &&
        below(time.hour, 24) && below(time.minute, 60) && below(time.second, 61) &&
        below(time.nanosecond, 1'000'000'000))) {
    return std::nullopt;
  }
  const auto date =
      year{static_cast<int>(time.year)} / static_cast<int>(time.month) / static_cast<int>(time.day);
  if (!date.ok()) return std::nullopt;
  const nanoseconds fraction{time.nanosecond};
  return FineTime{sys_days{date} + hours{time.hour} + minutes{time.minute} + seconds{time.second} +
                      floor<Duration>(fraction) - utc_offset,
                  fraction % Duration{1}};
}

std::optional<FineTime> read_formatted_date(const char* format, std::string_view text,
                                            Duration default_utc_offset) {
  const auto zone =
      absl::FixedTimeZone(static_cast<int>(default_utc_offset / std::chrono::seconds{1}));
  absl::Time time;
  // Its %Y would take the digits of what follows too.
  const std::string own = absl::StrReplaceAll(format, {{"%Y%", "%E4Y%"}});
  if (!absl::ParseTime(own, std::string{text}, zone, &time, nullptr)) return std::nullopt;
  const std::int64_t whole = absl::ToUnixMillis(time);
  if (whole == INT64_MIN || whole == INT64_MAX) return FineTime{timestamp(whole)};
  return FineTime{timestamp(whole), absl::ToChronoNanoseconds(time - absl::FromUnixMillis(whole))};
}

std::optional<std::chrono::nanoseconds> read_time_of_day(std::string_view text) {
  using namespace std::chrono;
  text.remove_suffix(text.ends_with('Z') ? 1 : 0);
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  // All digits of the hours but the last two.
  const std::size_t lead = std::max<std::size_t>(std::min(text.find(':'), text.size()), 2) - 2;
  const auto hundreds = lead > 0 ? parse_number<std::uint16_t>(text.substr(0, lead)) : 0;
  Reader in{text.substr(lead)};
  CivilTime time;
  if (lead > 4 || !hundreds || !in.clock(time) || !in.rest().empty() || time.minute > 59 ||
      time.second > 60)
    return std::nullopt;
  const nanoseconds span = hours{(std::int64_t{100} * *hundreds) + time.hour} +
                           minutes{time.minute} + seconds{time.second} +
                           nanoseconds{time.nanosecond};
  return is_negative ? -span : span;
}

std::optional<Duration> read_utc_offset(std::string_view text) {
  if (text == "Z" || text == "z" || text == "UTC" || text == "GMT") return Duration{0};
  const bool is_named = text.starts_with("UTC") || text.starts_with("GMT");
  text.remove_prefix(is_named ? 3 : 0);
  Reader in{text};
  std::int64_t hours = 0;
  std::int64_t minutes = 0;
  if (!in.one_of<'+', '-'>() ||
      !(in.digits<2>(hours) || (is_named && text.size() == 2 && in.digits<1>(hours))))
    return std::nullopt;
  if ((in.one_of<':'>() || !in.rest().empty()) && !in.digits<2>(minutes)) return std::nullopt;
  const Duration offset = std::chrono::hours{hours} + std::chrono::minutes{minutes};
  if (!in.rest().empty() || minutes > 59 || offset > std::chrono::hours{18}) return std::nullopt;
  return text.front() == '-' ? -offset : offset;
}

Timestamp from_epoch_millis(std::int64_t number) {
  // As milliseconds these are 1970 to 1973, and as seconds 1973 to 5138.
  const bool may_be_seconds = number >= 100'000'000 && number < 100'000'000'000;
  if (!may_be_seconds && number < 100'000'000'000'000) return timestamp(number);
  throw SerdeError{
      fmt::format("{} looks like epoch {}; give epoch milliseconds, or state a member's unit with "
                  "weir::since_epoch",
                  concealed(std::to_string(number)),
                  may_be_seconds ? "seconds" : "microseconds or nanoseconds")};
}

FineTime parse_fine_date(std::string_view text, Duration default_utc_offset) {
  if (const auto time = read_iso(text, default_utc_offset)) return *time;
  if (const auto time = read_far_iso(text)) return *time;
  // Shorter digits could be a date such as 20180908, and 14 could be that with a time.
  if (const auto number = parse_number<std::int64_t>(text);
      number && text.size() > 8 && text.size() != 14) {
    return {from_epoch_millis(*number)};
  }
  throw SerdeError{
      fmt::format("{} is {}; write ISO 8601, such as 2018-09-08T09:01:20Z, or give the member a "
                  "weir::date_format",
                  concealed(text),
                  text.find('/') == std::string_view::npos
                      ? "not a valid date and time"
                      : "ambiguous, as the order of day and month is unknown")};
}

}  // namespace weir::detail
