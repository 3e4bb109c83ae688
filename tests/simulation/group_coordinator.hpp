#pragma once

#include "broker/admin.hpp"
#include "scheduler.hpp"

namespace weir::simulation {

/// One consumer group's membership, by Kafka's classic protocol. Its members subscribe to a topic
/// of one partition.
class GroupCoordinator {
 public:
  struct Assignment {
    std::int64_t generation;
    bool has_partition;
  };

  GroupCoordinator(Host& host, std::function<bool(const std::string&)> has_topic)
      : host_{host}, has_topic_{std::move(has_topic)} {}

  /// Empty until the rebalance has ended.
  std::optional<Assignment> join(const std::string& name, const std::string& topic,
                                 Duration session) {
    const auto [member, is_new] = members_.try_emplace(name, Member{session, ++joins_});
    member->second.heard_at = scheduler().now();
    topic_ = topic;
    if (is_new) watch(name, member->second);
    if (is_new) begin_rebalance(name + " joins");
    member->second.has_rejoined = true;
    end_rebalance_if_ready();
    if (is_rebalancing_) return std::nullopt;
    return Assignment{generation_, owner_ == name};
  }

  void begin_rebalance(const std::string& why) {
    scheduler().log(host_, "rebalance: {}", why);
    if (std::exchange(is_rebalancing_, true)) return;
    for (auto& [name, member] : members_) member.has_rejoined = false;
  }

  /// Only the member that assigns, which is the oldest, starts a rebalance by joining again.
  void ask_for_rebalance(const std::string& name) {
    const auto oldest =
        std::ranges::min_element(members_, {}, [](const auto& each) { return each.second.number; });
    if (oldest != members_.end() && oldest->first == name) begin_rebalance(name + " joins again");
  }

  /// False if the member must join again.
  bool heartbeat(const std::string& name, std::int64_t generation) {
    if (!members_.contains(name)) return false;
    members_.at(name).heard_at = scheduler().now();
    return !is_rebalancing_ && generation == generation_;
  }

  void remove(const std::string& name, std::string_view why) {
    if (members_.erase(name) == 0) return;
    begin_rebalance(fmt::format("{} {}", name, why));
    end_rebalance_if_ready();
  }

  /// A client that has never joined has generation 0.
  [[nodiscard]] bool may_commit(const std::string& name, std::int64_t generation) const {
    return generation == 0 ? members_.empty()
                           : members_.contains(name) && generation == generation_;
  }

  [[nodiscard]] detail::broker::GroupDescription describe() const {
    const bool is_stable = !is_rebalancing_ && !members_.empty();
    detail::broker::GroupDescription description{{}, is_stable, is_stable && !owner_.empty()};
    for (const auto& [name, member] : members_) description.members.insert(name);
    return description;
  }

 private:
  struct Member {
    Duration session;
    std::int64_t number;
    Instant heard_at = {};
    bool has_rejoined = false;
  };

  void watch(const std::string& name, const Member& member) {
    scheduler().at(member.heard_at + member.session, host_, [this, name, number = member.number] {
      const auto found = members_.find(name);
      if (found == members_.end() || found->second.number != number) return;
      const Member& same = found->second;
      scheduler().now() < same.heard_at + same.session ? watch(name, same)
                                                       : remove(name, "has timed out");
    });
  }

  void end_rebalance_if_ready() {
    const auto has_rejoined = [](const auto& each) { return each.second.has_rejoined; };
    if (!is_rebalancing_ || !std::ranges::all_of(members_, has_rejoined)) return;
    is_rebalancing_ = false;
    ++generation_;
    owner_ = !members_.empty() && has_topic_(topic_) ? members_.begin()->first : "";
    scheduler().log(host_, "generation {} has {} members, and the leader '{}'", generation_,
                    members_.size(), owner_);
  }

  Host& host_;
  std::function<bool(const std::string&)> has_topic_;
  std::string topic_;
  std::map<std::string, Member> members_;
  std::int64_t joins_ = 0;
  std::int64_t generation_ = 0;
  bool is_rebalancing_ = false;
  std::string owner_;
};

}  // namespace weir::simulation
