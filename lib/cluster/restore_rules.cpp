#include "cluster/restore_rules.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "base/text.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view lineage_name = "weir.lineage";
constexpr std::string_view end_prefix = "weir.end.";

/// A hash, because all names together have only 4 KB.
std::string end_name(const std::string& topic) {
  return fmt::format("{}{:08x}", end_prefix, XXH32(topic.data(), topic.size(), 0));
}

}  // namespace

std::optional<std::string> why_rebuild(std::int64_t position, Timestamp caught_up_at,
                                       const LogExtent& log, Timestamp now) {
  if (position < log.start || position > log.end) {
    return fmt::format("its offset {} is outside the log, which runs from {} to {}", position,
                       log.start, log.end);
  }
  if (position < log.end && now - caught_up_at > log.tombstone_life / 2) {
    return fmt::format(
        "it was last caught up {} ago, more than half of delete.retention.ms, so it may have "
        "missed a deletion",
        format_duration(now - caught_up_at));
  }
  return std::nullopt;
}

std::int64_t ChangelogHistory::lineage_in(const Numbers& numbers) {
  const auto found = numbers.find(lineage_name);
  return found == numbers.end() ? 0 : found->second;
}

ChangelogHistory ChangelogHistory::resume(const Numbers& committed,
                                          std::map<std::string, std::int64_t> ends,
                                          std::int64_t fresh) {
  std::int64_t lineage = lineage_in(committed);
  for (const auto& [topic, end] : ends) {
    const auto promised = committed.find(end_name(topic));
    if (promised != committed.end() && promised->second > end) lineage = 0;
  }
  return {lineage == 0 ? fresh : lineage, std::move(ends)};
}

void ChangelogHistory::write_to(Numbers& numbers) const {
  std::erase_if(numbers, [](const auto& entry) { return entry.first.starts_with(end_prefix); });
  numbers[std::string{lineage_name}] = lineage;
  for (const auto& [topic, end] : ends) numbers[end_name(topic)] = end;
}

}  // namespace weir::detail
