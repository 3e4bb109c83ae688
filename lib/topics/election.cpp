#include "topics/election.hpp"

namespace weir::detail {
namespace {

constexpr std::chrono::seconds check_interval{1};

}  // namespace

Election::Election(const Config& config, broker::Clients& clients, const broker::AsyncCalls& calls,
                   std::function<void()> wake)
    : config_{config}, clients_{clients}, calls_{calls} {
  clients_.group().join(config_.coordination_topic(), std::move(wake));
  check_pace_.rest_until(steady_now() + check_interval);
}

Election::~Election() { clients_.group().leave(broker::call_timeout); }

std::optional<broker::Group::Change> Election::step() {
  broker::Group& group = clients_.group();
  const auto change = group.poll();
  if (change) may_lack_leader_ = !change->is_leader;
  const bool is_in_doubt = may_lack_leader_ || (!group.has_joined() && !group.is_shut_out());
  if (is_in_doubt && check_pace_.try_begin(steady_now())) check();
  return change;
}

void Election::check() {
  may_lack_leader_ = false;
  calls_.run(
      [&config = config_, &clients = clients_] {
        // Through the member's own client, which would remember for minutes that it was missing.
        return clients.group().partition_count(config.coordination_topic())
                   ? clients.admin().describe_group(config.application_id)
                   : broker::GroupDescription{};
      },
      [this](const std::optional<broker::GroupDescription>& group) {
        check_pace_.rest_until(steady_now() + check_interval);
        const bool is_stable = group && group->is_stable;
        if (is_stable && group->has_assignment) return;
        may_lack_leader_ = true;
        if (!is_stable) return;
        config_.log.debug("the group has no leader; joining it again");
        // This starts a rebalance only from the member that assigns, but all of them try.
        clients_.group().join_again();
      });
}

}  // namespace weir::detail
