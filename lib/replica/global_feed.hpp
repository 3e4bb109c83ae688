#pragma once

#include "base/tally.hpp"
#include "task/task.hpp"

namespace weir::detail {

/// Runs the processor that fills a global store, as a task whose commits go to no broker.
class GlobalFeed {
 public:
  /// `base` must hold all that the store has. Initializes the processor.
  GlobalFeed(const Blueprint& blueprint, std::size_t store, Config config, const StoreBase& base,
             std::function<Timestamp()> wall_clock, Tally& tally);
  GlobalFeed(const GlobalFeed&) = delete;
  GlobalFeed& operator=(const GlobalFeed&) = delete;
  ~GlobalFeed();

  /// Adds what the processor has written to `changes`. Throws what would end a task.
  void process(std::int32_t partition, InputBatch batch, RecordBuffer& changes);
  /// Storage holds all of those changes.
  void on_flushed();

 private:
  Config config_;
  Blueprint blueprint_;
  Tally& tally_;
  Task task_;
  std::uint64_t last_seal_ = 0;
};

}  // namespace weir::detail
