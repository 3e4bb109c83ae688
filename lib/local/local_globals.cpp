#include "local/local_globals.hpp"

#include "replica/changelog_records.hpp"

namespace weir::detail {

void flush_in_memory(LocalState& state) {
  if (!state.flush()) throw Error{"state in memory could not be written"};
}

LocalGlobals::LocalGlobals(const Blueprint& blueprint, const Config& config,
                           const std::function<Timestamp()>& wall_clock, Tally& tally,
                           Changelogs& changelogs, bool is_test)
    : blueprint_{blueprint},
      tally_{tally},
      changelogs_{changelogs},
      is_test_{is_test},
      state_{blueprint, blueprint.global_stores(), std::nullopt} {
  for (const std::size_t store : blueprint.global_stores()) {
    for (const Changes& changes : changelogs[{blueprint.serde_topic(store), 0}])
      state_.add(store, changes);
  }
  flush_in_memory(state_);
  for (const std::size_t store : blueprint.global_stores()) {
    if (blueprint.stores()[store].feed)
      feeds_.try_emplace(store, blueprint, store, config, bases().at(store), wall_clock, tally);
  }
  view_.emplace(blueprint, bases(), is_test);
}

bool LocalGlobals::write(const TopicPartition& place, const InputRecord& record) {
  bool fills_any = false;
  for (const std::size_t store : blueprint_.global_stores()) {
    if (blueprint_.changelog(store) != place.topic) continue;
    const InputBatch batch{{record}};
    const auto feed = feeds_.find(store);
    const auto changes = std::make_shared<RecordBuffer>();
    feed != feeds_.end() ? feed->second.process(place.partition, batch, *changes)
                         : add_changes(blueprint_.stores()[store], batch, *changes, tally_);
    if (is_test_) changelogs_[{blueprint_.serde_topic(store), 0}].push_back(changes);
    state_.add(store, changes);
    flush_in_memory(state_);
    if (feed != feeds_.end()) feed->second.on_flushed();
    view_->release();
    fills_any = true;
  }
  return fills_any;
}

}  // namespace weir::detail
