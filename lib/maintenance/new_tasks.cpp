#include "maintenance/new_tasks.hpp"

#include <algorithm>

#include "time/strays.hpp"

namespace weir::detail::maintenance {

Checkpoint merge_commits(const Blueprint& blueprint, const Subtopology& part,
                         const Checkpoints& old_tasks) {
  using enum CommittedTimes::Kind;
  Checkpoint merged;
  CommittedTimes& times = merged.times;
  for (const auto& [task, old] : old_tasks) {
    times.stream_time = std::max(times.stream_time, old.times.stream_time);
    for (const auto& [name, number] : old.saved) keep_highest(merged.saved, name, number);
    for (const auto& [name, feed] : old.feeds) keep_highest(merged.feeds, name, feed);
    merged.missed_stores.insert(old.missed_stores.begin(), old.missed_stores.end());
    for (const auto& [name, version] : old.value_versions)
      keep_highest(merged.value_versions, name, version);
  }
  for (const std::size_t source : part.sources) {
    const std::string& topic = blueprint.topic(source);
    const std::string& name = blueprint.watermark_name(source);
    Timestamp highest = no_time;
    for (const auto& [task, old] : old_tasks) {
      if (old.inputs.contains(topic)) highest = std::max(highest, old.times.get(watermark, name));
    }
    times.set(watermark, name, highest);
  }
  StraySpan strays;
  for (const auto& [task, old] : old_tasks) strays.add(old.times);
  strays.write_to(times);
  // The slowest task may have timers due, before which nothing may expire or be passed on.
  const auto keep_lowest = [&](CommittedTimes::Kind kind, const std::string& name) {
    Timestamp lowest = Timestamp::max();
    for (const auto& [task, old] : old_tasks) lowest = std::min(lowest, old.times.get(kind, name));
    if (!old_tasks.empty()) times.set(kind, name, lowest);
  };
  for (const std::size_t node : part.nodes) {
    if (blueprint.nodes()[node].kind == NodeKind::sink) keep_lowest(hold, blueprint.topic(node));
    if (blueprint.nodes()[node].kind == NodeKind::processor)
      keep_lowest(output, blueprint.nodes()[node].name);
  }
  for (const std::size_t store : part.stores) {
    const StoreSpec& spec = blueprint.stores()[store];
    if (!spec.expires()) continue;
    keep_lowest(expiry, spec.name);
    keep_lowest(floor, spec.name);
  }
  return merged;
}

}  // namespace weir::detail::maintenance
