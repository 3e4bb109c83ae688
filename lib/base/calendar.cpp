#include "weir/calendar.hpp"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <array>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "weir/errors.hpp"

namespace weir {
namespace {

/// `Unit` is a type of civil time, of which a window has `length`.
template <class Unit>
Window window_from(Unit first, int length, const absl::TimeZone& zone, Timestamp time) {
  const auto start_of = [&](Unit unit) {
    return detail::timestamp(absl::ToUnixMillis(absl::FromCivil(unit, zone)));
  };
  const Timestamp end = start_of(first + length);
  // Clocks that go back across midnight show the old date again.
  if (end <= time) return {end, start_of(first + length + length)};
  return {start_of(first), end};
}

}  // namespace

std::vector<Window> Calendar::windows_of(Timestamp time) const {
  absl::TimeZone rules;
  if (!absl::LoadTimeZone(zone, &rules)) {
    throw UsageError{fmt::format(
        "the time zone {} is unknown: name one such as 'Europe/Berlin', and install tzdata",
        detail::in_quotes(zone))};
  }
  const absl::CivilDay day = absl::ToCivilDay(absl::FromUnixMillis(detail::millis(time)), rules);
  if (period == Period::day) return {window_from(day, 1, rules, time)};
  if (period == Period::month) return {window_from(absl::CivilMonth{day}, 1, rules, time)};
  if (period == Period::year) return {window_from(absl::CivilYear{day}, 1, rules, time)};
  if (!first_weekday.ok()) throw UsageError{"a calendar's first_weekday is no day of the week"};
  const auto weekday = static_cast<absl::Weekday>(first_weekday.iso_encoding() - 1);
  return {window_from(absl::PrevWeekday(day + 1, weekday), 7, rules, time)};
}

Duration Calendar::longest() const {
  constexpr std::array days{1, 7, 31, 366};
  // Zones have changed their offset by more than the usual hour.
  return std::chrono::days{days.at(static_cast<std::size_t>(period))} + std::chrono::hours{12};
}

}  // namespace weir
