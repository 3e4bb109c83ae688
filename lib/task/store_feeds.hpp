#pragma once

#include <algorithm>
#include <vector>

#include "state/store_set.hpp"
#include "task/checkpoint.hpp"

namespace weir::detail {

/// In a task that has a broadcast, notes which stores only its records have written. A reshard
/// copies those, where it moves the entries of others by key.
class StoreFeeds {
 public:
  StoreFeeds(const Blueprint& blueprint, TaskId task, StoreSet& stores) {
    const Subtopology& part = blueprint.subtopology(task.subtopology);
    if (!blueprint.has_broadcast({part.sources.begin(), part.sources.end()})) return;
    for (const std::size_t index : part.stores)
      stores_.push_back({stores.at(index).caches().front(), hash_of(blueprint.changelog(index))});
  }

  /// Call these around the processing of each record.
  void before_record() {
    for (Watched& store : stores_) store.writes = store.cache->writes();
  }
  void after_record(Feed feed) {
    for (Watched& store : stores_) {
      if (store.writes != store.cache->writes()) store.feed = std::max(store.feed, feed);
    }
  }

  void write_to(Checkpoint& checkpoint) const {
    for (const Watched& store : stores_) {
      if (store.feed != Feed::none) keep_highest(checkpoint.feeds, store.changelog, store.feed);
    }
  }

 private:
  struct Watched {
    const Cache* cache;
    NameHash changelog;
    std::uint64_t writes = 0;
    Feed feed = Feed::none;
  };

  std::vector<Watched> stores_;
};

}  // namespace weir::detail
