#pragma once

#include "replica/global_feed.hpp"

namespace weir::detail {

/// The global stores of tasks that run on topics in memory.
class LocalGlobals {
 public:
  /// By topic. A global store's counts as one partition.
  using Changelogs = std::map<TopicPartition, std::vector<Changes>>;

  /// A test keeps what the stores get in `changelogs`, and starts from what is there.
  LocalGlobals(const Blueprint& blueprint, const Config& config,
               const std::function<Timestamp()>& wall_clock, Tally& tally, Changelogs& changelogs,
               bool is_test);

  [[nodiscard]] StoreBases bases() const { return state_.bases(); }
  /// For a test to read, since there may be no task.
  [[nodiscard]] TaskStore& view(std::size_t store) { return view_->at(store); }
  /// Whether the topic fills any store. Tasks see the change once they have released their stores.
  bool write(const TopicPartition& place, const InputRecord& record);

 private:
  const Blueprint& blueprint_;
  Tally& tally_;
  Changelogs& changelogs_;
  bool is_test_;
  LocalState state_;
  std::map<std::size_t, GlobalFeed> feeds_;
  std::optional<StoreSet> view_;
};

/// For state in memory, where no reader can be in the way.
void flush_in_memory(LocalState& state);

}  // namespace weir::detail
