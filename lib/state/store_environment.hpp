#pragma once

#include <functional>

#include "base/clock.hpp"
#include "state/cache.hpp"

namespace weir::detail {

class TaskStore;

/// What a task tells its stores, and what they tell it.
struct StoreEnvironment {
  CacheLedger ledger;
  Timestamp call_time;
  Timestamp stream_time = no_time;
  /// While timers and punctuators are due, they find the stores as they were before time moved.
  bool is_expiry_deferred = false;
  /// False outside the processors' calls, and in `close`.
  bool is_writable = false;
  /// Pass each value that is read through its serde, as a restart would.
  bool verify_serdes = false;
  std::int64_t expired_writes = 0;
  std::function<void(const StoreSpec&)> on_expired_write = [](const StoreSpec&) {};
  /// Timers on the watermark can forward rows from beyond stream time.
  bool has_rows_past_stream_time = false;
  /// A wrong clock has brought some too, which must expire nothing.
  bool has_doubted_times = false;
  /// If it is set, it sees each key that is about to be read or written, and may throw.
  const std::function<void(const TaskStore&, std::string_view key)>* on_key = nullptr;
};

}  // namespace weir::detail
