#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/records.hpp"
#include "state/local_state.hpp"
#include "state/task_store.hpp"

namespace weir::detail {

/// By the store's index in the topology.
using SealedChanges = std::map<std::size_t, Changes>;

/// All the stores that one task uses, under one memory limit.
class StoreSet {
 public:
  static constexpr std::size_t most_expected = 32;

  StoreSet(const Blueprint& blueprint, const StoreBases& bases, bool verify_serdes);
  StoreSet(const StoreSet&) = delete;
  StoreSet& operator=(const StoreSet&) = delete;
  ~StoreSet() = default;

  [[nodiscard]] TaskStore& at(std::size_t store) { return *stores_.at(store); }
  [[nodiscard]] StoreEnvironment& environment() { return environment_; }
  [[nodiscard]] const StoreEnvironment& environment() const { return environment_; }

  /// `floor_of` gives a store's floor as of the last commit, by its name.
  void resume(
      Timestamp stream_time, const std::function<Timestamp(const std::string&)>& floor_of =
                                 [](const std::string&) { return no_time; });

  /// Most records look up their own key, so the caches can fetch that ahead of time.
  void expect(std::span<const InputRecord> records) const;

  /// Ends a call, keeping its writes or taking them back. Only now may entries be evicted.
  void keep();
  void undo();
  /// Bound a unit of work within a call, whose writes can be taken back alone. Units may nest, and
  /// scans stay open across them.
  void begin_unit();
  void end_unit(bool is_kept);
  /// Ends a run of calls. Later reads see what has reached storage meanwhile.
  void release();

  /// Freezes all that was written; the changes belong to the seal that was open.
  SealedChanges seal(std::size_t max_record_bytes);
  [[nodiscard]] std::uint64_t open_seal() const { return environment_.ledger.open_seal; }
  /// Storage now holds every seal up to this one.
  void on_durable(std::uint64_t seal);

  /// Of that memory, no more than `unwritten` may be writes that storage lacks.
  void set_limit(std::size_t bytes, std::size_t unwritten = SIZE_MAX) {
    limit_ = bytes;
    held_limit_ = std::min(bytes, unwritten);
  }
  /// Whether writes should go to storage now, so that the task need not stop at the limit.
  [[nodiscard]] bool is_half_full() const {
    return held_bytes() > (has_chores_ ? std::min(held_limit_ / 2, chore_bytes) : held_limit_ / 2);
  }
  [[nodiscard]] bool is_full() const { return held_bytes() > held_limit_ || is_migrating_; }
  [[nodiscard]] bool has_writes() const;
  /// As of the last seal: whether cleared elements are left, which further seals would erase.
  [[nodiscard]] bool has_chores() const { return has_chores_; }
  /// No store may be used meanwhile. It counts as full, and seals end that.
  [[nodiscard]] bool is_migrating() const { return is_migrating_; }

 private:
  /// Nobody waits for chores, so they get little memory.
  static constexpr std::size_t chore_bytes = 4U << 20U;

  struct Source {
    std::shared_ptr<Storage> storage;
    std::unique_ptr<StorageReader> reader;
  };

  /// What only a write to storage can free.
  [[nodiscard]] std::size_t held_bytes() const {
    return std::max(environment_.ledger.pending_bytes, frozen_bytes_);
  }
  void evict();
  void look_for_chores();

  StoreEnvironment environment_;
  std::map<const Storage*, Source> sources_;
  std::map<std::size_t, std::unique_ptr<TaskStore>> stores_;
  std::vector<TaskStore*> own_stores_;
  std::vector<Cache*> own_caches_;
  std::vector<const Cache*> keyed_caches_;
  std::size_t limit_ = SIZE_MAX;
  std::size_t held_limit_ = SIZE_MAX;
  std::deque<std::pair<std::uint64_t, std::size_t>> frozen_;
  std::size_t frozen_bytes_ = 0;
  bool has_chores_ = false;
  bool is_migrating_ = false;
};

}  // namespace weir::detail
