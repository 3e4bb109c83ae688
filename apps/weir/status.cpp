#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/log_view.hpp"
#include "commands.hpp"
#include "session.hpp"
#include "upgrade/commits.hpp"

namespace weir::detail::tool {
namespace {

cluster::SharedPlan plan_in_force(Session& session) {
  if (!session.topics().contains(session.coordination_topic())) return nullptr;
  return maintenance::read_coordination_log(session.clients(), session.coordination_topic()).plan();
}

std::string names_of(const cluster::TaskSet& tasks) {
  std::string names;
  for (const TaskId task : tasks) names += " " + task.name();
  return names.empty() ? " none" : names;
}

void show_processes(const cluster::SharedPlan& plan, std::set<std::string> members) {
  fmt::print("processes: {}\n", members.size());
  const auto version_of = [&](cluster::Incarnation incarnation) -> std::string {
    for (std::size_t age = 0; age < plan->versions.size(); ++age) {
      if (plan->versions[age].incarnations.contains(incarnation))
        return fmt::format("    version: {} of {}\n", age + 1, plan->versions.size());
    }
    return {};
  };
  for (const auto& [incarnation, assignment] :
       plan ? plan->assignments : cluster::Plan{}.assignments) {
    const auto& [process, active, standby] = assignment;
    if (members.erase(process.name) == 0) continue;
    fmt::print("  {}\n    endpoint: {}\n    active:{}\n    standby:{}\n{}", printable(process.name),
               process.endpoint.empty() ? "none" : printable(process.endpoint), names_of(active),
               names_of(standby), version_of(incarnation));
  }
  for (const std::string& name : members) fmt::print("  {}\n    not placed\n", printable(name));
}

void show_lag(Session& session, const broker::CommittedOffsets& committed) {
  std::vector<TopicPartition> places;
  std::size_t width = 5;
  for (const auto& [place, offset] : committed) {
    width = std::max(width, places.emplace_back(place).name().size());
  }
  const auto ends =
      retrying([&] { return session.admin().list_offsets(places, broker::Edge::end, timeout); });
  fmt::print("\n{:{}} {:>12} {:>12} {:>10}  time\n", "input", width, "committed", "end", "lag");
  std::int64_t total = 0;
  for (const auto& [place, done] : committed) {
    const std::int64_t lag = std::max<std::int64_t>(ends.at(place) - done.offset, 0);
    const Timestamp time = decode_checkpoint({{place, done}}).times.stream_time;
    fmt::print("{:{}} {:12} {:12} {:10}  {}\n", place.name(), width, done.offset, ends.at(place),
               lag, time == no_time ? "-" : format_time(time));
    total += lag;
  }
  fmt::print("total lag: {}\n", total);
}

/// A task's inputs share a partition and a lineage.
void show_watermarks(const broker::CommittedOffsets& committed) {
  std::map<std::pair<std::int32_t, Lineage>, broker::CommittedOffsets> tasks;
  for (const auto& input : committed) {
    const Lineage lineage = upgrade::read_checkpoint({input}).lineage;
    if (lineage != Lineage::none) tasks[{input.first.partition, lineage}].insert(input);
  }
  std::set<std::pair<TopicPartition, Timestamp>> slowest_inputs;
  for (const auto& [task, offsets] : tasks) {
    const Checkpoint checkpoint = upgrade::read_checkpoint(offsets);
    const auto watermark = [&](const auto& input) {
      return checkpoint.times.get(CommittedTimes::Kind::watermark, input.first);
    };
    const auto& slowest = *std::ranges::min_element(checkpoint.inputs, {}, watermark);
    slowest_inputs.emplace(TopicPartition{slowest.first, task.first}, watermark(slowest));
  }
  fmt::print("\n{:24}  held back by\n", "each task's watermark");
  for (const auto& [place, time] : slowest_inputs)
    fmt::print("{:24}  {}\n", time == no_time ? "-" : format_time(time), place.name());
}

}  // namespace

void show_status(const Config& config) {
  Session session{config};
  const broker::CommittedOffsets committed = session.committed();
  const cluster::SharedPlan plan = plan_in_force(session);
  if (!plan && committed.empty()) {
    throw Error{fmt::format("no application '{}' has run on this cluster", session.id())};
  }
  show_processes(plan, session.members());
  show_watermarks(committed);
  show_lag(session, committed);
}

}  // namespace weir::detail::tool
