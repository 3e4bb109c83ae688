#include "cluster/member.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/task_errors.hpp"
#include "cluster/versions.hpp"

namespace weir::detail::cluster {
namespace {

using namespace std::chrono_literals;

/// By these the others know that someone is still watching.
constexpr Duration watchers_report_interval = 1s;

void check_one_owner(const Plan& plan, const TaskSet& own) {
  for (const TaskId task : own) {
    const auto owners = std::ranges::count_if(
        plan.assignments, [&](const auto& each) { return each.second.active.contains(task); });
    if (owners > 1 || plan.revocations.contains(task)) {
      throw BrokenInvariant{"the plan gives task " + task.name() + " two owners"};
    }
  }
}

}  // namespace

Member::Member(MemberSettings settings, Shape shape, MemberEffects& effects)
    : settings_{std::move(settings)},
      effects_{effects},
      status_{Incarnation::none, settings_.process, std::move(shape)} {
  status_.tags = settings_.tags;
}

void Member::renew(std::string_view why) {
  if (is_placed()) status_.predecessor = status_.incarnation;
  must_back_off_ = must_back_off_ || (is_placed() && status_.silence_limit > 0ms);
  status_.incarnation = Incarnation{effects_.random_id()};
  status_.epoch = Epoch::none;
  is_ready_ = false;
  effects_.begin_incarnation(status_.incarnation, why);
}

void Member::on_ready(Incarnation incarnation) {
  if (incarnation == status_.incarnation) is_ready_ = true;
}

void Member::on_record(const LogRecord& record, std::int64_t offset, Instant now) {
  const bool was_out_of_touch = is_out_of_touch(now);
  last_read_ = now;
  if (is_checking_log_) return end_log_check(record, offset);
  if (was_out_of_touch) return begin_log_check();
  if (offset < next_offset_) return;
  next_offset_ = offset + 1;
  if (const auto* status = std::get_if<SharedStatus>(&record)) {
    on_status(*status, now);
  } else if (const auto* plan = std::get_if<SharedPlan>(&record)) {
    on_plan(*plan, offset);
  } else if (const auto* pulse = std::get_if<Pulse>(&record)) {
    if (log_.add(*pulse, now) && leader_) leader_->wake();
    if (pulse->sender == status_.incarnation) on_own_record(pulse->sequence, now);
  } else if (const auto* digest = std::get_if<Digest>(&record)) {
    if (has_heard_itself_ && digest->sender != status_.incarnation) log_.add(*digest, now);
  } else if (const auto* pause = std::get_if<Pause>(&record)) {
    if (has_heard_itself_)
      commits_paused_until_ = now + std::clamp(pause->length, Duration{0}, Pause::longest);
  } else if (const auto* halt = std::get_if<Halt>(&record); halt != nullptr && has_heard_itself_) {
    effects_.halt(halt->reason);
  }
}

void Member::on_heartbeat(const LogRecord& record, Instant now) {
  if (const auto* sent = std::get_if<SentHeartbeat>(&record)) {
    if (sent->sender != status_.incarnation) log_.add(*sent, now);
  } else if (const auto* pulse = std::get_if<Pulse>(&record); pulse != nullptr && log_.plan()) {
    log_.add(*pulse, now);
    if (pulse->sender != status_.incarnation) return;
    lease_.on_pulse_written(pulse->sequence, now);
    if (const auto time = lease_.when_sent(pulse->sequence)) detector_.on_own_pulse(*time, now);
  }
}

void Member::on_status(const SharedStatus& status, Instant now) {
  if (log_.add(status, now) && leader_) leader_->wake();
  if (status->incarnation == status_.incarnation) return on_own_record(status->sequence, now);
  // It may have begun a new log.
  must_repeat_status_ = must_repeat_status_ || status->epoch == Epoch::none;
}

void Member::on_own_record(std::int64_t sequence, Instant now) {
  has_heard_itself_ = true;
  if (const auto sent = lease_.on_read_back(sequence)) detector_.on_round_trip(now - *sent);
}

void Member::on_plan(const SharedPlan& plan, std::int64_t offset) {
  const LogView::Verdict verdict = log_.add(plan, offset);
  // It may only have lost: two leaders of an empty log each make up an id.
  if (verdict == LogView::Verdict::is_of_another_log) begin_log_check();
  if (verdict != LogView::Verdict::wins) return;
  if (leader_) leader_->wake();
  own_plan_ = plan;
  if (plan->shape.hash != status_.shape.hash) {
    own_plan_ = admits(*plan, status_.shape)
                    ? std::make_shared<const Plan>(renumbered(*plan, status_.shape))
                    : nullptr;
  }
  const auto own = plan->assignments.find(status_.incarnation);
  if (status_.presence == Presence::left) return;
  if (own == plan->assignments.end()) {
    if (is_placed()) renew("the plan in force has left this process out");
    return;
  }
  check_one_owner(*plan, own->second.active);
  // A leader waits to hear that a release was seen, even if the task had not yet started.
  must_report_ =
      must_report_ || std::ranges::any_of(plan->revocations, [&](const auto& revocation) {
        return revocation.second.holder == own->first && revocation.second.epoch > status_.epoch;
      });
  status_.epoch = plan->epoch;
  status_.predecessor = Incarnation::none;
  const Assignment given = own_plan_ ? own_plan_->assignments.at(own->first) : Assignment{};
  effects_.assign(given.active, given.standby);
}

/// Every process writes more often than this, so the reader cannot have been keeping up.
bool Member::is_out_of_touch(Instant now) const {
  return last_read_ && now - *last_read_ > settings_.session_timeout * 3 / 4;
}

/// A topic that was made again and has grown past the reader's offset gives no error.
void Member::begin_log_check() {
  if (!log_.plan()) return start_log_again();
  is_checking_log_ = true;
  effects_.read_log_again(log_.plan_offset());
}

void Member::end_log_check(const LogRecord& record, std::int64_t offset) {
  is_checking_log_ = false;
  const auto* plan = std::get_if<SharedPlan>(&record);
  if (offset != log_.plan_offset() || plan == nullptr || **plan != *log_.plan()) on_log_lost();
}

void Member::on_log_lost() {
  if (status_.presence != Presence::left) {
    renew("the coordination log was replaced, or trimmed past what had been read");
  }
  start_log_again();
}

/// With no plan to look for, nothing else would tell a new log, whose first plan may lie before the
/// reader's offset.
void Member::on_append_refused() {
  if (!log_.plan()) start_log_again();
}

void Member::start_log_again() {
  leader_.reset();
  log_.start_again();
  next_offset_ = 0;
  is_checking_log_ = has_heard_itself_ = false;
  effects_.read_log_again(std::nullopt);
}

void Member::on_rebalance(bool is_leader) {
  has_joined_ = true;
  is_elected_ = is_leader;
  deputy_until_ = {};
  if (leader_) leader_->wake();
}

bool Member::is_named_under_an_old_id() const {
  return log_.plan() && std::ranges::any_of(log_.plan()->assignments, [&](const auto& entry) {
           return entry.first != status_.incarnation &&
                  entry.second.process.state_directory == status_.process.state_directory;
         });
}

void Member::step(std::int64_t position, Instant now) {
  if (!last_read_) last_read_ = now;
  if (std::exchange(must_back_off_, false)) detector_.back_off(now);
  is_watching_ = must_watch(now);
  if (!is_watching_) detector_.count_afresh();
  if (is_ready_) {
    status_.silence_limit = silence_limit(now);
    pulse(now);
    report(now);
  }
  next_step_ = is_ready_ ? std::min(next_report_, next_pulse_) : Instant::max();
  const std::set<Incarnation> known = std::exchange(suspects_, find_suspects(now));
  // A restarted process cannot finish joining until its last life has timed out of the group, and
  // that may have been the leader. So it plans for itself meanwhile.
  const bool must_plan =
      has_joined_ ? is_elected_ : leader_ || (has_heard_itself_ && is_named_under_an_old_id());
  if (!must_plan && now >= deputy_until_) return leader_.reset();
  if (!leader_) leader_.emplace(settings_.process.name, settings_.leader, log_, effects_);
  for (const Incarnation each : suspects_) {
    if (!known.contains(each)) effects_.on_suspect(log_.plan()->assignments.at(each).process);
  }
  leader_->set_suspects(suspects_);
  if (is_checking_log_ || is_out_of_touch(now)) return;
  leader_->step(position, now);
  next_step_ = std::min(next_step_, leader_->next_step());
}

std::set<Incarnation> Member::find_suspects(Instant now) {
  const std::set<Incarnation> silent = detector_.silent(log_);
  std::set<Incarnation> suspects = replaceable(log_, silent);
  if (suspects.empty()) return suspects;
  const bool is_first = std::ranges::none_of(log_.plan()->assignments, [&](const auto& other) {
    const Status* status = log_.status_of(other.first, other.second.process);
    return other.first < status_.incarnation && !silent.contains(other.first) &&
           status != nullptr && status->silence_limit > 0ms;
  });
  if (is_first && is_placed()) deputy_until_ = now + (2 * settings_.session_timeout);
  return suspects;
}

Duration Member::silence_limit(Instant now) const {
  const SharedPlan own = plan();
  if (settings_.leader.policy.standby_replicas == 0 || !is_placed() || !own ||
      own->assignments.size() < 2 || !own->assignments.contains(status_.incarnation)) {
    return 0ms;
  }
  const bool has_unlogged = std::ranges::any_of(
      own->assignments.at(status_.incarnation).active,
      [&](TaskId task) { return settings_.unlogged.contains(task.subtopology); });
  const Duration limit = detector_.own_limit(now);
  return has_unlogged || limit >= settings_.session_timeout ? 0ms : limit;
}

bool Member::is_among_watchers() const {
  return is_placed() && log_.plan() &&
         std::ranges::any_of(log_.plan()->assignments | std::views::take(watchers),
                             [&](const auto& each) { return each.first == status_.incarnation; });
}

bool Member::must_watch(Instant now) const {
  if (!is_placed() || !log_.plan() || log_.plan()->assignments.size() < 2) return false;
  if (is_elected_ || is_among_watchers() || now < needs_heartbeats_until_) return true;
  // The watchers may all have died at once.
  return status_.silence_limit > 0ms &&
         std::ranges::none_of(
             log_.plan()->assignments | std::views::take(watchers), [&](const auto& each) {
               const auto heard = log_.statuses().find(each.second.process.state_directory);
               return heard != log_.statuses().end() &&
                      now - heard->second.time < 2 * watchers_report_interval;
             });
}

void Member::pulse(Instant now) {
  if (status_.silence_limit == 0ms && !(is_watching_ && is_any_watched(log_))) {
    next_pulse_ = Instant::max();
    return;
  }
  next_pulse_ = std::min(last_pulse_ + FailureDetector::pulse_interval,
                         detector_.next_deadline(log_, last_pulse_));
  if (now < next_pulse_) return;
  // The coordination log serves while the other topic does not, and after a lapse.
  must_report_ = must_report_ || !lease_.do_pulses_count();
  last_pulse_ = now;
  next_pulse_ = now + FailureDetector::pulse_interval;
  lease_.on_pulse_sent(++status_.sequence, now);
  effects_.send_pulse({status_.incarnation, status_.process.state_directory, status_.sequence});
}

/// Whether all that matters of the status is in the log already. How far a warm copy is matters
/// little, so the more processes must read that, the less often it is told.
bool Member::is_status_known() const {
  const Status* known = log_.status_of(status_.incarnation, status_.process);
  const bool may_be_stale =
      is_placed() && log_.plan() && 2 * pulses_since_status_ + 2 < log_.plan()->assignments.size();
  return is_placed() && !must_repeat_status_ && known != nullptr &&
         known->sequence == last_sent_->sequence && known->epoch == status_.epoch &&
         std::ranges::equal(known->copies, status_.copies, [&](const auto& old, const auto& copy) {
           return old == copy ||
                  (may_be_stale && (copy.second.is_warm || status_.held.contains(copy.first)));
         });
}

void Member::report(Instant now) {
  status_.held = is_placed() ? effects_.held() : TaskSet{};
  status_.copies = effects_.copies();
  Duration interval = std::min<Duration>(settings_.session_timeout * 3 / 10, 3s);
  if (settings_.leader.policy.standby_replicas > 0 && is_among_watchers() &&
      log_.plan()->assignments.size() > watchers)
    interval = std::min(interval, watchers_report_interval);
  const bool is_news = !last_sent_ || differs_materially(*last_sent_, status_);
  // One that was lost may have been awaited.
  const bool is_overdue = now - lease_.awaited_since().value_or(now) > 1s;
  // Thousands of tasks that start one after another should not take a status each.
  const Instant soonest = last_report_ + (status_.held.size() / 20 * 1ms);
  next_report_ = is_news || must_report_ || is_overdue ? soonest : last_report_ + interval;
  if (now < next_report_ && status_.presence != Presence::left) return;
  must_report_ = false;
  last_report_ = now;
  next_report_ = now + interval;
  log_.forget_silent(now - (10 * settings_.session_timeout));
  lease_.on_logged(++status_.sequence, status_.silence_limit, now);
  if (!is_news && is_status_known()) {
    ++pulses_since_status_;
    return effects_.append(
        Pulse{status_.incarnation, status_.process.state_directory, status_.sequence});
  }
  pulses_since_status_ = 0;
  must_repeat_status_ = false;
  last_sent_ = std::make_shared<const Status>(status_);
  effects_.append(last_sent_);
}

/// `task` is in the plan's numbers.
bool Member::has_heir(TaskId task) const {
  const Plan& plan = *log_.plan();
  return std::ranges::any_of(plan.assignments, [&](const auto& entry) {
    const Status* other = log_.status_of(entry.first, entry.second.process);
    return entry.first != status_.incarnation && other != nullptr &&
           other->presence == Presence::staying && admits(plan, other->shape) &&
           Renumbering{plan.shape, other->shape}(task).has_value();
  });
}

bool Member::has_handed_over() const {
  if (!is_placed()) return true;
  const Plan& plan = *log_.plan();
  // While the group waits for this process's last life, it elects nobody who could finish a move.
  if (leader_ && !has_joined_ &&
      std::ranges::any_of(plan.revocations, [&](const auto& each) { return has_heir(each.first); }))
    return false;
  return std::ranges::none_of(plan.assignments.at(status_.incarnation).active,
                              [&](TaskId task) { return has_heir(task); }) &&
         std::ranges::none_of(plan.revocations, [&](const auto& revocation) {
           return revocation.second.holder == status_.incarnation && has_heir(revocation.first);
         });
}

TaskSet Member::retiring_tasks() const {
  if (!is_placed() || log_.plan()->versions.empty()) return {};
  TaskSet tasks = log_.plan()->assignments.at(status_.incarnation).active;
  std::erase_if(tasks, [&](TaskId task) { return has_heir(task); });
  return Renumbering{log_.plan()->shape, status_.shape}(tasks);
}

}  // namespace weir::detail::cluster
