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
  std::int64_t millisecond = 0;
};

/// Empty if the calendar has no such moment.
std::optional<Timestamp> to_timestamp(const CivilTime& time, Duration utc_offset);

/// ISO 8601, or the digits of epoch milliseconds. Throws SerdeError.
Timestamp parse_date(std::string_view text, Duration default_utc_offset);

/// Throws SerdeError for a number that is more likely seconds, microseconds or nanoseconds.
Timestamp from_epoch_millis(std::int64_t number);

std::optional<Duration> read_utc_offset(std::string_view text);

}  // namespace weir::detail
