#include "cluster/log_view.hpp"

#include <algorithm>
#include <utility>

namespace weir::detail::cluster {

LogView::Verdict LogView::add(const SharedPlan& plan, std::int64_t offset) {
  if (plan_ && plan->log_id != plan_->log_id) return Verdict::is_of_another_log;
  if (plan->epoch <= epoch()) return Verdict::loses;
  plan_ = plan;
  plan_offset_ = offset;
  ++revision_;
  const auto has_gone = [&](const auto& each) { return !plan->assignments.contains(each.first); };
  std::erase_if(heartbeats_, has_gone);
  std::erase_if(digests_, has_gone);
  return Verdict::wins;
}

bool LogView::add(const SharedStatus& status, Instant now) {
  Heard& heard = statuses_[status->process.state_directory];
  const SharedStatus before = std::exchange(heard, {status, now}).status;
  if (!before || differs_materially(*before, *status)) {
    ++revision_;
    return true;
  }
  return before->epoch != status->epoch && plan_ &&
         std::ranges::any_of(plan_->revocations, [&](const auto& revocation) {
           return revocation.second.holder == status->incarnation;
         });
}

void LogView::add(const SentHeartbeat& sent, Instant now) {
  if (!plan_ || !plan_->assignments.contains(sent.sender)) return;
  HeardHeartbeat& heard = heartbeats_[sent.sender];
  if (heard.heartbeat != sent.heartbeat) last_news_ = now;
  heard = {sent.heartbeat, now};
}

void LogView::add(const Digest& digest, Instant now) {
  if (!plan_ || !plan_->assignments.contains(digest.sender)) return;
  HeardDigest& heard = digests_[digest.sender];
  if (heard.digest != digest) last_news_ = now;
  heard = {digest, now};
}

bool LogView::add(const Pulse& pulse, Instant now) {
  const auto heard = statuses_.find(pulse.state_directory);
  if (heard != statuses_.end() && heard->second.status->incarnation == pulse.sender) {
    heard->second.time = now;
    return false;
  }
  // Only one that has been placed writes pulses, so this one has missed the loss of its log.
  return !plan_ && former_.insert(pulse.sender).second;
}

void LogView::forget_silent(Instant since) {
  std::erase_if(statuses_, [&](const auto& entry) {
    const Heard& heard = entry.second;
    return heard.time < since && !(plan_ && plan_->assignments.contains(heard.status->incarnation));
  });
}

void LogView::start_again() {
  statuses_.clear();
  heartbeats_.clear();
  digests_.clear();
  plan_offset_ = 0;
  const SharedPlan last = std::exchange(plan_, nullptr);
  if (!last) return;
  former_.clear();
  for (const auto& [incarnation, assignment] : last->assignments) former_.insert(incarnation);
}

const Status* LogView::latest(std::int64_t state_directory) const {
  const auto found = statuses_.find(state_directory);
  return found == statuses_.end() ? nullptr : found->second.status.get();
}

const Status* LogView::status_of(Incarnation incarnation, const Process& process) const {
  const Status* status = latest(process.state_directory);
  return status != nullptr && status->incarnation == incarnation ? status : nullptr;
}

}  // namespace weir::detail::cluster
