#include "cluster/member.hpp"

#include <algorithm>
#include <utility>

#include "base/task_errors.hpp"
#include "cluster/versions.hpp"

namespace weir::detail::cluster {
namespace {

using namespace std::chrono_literals;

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
  } else if (const auto* sent = std::get_if<SentHeartbeat>(&record)) {
    if (sent->sender != status_.incarnation) log_.add(*sent, now);
  } else if (const auto* pause = std::get_if<Pause>(&record)) {
    if (has_heard_itself_)
      commits_paused_until_ = now + std::clamp(pause->length, Duration{0}, Pause::longest);
  } else if (has_heard_itself_) {
    effects_.halt(std::get<Halt>(record).reason);
  }
}

void Member::on_status(const SharedStatus& status, Instant now) {
  if (log_.add(status, now) && leader_) leader_->wake();
  if (status->incarnation != status_.incarnation) return;
  has_heard_itself_ = true;
  for (; !unconfirmed_.empty() && unconfirmed_.front().sequence <= status->sequence;
       unconfirmed_.pop_front()) {
    lease_end_ = unconfirmed_.front().time + settings_.session_timeout;
    confirmed_expiry_ = unconfirmed_.front().expiry;
    detector_.on_own_status(unconfirmed_.front().time, now);
  }
}

Instant Member::owner_until() const {
  Instant until = confirmed_expiry_;
  for (const SentStatus& sent : unconfirmed_) until = std::min(until, sent.expiry);
  return until;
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
  if (is_ready_) report(now);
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
  if (!is_checking_log_ && !is_out_of_touch(now)) leader_->step(position, now);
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

void Member::report(Instant now) {
  status_.held = is_placed() ? effects_.held() : TaskSet{};
  status_.copies = effects_.copies();
  status_.silence_limit = silence_limit(now);
  next_report_ = last_report_ + std::min<Duration>(settings_.session_timeout / 4, 3s);
  const auto deadline = detector_.next_deadline(log_, last_report_);
  if (deadline || status_.silence_limit > 0ms) {
    next_report_ = std::min({next_report_, last_report_ + FailureDetector::heartbeat_interval,
                             deadline.value_or(Instant::max())});
  }
  const bool is_news = must_report_ || !last_sent_ || differs_materially(*last_sent_, status_);
  // One that was lost may have been awaited.
  const bool is_overdue = !unconfirmed_.empty() && now - unconfirmed_.back().time > 1s;
  if (!is_news && !is_overdue && now < next_report_) return;
  must_report_ = false;
  // The next step, which the status's return brings about, sets the real time.
  last_report_ = now;
  next_report_ = now + FailureDetector::heartbeat_interval;
  log_.forget_silent(now - (10 * settings_.session_timeout));
  constexpr std::size_t longest_backlog = 64;
  if (unconfirmed_.size() == longest_backlog) unconfirmed_.pop_front();
  const Duration limit =
      status_.silence_limit > 0ms ? status_.silence_limit : settings_.session_timeout;
  unconfirmed_.push_back({++status_.sequence, now, now + limit});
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
