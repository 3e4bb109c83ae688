#include "topics/election.hpp"

namespace weir::detail {
namespace {

constexpr std::chrono::seconds check_interval{1};

/// Asks through the member's own client, which would remember for minutes that it was missing.
bool sees_coordination_log(Connection& kafka) {
  return kafka.clients->group().partition_count(kafka.config.coordination_topic()).has_value();
}

}  // namespace

Election::Election(Connection& kafka, const broker::AsyncCalls& calls, std::function<void()> wake)
    : kafka_{kafka}, calls_{calls} {
  kafka.clients->group().join(kafka.config.coordination_topic(), std::move(wake));
  check_pace_.rest_until(steady_now() + check_interval);
}

Election::~Election() { kafka_.clients->group().leave(call_timeout); }

std::optional<broker::Group::Change> Election::step() {
  broker::Group& group = kafka_.clients->group();
  const auto change = group.poll();
  if (change) may_lack_leader_ = !change->is_leader;
  const bool is_in_doubt = may_lack_leader_ || (!group.has_joined() && !group.is_shut_out());
  if (is_in_doubt && check_pace_.try_begin(steady_now())) check();
  return change;
}

void Election::check() {
  may_lack_leader_ = false;
  calls_.run(
      [&kafka = kafka_] {
        return sees_coordination_log(kafka)
                   ? kafka.clients->admin().describe_group(kafka.config.application_id)
                   : broker::GroupDescription{};
      },
      [this](const std::optional<broker::GroupDescription>& group) {
        check_pace_.rest_until(steady_now() + check_interval);
        const bool is_stable = group && group->is_stable;
        if (is_stable && group->has_assignment) return;
        may_lack_leader_ = true;
        if (!is_stable) return;
        kafka_.config.log.debug("the group has no leader; joining it again");
        // This starts a rebalance only from the member that assigns, but all of them try.
        kafka_.clients->group().join_again();
      });
}

}  // namespace weir::detail
