#pragma once

#include <functional>
#include <optional>

#include "actors/errands.hpp"

namespace weir::detail {

/// The leader is the member to which the group assigns the coordination log's partition. If that
/// topic cannot be seen for a moment, librdkafka elects nobody or stays out of the group, and
/// leaves it at that. So this checks each rebalance, and repeats what went wrong.
class Election {
 public:
  /// Joins the group.
  Election(Runtime& runtime, const Errands& errands, std::function<void()> wake);
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  /// Leaves it, and so lets go of `wake`.
  ~Election();

  /// Empty unless a rebalance has ended.
  std::optional<kafka::Group::Change> step();

 private:
  void check();

  Runtime& runtime_;
  const Errands& errands_;
  bool may_lack_leader_ = false;
  Pace check_pace_;
};

}  // namespace weir::detail
