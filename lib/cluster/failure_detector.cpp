#include "cluster/failure_detector.hpp"

#include <algorithm>

#include "cluster/versions.hpp"

namespace weir::detail::cluster {
namespace {

using namespace std::chrono_literals;

constexpr Duration usual_limit = 1s;
constexpr Duration longest_delay = 350ms;
/// After an outage, clients find their way back at different times.
constexpr Duration longest_recovery = 3s;

}  // namespace

void FailureDetector::on_own_pulse(Instant sent, Instant now) {
  const auto delay = std::max(now - sent, now - heard_ - pulse_interval);
  if (counting_from_ == Instant::max()) {
    counting_from_ = now;
  } else if (delay > longest_delay) {
    counting_from_ =
        std::max(counting_from_, now + std::min<Instant::duration>(delay, longest_recovery));
  }
  sent_ = sent;
  heard_ = now;
}

Duration FailureDetector::least_limit(Instant now) const {
  return now < raised_until_ ? raised_limit_ : usual_limit;
}

void FailureDetector::back_off(Instant now) {
  raised_limit_ = 2 * least_limit(now);
  raised_until_ = now + (30 * raised_limit_);
}

Duration FailureDetector::own_limit(Instant now) const {
  // On a slow link, a shorter one would have run out before each status came back.
  const Duration needed =
      std::chrono::ceil<std::chrono::seconds>((2 * round_trip_) + pulse_interval);
  return std::max(needed, least_limit(now));
}

std::map<Incarnation, Instant> FailureDetector::deadlines(const LogView& log) const {
  std::map<Incarnation, Instant> deadlines;
  if (!log.plan() || counting_from_ == Instant::max()) return deadlines;
  for (const auto& [directory, heard] : log.statuses()) {
    const Status& status = *heard.status;
    if (status.silence_limit > 0ms && log.plan()->assignments.contains(status.incarnation))
      deadlines[status.incarnation] = std::max(heard.time, counting_from_) + status.silence_limit;
  }
  return deadlines;
}

std::set<Incarnation> FailureDetector::silent(const LogView& log) const {
  std::set<Incarnation> silent;
  for (const auto& [incarnation, deadline] : deadlines(log)) {
    // All that was written before that pulse has been read.
    if (deadline <= sent_) silent.insert(incarnation);
  }
  return silent;
}

Instant FailureDetector::next_deadline(const LogView& log, Instant after) const {
  Instant next = Instant::max();
  for (const auto& [incarnation, deadline] : deadlines(log)) {
    if (deadline > after) next = std::min(next, deadline);
  }
  return next;
}

bool is_any_watched(const LogView& log) {
  return std::ranges::any_of(
      log.statuses(), [](const auto& each) { return each.second.status->silence_limit > 0ms; });
}

std::set<Incarnation> replaceable(const LogView& log, const std::set<Incarnation>& silent) {
  if (silent.empty()) return {};
  const Plan& plan = *log.plan();
  TaskSet warm;
  for (const auto& [incarnation, assignment] : plan.assignments) {
    const Status* status = log.status_of(incarnation, assignment.process);
    if (status == nullptr || silent.contains(incarnation) || status->presence != Presence::staying)
      continue;
    for (const auto& [task, copy] : Renumbering{status->shape, plan.shape}(status->copies)) {
      if (copy.is_warm && assignment.standby.contains(task)) warm.insert(task);
    }
  }
  std::set<Incarnation> found = silent;
  std::erase_if(found, [&](Incarnation each) {
    return std::ranges::any_of(plan.assignments.at(each).active, [&](TaskId task) {
      return plan.shape.parts.at(static_cast<std::size_t>(task.subtopology)).has_changelogs &&
             !warm.contains(task);
    });
  });
  return found;
}

}  // namespace weir::detail::cluster
