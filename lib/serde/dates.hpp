#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weir/time.hpp"

namespace weir::detail {

struct CivilTime {
  std::int64_t year = 0;
  std::int64_t month = 0;
  std::int64_t day = 0;
  std::int64_t hour = 0;
  std::int64_t minute = 0;
  std::int64_t second = 0;
  std::int64_t nanosecond = 0;
};

struct FineTime {
  Timestamp time;
  /// Less than a millisecond more.
  std::chrono::nanoseconds rest{0};
};

/// Empty if the calendar has no such moment.
std::optional<FineTime> to_time(const CivilTime& time, Duration utc_offset);

/// ISO 8601, or the digits of epoch milliseconds. Throws SerdeError.
FineTime parse_fine_date(std::string_view text, Duration default_utc_offset);
inline Timestamp parse_date(std::string_view text, Duration default_utc_offset) {
  return parse_fine_date(text, default_utc_offset).time;
}

/// Empty unless the text is in strftime's `format`.
std::optional<FineTime> read_formatted_date(const char* format, std::string_view text,
                                            Duration default_utc_offset);

/// Such as "09:01" or "09:01:20.5". As in SQL, it may also be negative, or longer than a day.
std::optional<std::chrono::nanoseconds> read_time_of_day(std::string_view text);

/// Throws SerdeError for a number that is more likely seconds, microseconds or nanoseconds.
Timestamp from_epoch_millis(std::int64_t number);

std::optional<Duration> read_utc_offset(std::string_view text);

}  // namespace weir::detail
