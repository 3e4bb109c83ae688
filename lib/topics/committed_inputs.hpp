#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>

namespace weir::detail {

/// The input partitions for which the group is known to have had an offset. Statuses carry them
/// from process to process, and from one run to the next.
class CommittedInputs {
 public:
  using ByTopic = std::map<std::string, std::set<std::int32_t>>;

  void add(const std::string& topic, std::int32_t partition) {
    const std::scoped_lock lock{mutex_};
    known_[topic].insert(partition);
  }

  [[nodiscard]] ByTopic all() const {
    const std::scoped_lock lock{mutex_};
    return known_;
  }

 private:
  mutable std::mutex mutex_;
  ByTopic known_;
};

}  // namespace weir::detail
