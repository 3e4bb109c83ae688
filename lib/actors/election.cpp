#include "actors/election.hpp"

namespace weir::detail {
namespace {

constexpr std::chrono::seconds check_interval{1};

/// Asks through the member's own client, which would remember for minutes that it was missing.
bool sees_coordination_log(Runtime& runtime) {
  return kafka::partition_count(runtime.clients->group().handle(),
                                runtime.config.coordination_topic(), call_timeout)
      .has_value();
}

}  // namespace

Election::Election(Runtime& runtime, const Errands& errands, std::function<void()> wake)
    : runtime_{runtime}, errands_{errands} {
  runtime.clients->group().join(runtime.config.coordination_topic(), std::move(wake));
  check_pace_.rest(check_interval);
}

Election::~Election() { runtime_.clients->group().leave(call_timeout); }

std::optional<kafka::Group::Change> Election::step() {
  kafka::Group& group = runtime_.clients->group();
  const auto change = group.poll();
  if (change) may_lack_leader_ = !change->is_leader;
  const bool is_in_doubt = may_lack_leader_ || (!group.has_joined() && !group.is_shut_out());
  if (is_in_doubt && check_pace_.try_begin()) check();
  return change;
}

void Election::check() {
  may_lack_leader_ = false;
  errands_.run(
      [](Runtime& runtime) {
        return sees_coordination_log(runtime) ? runtime.clients->describe_group()
                                              : kafka::GroupDescription{};
      },
      [this](const std::optional<kafka::GroupDescription>& group) {
        check_pace_.rest(check_interval);
        const bool is_stable = group && group->is_stable;
        if (is_stable && group->has_assignment) return;
        may_lack_leader_ = true;
        if (!is_stable) return;
        runtime_.config.log.debug("the group has no leader; joining it again");
        // This starts a rebalance only from the member that assigns, but all of them try.
        runtime_.clients->group().join_again();
      });
}

}  // namespace weir::detail
