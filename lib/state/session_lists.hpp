#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/node_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace weir::detail {

/// All of one key's sessions that end at `from` or later. Some may have been erased.
struct SessionList {
  /// A session's end, and its start.
  using Place = std::pair<std::int64_t, std::int64_t>;

  /// Empty until they have been gathered.
  std::optional<std::int64_t> from;
  /// From this end on there were too many to gather.
  std::int64_t crowded_from = -1;
  absl::btree_set<Place> places;
  std::size_t most_places = 0;
};

/// What fetches have found. A session's end is not known to those who look for it, so without
/// these each fetch would seek in every later segment.
class SessionLists {
 public:
  /// Their memory is counted in `bytes`.
  explicit SessionLists(std::size_t& bytes) : total_bytes_{bytes} {}

  /// The list of the key within a local key. It stays where it is until `clear`.
  SessionList& of(std::string_view local);
  void add(SessionList& list, SessionList::Place place);
  /// For a local key that is about to have a value.
  void will_appear(std::string_view local);
  /// Not during a call.
  void clear();

 private:
  void charge(std::size_t bytes);

  absl::node_hash_map<std::string, SessionList> by_key_;
  std::size_t own_bytes_ = 0;
  std::size_t& total_bytes_;
};

}  // namespace weir::detail
