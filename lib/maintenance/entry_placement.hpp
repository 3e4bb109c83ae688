#pragma once

#include "base/records.hpp"
#include "manifest/traces.hpp"
#include "state/key_layout.hpp"

namespace weir::detail::maintenance {

/// What decides the partition of each entry of a store.
class EntryPlacement {
 public:
  EntryPlacement(const Blueprint& blueprint, std::size_t store, const Checkpoints& committed);

  /// The bytes that are hashed for an entry with this key. Empty if it belongs to its task.
  [[nodiscard]] std::optional<std::string> placing_key(std::string_view key) const;
  /// The same for a record of the changelog. Throws Error if the store cannot have written it.
  [[nodiscard]] std::optional<std::string> placing_key(const InputRecord& record) const;
  /// Whether every task has an entry with this key.
  [[nodiscard]] bool is_of_broadcast(std::string_view key) const;
  /// Whether the records of a broadcast reach any processor that has the store.
  [[nodiscard]] bool is_behind_broadcast() const { return is_behind_broadcast_; }
  /// What has written to the store. `none` only while a broadcast may yet turn out to.
  [[nodiscard]] Feed feed() const { return feed_; }
  [[nodiscard]] bool is_timer_index_mark(const InputRecord& record) const;
  /// False if its keys are known to have other bytes than those that have placed the input.
  [[nodiscard]] bool goes_by_input() const { return goes_by_input_; }

 private:
  const StoreSpec& store_;
  const std::string& topic_;
  KeyLayout layout_;
  /// The bytes at the end of a key that did not choose its partition.
  std::size_t window_size_;
  bool is_behind_broadcast_ = false;
  Feed feed_ = Feed::others;
  bool goes_by_input_ = true;
};

}  // namespace weir::detail::maintenance
