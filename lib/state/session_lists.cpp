#include "state/session_lists.hpp"

#include <algorithm>

#include "state/key_layout.hpp"

namespace weir::detail {
namespace {

/// Debian's Abseil has a view of its own.
absl::string_view listed_key(std::string_view local) {
  const std::string_view key = KeyLayout::key_of_local(local);
  return {key.data(), key.size()};
}

}  // namespace

SessionList& SessionLists::of(std::string_view local) {
  const auto [list, is_new] = by_key_.try_emplace(listed_key(local));
  if (is_new) charge(sizeof *list + list->first.size() + 48);
  return list->second;
}

void SessionLists::add(SessionList& list, SessionList::Place place) {
  if (!list.places.insert(place).second) return;
  // A session that grows takes the room of its erased forms.
  if (list.places.size() > list.most_places) charge(2 * sizeof place);
  list.most_places = std::max(list.most_places, list.places.size());
}

void SessionLists::will_appear(std::string_view local) {
  if (by_key_.empty()) return;
  const auto list = by_key_.find(listed_key(local));
  if (list == by_key_.end() || !list->second.from) return;
  const std::int64_t end = KeyLayout::time_of_local(local);
  if (end >= *list->second.from) add(list->second, {end, KeyLayout::extra_of_local(local)});
}

void SessionLists::clear() {
  by_key_.clear();
  total_bytes_ -= std::exchange(own_bytes_, 0);
}

void SessionLists::charge(std::size_t bytes) {
  own_bytes_ += bytes;
  total_bytes_ += bytes;
}

}  // namespace weir::detail
