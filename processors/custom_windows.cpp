#include "weir/detail/custom_windows.hpp"

#include "weir/detail/own_stores.hpp"

#include <algorithm>
#include <set>

namespace weir::detail {

std::vector<Window> CustomWindows::of(Timestamp time) const {
  std::vector<Window> windows = windows_of_(time);
  std::ranges::sort(windows);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const auto [start, end] = windows[i];
    if (time < start || time >= end) throw Error{"a window does not hold its record's time"};
    if (end > plus(start, size)) throw Error{"a window is longer than its kind's longest()"};
    if (i > 0 && (start == windows[i - 1].start || end < windows[i - 1].end))
      throw Error{"a window lies within another"};
  }
  const auto later = std::ranges::upper_bound(windows, Timestamp{}, {}, &Window::start);
  if (later != windows.begin()) windows.erase(windows.begin(), later - 1)->start = Timestamp{};
  return windows;
}

std::string CustomWindows::definition() const {
  using namespace std::chrono;
  std::string words = "windows such as";
  // In both halves of a year whose time zones will no longer change.
  for (const month each : {January, July}) {
    const std::vector<Window> windows = of(sys_days{2020y / each / 15} + 12h + 34min + 56s);
    if (windows.empty()) continue;
    words += words_for(" {} to {}", {windows.front().start.time_since_epoch(),
                                     windows.back().end.time_since_epoch()});
  }
  return words;
}

bool CustomWindows::are_uneven() const {
  using namespace std::chrono;
  std::set<Duration> lengths;
  for (sys_days day = 2020y / January / 1; day < sys_days{2021y / January / 1}; day += days{1}) {
    for (const Window window : of(day + 12h)) lengths.insert(window.end - window.start);
  }
  // Years differ only from each other.
  for (const Window window : of(sys_days{2021y / July / 1}))
    lengths.insert(window.end - window.start);
  return lengths.size() > 1;
}

Timestamp CustomWindows::end_of(Timestamp start) const {
  const std::vector<Window> windows = of(start);
  if (!windows.empty() && windows.back().start == start) return windows.back().end;
  throw EnvironmentError{"a stored window starts at " +
                         std::to_string(start.time_since_epoch().count()) +
                         ", where none of its kind does; give changed windows a new name"};
}

}  // namespace weir::detail
