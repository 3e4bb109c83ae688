#pragma once

#include <absl/container/btree_map.h>
#include <absl/functional/function_ref.h>

#include <atomic>
#include <deque>
#include <mutex>

#include "base/clock.hpp"
#include "state/store_base.hpp"

namespace weir::detail {

/// What queries see of one local copy: its storage, under the committed changes that have yet to be
/// written there. So a query waits neither for the copy's actor nor for a write to disk.
class SharedCopy {
 public:
  struct Role {
    /// Of the task whose commits it takes. 0 in a standby and for global stores.
    Generation generation = 0;
    Timestamp stream_time = no_time;
    std::optional<std::int64_t> standby_lag = {};
    /// When the oldest commit that it has yet to take succeeded. `read` sets it.
    Instant behind_since = Instant::max();
  };
  /// A store's table is read through `reader`, and not through its base's storage.
  using Read = absl::FunctionRef<void(const Role&, const StoreBase&, StorageReader& reader)>;

  /// False if the copy is not fit to be read. For any thread.
  bool read(std::size_t store, Read read);

  /// For the one who commits, before the copy's writer hears of it. That may be busy with the disk.
  void expect_commit(Generation generation, Instant now);

  // For the copy's writer.

  void on_commit_taken(Generation generation);
  /// For a store whose storage holds all but `unwritten`.
  void set_store(std::size_t store, const KeyLayout& layout, StoreBase base,
                 std::vector<Changes> unwritten);
  /// These two pass over a store that has not been set.
  void add(std::size_t store, const Changes& changes, std::int64_t clock);
  void set_expiry(std::size_t store, Timestamp expiry);
  void offer(const Role& role);
  void withdraw();

  /// The generation of the task that runs on it, or 0. The coordinator sets it, since the copy's
  /// actor may be too busy to know that the task has been elsewhere meanwhile.
  std::atomic<Generation> running = 0;

 private:
  struct Store {
    KeyLayout layout;
    StoreBase base;
    /// They are sorted in only when a query comes.
    std::vector<Changes> unsorted;
    std::deque<LastChanges> sorted = {};
    /// By local key. It points into `sorted`.
    absl::btree_map<std::string_view, RecordBuffer::View> changes = {};
  };
  class Reader;
  class Cursor;

  std::mutex mutex_;
  std::optional<Role> role_;
  std::map<std::size_t, Store> stores_;
  /// The times of that generation's commits that have yet to be taken.
  std::pair<Generation, std::deque<Instant>> expected_;
};

}  // namespace weir::detail
