#pragma once

#include <memory>
#include <optional>

#include "replica/environment.hpp"
#include "replica/global_feed.hpp"
#include "replica/restore_rules.hpp"

namespace weir::detail {

/// Feeds one store of a local copy from one partition of its log.
class LogFollower {
 public:
  LogFollower(const ReplicaEnvironment& environment, LocalState& state, std::size_t store,
              TopicPartition place);

  /// Reads on from where the copy is, after a look at the copy's last record.
  void open(bool is_restoring);
  void close();
  /// Takes in where the log starts and ends now.
  void measure(const LogExtent& now);
  /// Takes in what has been fetched. True if there may be more at once.
  bool pump();

  [[nodiscard]] std::int64_t position() const;
  /// Where a restore ends.
  [[nodiscard]] std::int64_t target() const { return void_from.value_or(extent.end); }
  [[nodiscard]] bool has_reached_target() const {
    return !unverified_ && !is_foreign && position() >= target();
  }
  [[nodiscard]] bool is_open() const { return reader_ != nullptr; }
  [[nodiscard]] bool is_out_of_range() const { return reader_ && reader_->is_out_of_range(); }
  /// Whether it has been out of touch for so long that a deletion may have come and gone.
  [[nodiscard]] bool was_away() const { return was_away_; }
  /// Empty while the broker has not said.
  [[nodiscard]] std::optional<std::int64_t> lag() const {
    return reader_ ? reader_->lag() : std::nullopt;
  }

  const std::size_t store;
  const TopicPartition place;
  LogExtent extent;
  /// Of a global store that a processor fills.
  GlobalFeed* feed = nullptr;
  /// Records from here on belong to no commit.
  std::optional<std::int64_t> void_from;
  /// The log holds another record where the copy's last one was.
  bool is_foreign = false;

 private:
  void take(RecordBuffer& changes);
  void verify(InputBatch& batch);

  const ReplicaEnvironment& environment_;
  LocalState& state_;
  std::unique_ptr<broker::Reader> reader_;
  /// The copy's last record, while the reader has gone back to see that the log still has it.
  std::optional<Fingerprint> unverified_;
  /// A reader that is cut off sees no lag, so only new records or a measure show that it is not.
  Instant in_touch_at_;
  bool was_away_ = false;
};

}  // namespace weir::detail
