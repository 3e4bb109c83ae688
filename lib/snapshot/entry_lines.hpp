#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/detail/graph.hpp"

// A store's entries as the lines of `--export` and `--import`. docs/backups.md has the form.

namespace weir::detail {

/// An entry of any kind of store, in its serdes' bytes.
struct Entry {
  static constexpr std::int32_t all_partitions = -1;

  std::string key;
  /// A timer's time is the start.
  Window window = {};
  std::string subkey = {};
  /// Empty for an erasure.
  std::optional<std::string> value = {};
  std::optional<Timestamp> time = {};
  /// Empty where the key decides.
  std::optional<std::int32_t> partition = {};
};

/// The key, the value, the time, and what else a line has. A missing one is empty.
using Cells = std::vector<std::optional<std::string>>;

/// The cell that stands for `text` itself, unless that is the mark for null or for the empty text.
std::string cell_for_literal(const std::string& text);

class EntryLines {
 public:
  /// `topic` is what the serdes are told.
  EntryLines(const StoreSpec& store, std::string topic) : store_{store}, topic_{std::move(topic)} {}

  /// With its line end.
  [[nodiscard]] std::string print(const Entry& entry) const;
  /// Throws SerdeError, or whatever the serdes do.
  [[nodiscard]] Entry parse(const Cells& cells) const;

 private:
  /// Null for timers that have no values.
  [[nodiscard]] const Codec* value_codec() const;
  void parse_key(std::string_view text, Entry& entry) const;

  const StoreSpec& store_;
  std::string topic_;
};

}  // namespace weir::detail
