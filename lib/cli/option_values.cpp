#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "serde/dates.hpp"
#include "weir/run_main.hpp"

namespace weir {

Duration parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::int64_t>, 5> units{
      {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}}};
  const std::size_t digits = std::min(text.size(), text.find_first_not_of("0123456789"));
  const auto count = detail::parse_number<std::int64_t>(text.substr(0, digits));
  for (const auto& [name, length] : units) {
    // A quarter of the range leaves room to add durations to each other and to times.
    if (count && text.substr(digits) == name && *count <= INT64_MAX / 4 / length) {
      return Duration{*count * length};
    }
  }
  throw UsageError{fmt::format("{} is not a duration such as 500ms, 30s, 5m, 24h or 7d",
                               detail::in_quotes(text))};
}

Duration parse_utc_offset(std::string_view text) {
  if (const auto offset = detail::read_utc_offset(text)) return *offset;
  throw UsageError{
      fmt::format("{} is not an offset such as +09:00, -03:30 or Z", detail::in_quotes(text))};
}

}  // namespace weir
