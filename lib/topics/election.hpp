#pragma once

#include <functional>
#include <optional>

#include "base/pace.hpp"
#include "broker/async_calls.hpp"
#include "broker/clients.hpp"
#include "config/config.hpp"

namespace weir::detail {

/// The leader is the member to which the group assigns the coordination log's partition. If that
/// topic cannot be seen for a moment, librdkafka elects nobody or stays out of the group, and
/// leaves it at that. So this checks each rebalance, and repeats what went wrong.
class Election {
 public:
  /// Joins the group.
  Election(const Config& config, broker::Clients& clients, const broker::AsyncCalls& calls,
           std::function<void()> wake);
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  /// Leaves it, and so lets go of `wake`.
  ~Election();

  /// Empty unless a rebalance has ended.
  std::optional<broker::Group::Change> step();

 private:
  void check();

  const Config& config_;
  broker::Clients& clients_;
  const broker::AsyncCalls& calls_;
  bool may_lack_leader_ = false;
  Pace check_pace_;
};

}  // namespace weir::detail
