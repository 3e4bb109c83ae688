#include "cluster/leader.hpp"

#include <algorithm>

namespace weir::detail::cluster {
namespace {

using namespace std::chrono_literals;

/// A round starts this often even if nothing was noticed, and ends if a phase takes this long.
constexpr auto round_interval = 5s;
constexpr auto pause_after_trouble = 50ms;

}  // namespace

Leader::Leader(std::string own_name, LeaderSettings settings, const LogView& log,
               LeaderEffects& effects)
    : own_name_{std::move(own_name)},
      settings_{settings},
      log_{log},
      effects_{effects},
      // Answers meant for an earlier leader of this process must not fit.
      round_{effects.random_id() / 2} {}

Instant Leader::next_step() const {
  return phase_ == Phase::resting && is_woken_ ? not_before_ : Instant::max();
}

void Leader::set_suspects(std::set<Incarnation> suspects) {
  if (suspects != suspects_) wake();
  suspects_ = std::move(suspects);
}

void Leader::on_log_end(std::int64_t round, std::int64_t offset) {
  if (round == round_) log_end_ = offset;
}

void Leader::on_group(std::int64_t round, std::set<std::string> members) {
  if (round == round_) group_ = std::move(members);
}

void Leader::on_fenced(Incarnation incarnation) {
  fenced_.insert(incarnation);
  fencing_.erase(incarnation);
}

void Leader::on_trouble(Instant now) {
  enter(Phase::resting, now);
  is_woken_ = true;
  not_before_ = now + pause_after_trouble;
}

void Leader::enter(Phase phase, Instant now) {
  phase_ = phase;
  phase_since_ = now;
}

void Leader::step(std::int64_t position, Instant now) {
  const bool is_after_reading = phase_ >= Phase::describing;
  if (now - phase_since_ >= round_interval || (is_after_reading && log_.epoch() != base_epoch_)) {
    // A newer plan may name a process that joined after the group was described.
    enter(Phase::resting, now);
    is_woken_ = true;
  }
  if (phase_ == Phase::resting && is_woken_ && now >= not_before_) {
    is_woken_ = false;
    log_end_.reset();
    group_.reset();
    fencing_.clear();
    enter(Phase::finding_end, now);
    effects_.find_log_end(++round_);
  }
  if (phase_ == Phase::finding_end && log_end_) enter(Phase::reading, now);
  if (phase_ == Phase::reading && position >= log_end_) {
    base_epoch_ = log_.epoch();
    enter(Phase::describing, now);
    effects_.describe_group(round_);
  }
  if ((phase_ == Phase::describing && group_) || (phase_ == Phase::fencing && fencing_.empty())) {
    decide(now);
    if (phase_ == Phase::resting && is_woken_ && now >= not_before_) step(position, now);
  }
}

void Leader::decide(Instant now) {
  // A description without this process is stale or wrong. It never means that all have gone.
  if (!group_ || !group_->contains(own_name_)) return on_trouble(now);
  const Membership membership = judge_membership(log_, *group_, overdue(now));
  // The first status of whoever is missing starts the next round.
  if (membership.is_incomplete) return enter(Phase::resting, now);

  std::erase_if(fenced_, [&](Incarnation each) { return !membership.to_fence.contains(each); });
  std::ranges::set_difference(membership.to_fence, fenced_,
                              std::inserter(fencing_, fencing_.end()));
  if (!fencing_.empty()) {
    enter(Phase::fencing, now);
    for (const Incarnation incarnation : std::set{fencing_}) effects_.fence(incarnation);
    return;
  }

  Plan plan = next_plan(log_, membership, settings_.policy);
  const bool is_checkpoint_due = now - checkpoint_time_ >= settings_.checkpoint_interval;
  if (const SharedPlan& old = log_.plan()) {
    const bool needs_no_copy = !is_checkpoint_due || !checkpoint_;
    if (is_checkpoint_due) trim(now);
    if (needs_no_copy && plan.shape == old->shape && plan.assignments == old->assignments &&
        plan.revocations == old->revocations && plan.moves == old->moves &&
        plan.versions == old->versions) {
      return enter(Phase::resting, now);
    }
  } else {
    plan.log_id = effects_.random_id();
  }
  // Every process reads every plan, so large ones gather more changes.
  constexpr std::size_t tasks_a_millisecond = 20;
  not_before_ = now + Duration{plan.shape.tasks() / tasks_a_millisecond};
  enter(Phase::appending, now);
  effects_.append(std::make_shared<const Plan>(std::move(plan)));
}

/// Cuts only at a plan that won long ago, so that no process that is well can fall off the log.
void Leader::trim(Instant now) {
  if (checkpoint_) effects_.trim_log(*checkpoint_);
  checkpoint_ = log_.plan_offset();
  checkpoint_time_ = now;
}

std::set<Incarnation> Leader::overdue(Instant now) {
  std::set<Incarnation> holders = suspects_;
  std::map<std::pair<TaskId, Epoch>, Instant> since;
  if (!log_.plan()) return holders;
  for (const auto& [task, revocation] : log_.plan()->revocations) {
    const std::pair key{task, revocation.epoch};
    since[key] = releasing_since_.try_emplace(key, now).first->second;
    if (now - since[key] >= settings_.release_timeout) holders.insert(revocation.holder);
  }
  releasing_since_ = std::move(since);
  return holders;
}

}  // namespace weir::detail::cluster
