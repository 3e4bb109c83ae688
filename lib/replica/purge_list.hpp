#pragma once

#include <mutex>
#include <utility>

#include "broker/admin.hpp"

namespace weir::detail {

/// Offsets before which internal topics hold nothing that is still needed.
class PurgeList {
 public:
  void add(const TopicPartition& place, std::int64_t offset) {
    const std::scoped_lock lock{mutex_};
    if (std::exchange(known_[place], offset) != offset) waiting_[place] = offset;
  }

  [[nodiscard]] bool empty() {
    const std::scoped_lock lock{mutex_};
    return waiting_.empty();
  }

  /// For a purge that has failed.
  void put_back(const TopicPartition& place) {
    const std::scoped_lock lock{mutex_};
    if (known_.contains(place)) waiting_[place] = known_.at(place);
  }

  /// For a partition whose task has ended: by its next start, the topic may be another.
  void forget(const TopicPartition& place) {
    const std::scoped_lock lock{mutex_};
    known_.erase(place);
    waiting_.erase(place);
  }

  broker::Offsets take() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(waiting_, {});
  }

 private:
  std::mutex mutex_;
  broker::Offsets known_;
  broker::Offsets waiting_;
};

}  // namespace weir::detail
