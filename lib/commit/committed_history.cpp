#include "commit/committed_history.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

namespace weir::detail {
namespace {

constexpr std::string_view lineage_name = "weir.lineage";
/// Every release drops the names under this prefix that it does not write itself.
constexpr std::string_view end_prefix = "weir.end.";
constexpr std::string_view stamp_name = "weir.end.at";
constexpr std::string_view lost_name = "weir.end.lost";

/// A hash, because all names together have only 4 KB.
std::string end_name(const std::string& topic) {
  return fmt::format("{}{:08x}", end_prefix, XXH32(topic.data(), topic.size(), 0));
}

/// Outside `end_prefix`, so that it outlasts a topology that lacks the store.
std::string version_name(const std::string& topic) {
  return fmt::format("weir.v.{:08x}", XXH32(topic.data(), topic.size(), 0));
}

/// Even. The lowest bit of a stamp is set for a commit that had no transaction.
std::int64_t hash_of_offsets(const InputPositions& positions) {
  std::string text;
  for (const auto& [topic, position] : positions) {
    text += fmt::format("{}={},", topic, position.offset);
  }
  return static_cast<std::int64_t>(XXH64(text.data(), text.size(), 0) >> 2U << 1U);
}

std::optional<std::int64_t> number_in(const SavedNumbers& numbers, std::string_view name) {
  const auto found = numbers.find(name);
  return found == numbers.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace

void ChangelogHistory::write_to(InputPositions& positions, bool is_transactional) const {
  const std::int64_t stamp = hash_of_offsets(positions) + (is_transactional ? 0 : 1);
  for (auto& [input, position] : positions) {
    SavedNumbers& numbers = position.metadata.numbers;
    std::erase_if(numbers, [](const auto& entry) {
      return entry.first.starts_with(end_prefix) &&
             !entry.first.starts_with(CommittedTimes::prefix);
    });
    numbers[std::string{lineage_name}] = static_cast<std::int64_t>(lineage);
    for (const auto& [topic, end] : ends) numbers[end_name(topic)] = end;
    for (const auto& [topic, version] : value_versions) numbers[version_name(topic)] = version;
    const bool fitted = encoded_size(position.metadata) <= usual_metadata_limit;
    const auto added = numbers.emplace(stamp_name, stamp).first;
    // An application that just fitted before there were stamps must keep running.
    if (fitted && encoded_size(position.metadata) > usual_metadata_limit) numbers.erase(added);
  }
}

CommittedHistory::CommittedHistory(const InputPositions& committed)
    : numbers_{merged_numbers(committed)},
      times_{committed},
      stamp_{number_in(numbers_, stamp_name)} {
  for (const auto& [topic, position] : committed) {
    offsets_[topic] = position.offset;
    if (const auto own = number_in(position.metadata.numbers, lineage_name))
      lineages_.insert(Lineage{*own});
  }
  const std::int64_t hash = hash_of_offsets(committed);
  is_stamp_valid_ =
      stamp_ && std::ranges::all_of(committed, [&](const auto& input) {
        return number_in(input.second.metadata.numbers, stamp_name).value_or(-1) / 2 * 2 == hash;
      });
}

Lineage CommittedHistory::lineage() const {
  return Lineage{number_in(numbers_, lineage_name).value_or(0)};
}

std::int64_t CommittedHistory::value_version(const std::string& changelog) const {
  return number_in(numbers_, version_name(changelog)).value_or(1);
}

std::optional<std::int64_t> CommittedHistory::end(const std::string& changelog) const {
  return number_in(numbers_, end_name(changelog));
}

std::optional<std::int64_t> CommittedHistory::limit(const std::string& changelog) const {
  return is_stamp_valid_ && *stamp_ % 2 == 1 ? end(changelog) : std::nullopt;
}

bool CommittedHistory::is_held_by(const std::string& changelog, std::int64_t position,
                                  const std::map<std::string, std::int64_t>& input_offsets) const {
  const auto committed_end = end(changelog);
  if (!committed_end || position < *committed_end ||
      position > limit(changelog).value_or(position)) {
    return false;
  }
  return stamp_ ? is_stamp_valid_ : std::ranges::includes(input_offsets, offsets_);
}

void mark_lost(InputPosition& input, std::int64_t new_from) {
  input.metadata.numbers[std::string{lost_name}] = new_from;
}

std::optional<std::int64_t> lost_mark(const InputPosition& input) {
  return number_in(input.metadata.numbers, lost_name);
}

}  // namespace weir::detail
