#include "state/erased_runs.hpp"

#include <algorithm>
#include <utility>

namespace weir::detail {

std::optional<KeyRange> ErasedRuns::around(std::string_view key) const {
  const auto run = starts_by_end_.upper_bound(key);
  if (run == starts_by_end_.end() || run->second > key) return std::nullopt;
  return KeyRange{run->second, run->first};
}

void ErasedRuns::add(std::string first, std::string last) {
  std::string end = std::move(last += '\0');
  for (auto old = starts_by_end_.lower_bound(first);
       old != starts_by_end_.end() && old->second <= end; old = starts_by_end_.erase(old)) {
    first = std::min(first, old->second);
    end = std::max(end, old->first);
  }
  starts_by_end_.emplace(std::move(end), std::move(first));
}

void ErasedRuns::split_at(std::string_view key) {
  const auto run = starts_by_end_.upper_bound(key);
  if (run == starts_by_end_.end() || run->second > key) return;
  std::string start = std::exchange(run->second, std::string{key} + '\0');
  if (run->second == run->first) starts_by_end_.erase(run);
  if (start < key) starts_by_end_.emplace(key, std::move(start));
}

}  // namespace weir::detail
