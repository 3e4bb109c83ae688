#include "maintenance/entry_placement.hpp"

#include "base/text.hpp"
#include "maintenance/reshard_journal.hpp"
#include "manifest/definitions.hpp"
#include "state/timers.hpp"
#include "state/value_parts.hpp"
#include "topology/reach.hpp"

namespace weir::detail::maintenance {

EntryPlacement::EntryPlacement(const Blueprint& blueprint, std::size_t store,
                               const Checkpoints& committed)
    : store_{blueprint.stores()[store]},
      topic_{blueprint.changelog(store)},
      layout_{store_},
      window_size_{store_.codecs.key->traits().form.window_size} {
  const auto& nodes = blueprint.nodes();
  if (nodes[source_of_store(blueprint, store)].codecs.key->traits().form.window_size > 0)
    window_size_ = 0;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    if (std::ranges::count(nodes[node].stores, store) > 0 &&
        blueprint.has_broadcast(blueprint.sources_of(node)))
      is_behind_broadcast_ = true;
  }
  if (store_.options.partition_key) return;
  Feed written_by = Feed::none;
  for (const auto& [task, checkpoint] : committed) {
    if (checkpoint.feeds.contains(hash_of(topic_)))
      written_by = std::max(written_by, checkpoint.feeds.at(hash_of(topic_)));
  }
  if (written_by != Feed::none || (is_behind_broadcast_ && !store_.holds_inputs))
    feed_ = written_by;
  format::Structure key = define_store(blueprint, store).key();
  if (store_.subkey) key = format::Structure{key.parts(0)};
  goes_by_input_ =
      window_size_ > 0 ||
      std::ranges::any_of(blueprint.sources_of(writer_of(blueprint, store)), [&](auto source) {
        return !nodes[source].is_broadcast &&
               !why_other_bytes(define_repartition(blueprint, source).key(), key);
      });
}

bool EntryPlacement::is_of_broadcast(std::string_view key) const {
  return feed_ == Feed::only_broadcasts ||
         (store_.holds_inputs && HeldKey::parse(key).is_broadcast);
}

bool EntryPlacement::is_timer_index_mark(const InputRecord& record) const {
  if (store_.kind != StoreKind::timer) return false;
  const auto parts = layout_.parse_changelog(record.key.value_or(""), record.time);
  return parts && parts->time == millis(Timers::never);
}

std::optional<std::string> EntryPlacement::placing_key(std::string_view key) const {
  if (is_of_broadcast(key)) return std::nullopt;
  key.remove_suffix(std::min(window_size_, key.size()));
  return store_.options.partition_key ? store_.options.partition_key(key) : std::string{key};
}

std::optional<std::string> EntryPlacement::placing_key(const InputRecord& record) const {
  if (!record.key || is_timer_index_mark(record)) return std::nullopt;
  const auto parts = layout_.parse_changelog(entry_key_of(*record.key), record.time);
  if (parts && parts->key.size() >= window_size_) return placing_key(parts->key);
  throw Error{fmt::format("{} holds the key {}, which no store like '{}' writes", topic_,
                          in_quotes(*record.key), store_.name)};
}

}  // namespace weir::detail::maintenance
