#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "weir/detail/unnamed_grace.hpp"
#include "weir/time.hpp"

namespace weir {

/// Windows from one local midnight to another, so a day may have 23 or 25 hours. Write this with
/// designated initializers: it may grow at the end.
struct Calendar {
  /// The lengths that a window can have.
  enum class Period { day, week, month, year };

  /// The one window that holds `time`. Throws UsageError if the system has no such zone.
  [[nodiscard]] std::vector<Window> windows_of(Timestamp time) const;
  /// Returns a length that no window exceeds.
  [[nodiscard]] Duration longest() const;

  Period period = Period::day;  ///< The length of each window.
  /// A name of the tz database, such as "Europe/Berlin".
  std::string zone = "UTC";
  /// How long after its end a window still takes records. It must be named.
  Duration grace = detail::unnamed_grace;
  std::chrono::weekday first_weekday = std::chrono::Monday;  ///< The day on which a week starts.
};

}  // namespace weir
