#pragma once

#include <memory>
#include <optional>
#include <string>

#include "replica/environment.hpp"

namespace weir::detail {

/// Appends to a changelog partition what makes it say what was committed, before its task starts.
/// It works a little at a time and never waits. Cut short, it can be run again.
class ChangelogRepair {
 public:
  struct Span {
    TopicPartition place;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  /// Done in the order of these members.
  struct Plan {
    /// Each key that the changelog has here gets its value in the local copy, or a tombstone.
    Span overwritten;
    /// Every entry of the local copy is written.
    bool writes_copy = false;
    /// These records of the store's source topic are written.
    std::optional<Span> source = {};
  };

  /// `copy` must not change meanwhile.
  ChangelogRepair(const ReplicaEnvironment& environment, std::size_t store, StoreBase copy,
                  Plan plan);

  /// True if there is more to do at once. Throws if the repair has failed.
  bool step();
  [[nodiscard]] bool is_done() const { return is_done_; }
  /// Of the changelog, once it is done.
  [[nodiscard]] std::int64_t end() const { return std::max(end_, least_end_); }
  [[nodiscard]] std::optional<Fingerprint> last_record() const;

 private:
  using Convert = void (ChangelogRepair::*)(InputRecord&);

  bool gather();
  bool read(Span& span, Convert convert);
  void overwrite(InputRecord& record);
  void overwrite_version(std::string_view key, Timestamp time);
  void add(const StorageCursor& entry);
  void copy_from_source(InputRecord& record);
  void read_copy();
  bool send_gathered();

  const ReplicaEnvironment& environment_;
  const StoreSpec& spec_;
  KeyLayout layout_;
  StoreBase copy_;
  std::unique_ptr<StorageReader> copy_reader_;
  Plan plan_;

  std::unique_ptr<broker::Reader> reader_;
  std::string next_local_key_;

  RecordBuffer gathered_;
  std::size_t sent_ = 0;
  std::optional<Fingerprint> last_sent_;
  std::int64_t end_;
  /// Counted, since an acknowledgement can lack its offset.
  std::int64_t least_end_ = end_;
  bool is_done_ = false;
  /// Last, since it refers to `end_`.
  std::unique_ptr<broker::Producer> producer_;
};

}  // namespace weir::detail
