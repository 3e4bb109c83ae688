#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "base/records.hpp"

namespace weir::detail {

/// Finds the commonest keys in bounded memory, by the method of Misra and Gries. A count may be too
/// low by a thousandth of all records.
struct HotKeys {
  static constexpr std::size_t most_keys = 1000;
  static constexpr std::size_t longest_key = 1024;

  void add(std::size_t source, const InputRecord& record) {
    records += record.copies;
    if (!record.key || record.key->size() > longest_key) return;
    counts[{source, std::string{*record.key}}] += record.copies;
    if (counts.size() <= most_keys) return;
    for (auto each = counts.begin(); each != counts.end();)
      --each->second == 0 ? counts.erase(each++) : void(++each);
  }

  std::int64_t records = 0;
  /// By source and key.
  absl::flat_hash_map<std::pair<std::size_t, std::string>, std::int64_t> counts;
};

}  // namespace weir::detail
