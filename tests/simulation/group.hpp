#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "world.hpp"

namespace weir::simulation {

inline constexpr Duration session_timeout{4000};

/// Kafka's consumer group. A rebalance waits for silent members until they time out.
class Group {
 public:
  using Listener = std::function<void(bool is_leader)>;

  explicit Group(World& world) : world_{world} {}

  /// Also joins.
  void heartbeat(const std::string& name, const Listener& listener) {
    const auto [member, is_new] = members_.try_emplace(name, Member{listener});
    member->second.last_heard = world_.now();
    if (is_new) begin_rebalance();
  }

  void leave(const std::string& name) {
    if (members_.erase(name) > 0) begin_rebalance();
  }

  void tick() {
    const auto is_silent = [&](const auto& member) {
      return world_.now() - member.second.last_heard > session_timeout;
    };
    if (std::erase_if(members_, is_silent) > 0) begin_rebalance();
    const auto has_rejoined = [&](const auto& member) {
      return member.second.last_heard >= rebalancing_since_;
    };
    if (!std::ranges::all_of(members_, has_rejoined)) return;
    rebalancing_since_ = Instant::max();
    for (const auto& [name, member] : members_) member.listener(name == members_.begin()->first);
  }

  [[nodiscard]] std::set<std::string> describe() const {
    std::set<std::string> names;
    for (const auto& member : members_) names.insert(member.first);
    return names;
  }

 private:
  struct Member {
    Listener listener;
    Instant last_heard = {};
  };

  void begin_rebalance() { rebalancing_since_ = std::min(rebalancing_since_, world_.now()); }

  World& world_;
  std::map<std::string, Member> members_;
  Instant rebalancing_since_ = Instant::max();
};

}  // namespace weir::simulation
