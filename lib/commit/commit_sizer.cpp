#include "commit/commit_sizer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir::detail {
namespace {

std::size_t sum_of(const CommitSizer::Sizes& sizes) {
  std::size_t sum = 0;
  for (const auto& [task, bytes] : sizes) sum += bytes;
  return sum;
}

}  // namespace

void CommitSizer::on_committed(const Sizes& sizes, Instant::duration took) {
  const Instant::duration aim = Instant::duration{timeout_} / 8;
  quickest_ = std::min(quickest_, took);
  const std::chrono::duration<double> sending = took - quickest_;
  const std::size_t bytes_sent = sum_of(sizes);
  if (sending > aim && bytes_sent > smallest) {
    const auto fitting = static_cast<std::size_t>(aim / sending * static_cast<double>(bytes_sent));
    most_bytes_ = std::max(fitting, smallest);
  } else if (sending < aim / 2 && bytes_sent > 0) {
    // Slowly, since a quota lets a burst pass before it holds anything back.
    most_bytes_ = std::min(most_bytes_ + (most_bytes_ / 4), largest);
  }
  for (const auto& [task, bytes] : sizes) {
    const auto streak = streaks_.find(task);
    if (streak == streaks_.end()) continue;
    bytes >= streak->second.bytes_left ? void(streaks_.erase(streak))
                                       : void(streak->second.bytes_left -= bytes);
  }
}

void CommitSizer::on_failed(const Sizes& sizes, Instant::duration took, std::string_view reason) {
  // The producer gives a record up shortly before the broker would abort its transaction.
  const bool has_timed_out = took >= timeout_ * 9 / 10;
  if (has_timed_out) most_bytes_ = std::max(sum_of(sizes) / 16, smallest);
  for (const auto& [task, bytes] : sizes) {
    Streak& streak = streaks_[task];
    // One that cannot be made smaller is less likely to be bad luck.
    const bool is_too_large = has_timed_out && bytes > 2 * smallest && bytes >= streak.bytes_left;
    streak.bytes_left = bytes / 2;
    if (++streak.failures < (is_too_large ? 3 : 10)) continue;
    const auto& [culprit, most] =
        *std::ranges::max_element(sizes, {}, [](const auto& each) { return each.second; });
    throw broker::PermanentError{fmt::format(
        "a commit of task {} with {} bytes fails again and again: {}{}", culprit.name(), most,
        reason,
        has_timed_out
            ? fmt::format(". It takes longer than transaction.timeout.ms ({}): raise that, or "
                          "forward less in one call",
                          timeout_.count())
            : "")};
  }
}

}  // namespace weir::detail
