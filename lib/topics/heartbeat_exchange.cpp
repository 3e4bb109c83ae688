#include "topics/heartbeat_exchange.hpp"

#include <xxhash.h>

#include <algorithm>

#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

/// One that is older no longer speaks for its tasks, which may have input that is being ignored.
constexpr Duration hearsay_life = 3 * HeartbeatExchange::repeat_interval;
/// Shorter, so that the next publisher has begun before the last one's digest expires.
constexpr Duration publisher_life = hearsay_life / 2;

/// Equal in two processes only if they see the same inputs in the same tasks.
std::uint64_t coverage_of(const cluster::TaskSet& tasks, std::uint64_t inputs) {
  std::string bytes;
  for (const TaskId task : tasks) {
    append_big_endian(task.subtopology, bytes);
    append_big_endian(task.partition, bytes);
  }
  return XXH64(bytes.data(), bytes.size(), inputs);
}

}  // namespace

const cluster::LogView::HeardDigest* HeartbeatExchange::first_digest(std::uint64_t inputs,
                                                                     Duration life) const {
  for (const auto& [sender, heard] : coordination_.member().log().digests()) {
    if (heard.digest.coverage == inputs && steady_now() - heard.time < life) return &heard;
  }
  return nullptr;
}

HeartbeatExchange::Hearsay HeartbeatExchange::listen(std::uint64_t inputs,
                                                     const cluster::TaskSet& own,
                                                     std::size_t all_tasks) {
  cluster::Member& member = coordination_.member();
  const cluster::SharedPlan plan = member.plan();
  Hearsay hearsay{inputs, own};
  if (!plan) return hearsay;
  const Instant now = steady_now();
  std::vector<const cluster::TaskSet*> covered;
  std::size_t count = own.size();
  for (const auto& [sender, heard] : member.log().heartbeats()) {
    const auto given = plan->assignments.find(sender);
    if (!member.is_watching() || given == plan->assignments.end() ||
        now - heard.time > hearsay_life ||
        heard.heartbeat.coverage != coverage_of(given->second.active, inputs))
      continue;
    hearsay.heartbeats.push_back({sender, heard.heartbeat});
    count += covered.emplace_back(&given->second.active)->size();
  }
  const auto* publisher = first_digest(inputs, publisher_life);
  hearsay.must_publish = member.is_watching() &&
                         plan->assignments.size() > cluster::Member::watchers &&
                         (publisher == nullptr || publisher->digest.sender > member.incarnation());
  const auto* latest = publisher != nullptr ? publisher : first_digest(inputs, hearsay_life);
  if (latest == nullptr || hearsay.must_publish) member.need_heartbeats_until(now + hearsay_life);

  const auto given = plan->assignments.find(member.incarnation());
  hearsay.is_of_all = count == all_tasks && given != plan->assignments.end() &&
                      given->second.active == own && plan->shape.tasks() == all_tasks;
  if (hearsay.is_of_all) return hearsay;
  if (latest != nullptr && !hearsay.must_publish) {
    hearsay.heartbeats = latest->digest.parts;
    // That part may be of tasks that have gone elsewhere since.
    std::erase_if(hearsay.heartbeats, [&](const cluster::SentHeartbeat& part) {
      return part.sender == member.incarnation() &&
             part.heartbeat.coverage == coverage_of(own, inputs);
    });
    hearsay.is_of_all = true;
    return hearsay;
  }
  for (const cluster::TaskSet* tasks : covered)
    hearsay.covered.insert(tasks->begin(), tasks->end());
  return hearsay;
}

void HeartbeatExchange::tell(const Hearsay& hearsay, const ProgressReview& review) {
  const cluster::Member& member = coordination_.member();
  if (!member.plan() || member.plan()->assignments.size() < 2) return;
  const Instant now = steady_now();
  Heartbeat own = review.heartbeat([&](TaskId task) { return hearsay.own.contains(task); });
  own.coverage = coverage_of(hearsay.own, hearsay.inputs);
  if (own != last_heartbeat_ || now - heartbeat_sent_ >= repeat_interval) {
    heartbeat_sent_ = now;
    coordination_.send(last_heartbeat_ = own);
  }
  if (!hearsay.must_publish) return;
  std::vector<cluster::SentHeartbeat> all = hearsay.heartbeats;
  all.push_back({member.incarnation(), std::move(own)});
  all.push_back({{}, review.heartbeat([&](TaskId task) { return !hearsay.own.contains(task); })});
  cluster::Digest digest{member.incarnation(), hearsay.inputs, condense(std::move(all))};
  if (digest == last_digest_ && now - digest_sent_ < repeat_interval) return;
  digest_sent_ = now;
  coordination_.send(last_digest_ = std::move(digest));
}

}  // namespace weir::detail
