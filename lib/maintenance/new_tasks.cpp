#include "maintenance/new_tasks.hpp"

#include <algorithm>

#include "task/committed_times.hpp"

namespace weir::detail::maintenance {

CommitMetadata merge_commits(const Blueprint& blueprint, const Subtopology& part,
                             const std::map<std::int32_t, InputPositions>& old_tasks) {
  using enum CommittedTimes::Kind;
  CommitMetadata merged;
  std::vector<CommittedTimes> old_times;
  for (const auto& [partition, positions] : old_tasks) {
    merged.partition_time =
        std::max(merged.partition_time, old_times.emplace_back(positions).stream_time());
    for (const auto& [name, number] : merged_numbers(positions)) {
      std::int64_t& highest = merged.numbers.emplace(name, number).first->second;
      highest = std::max(highest, number);
    }
  }
  CommittedTimes times{merged.partition_time};
  for (const std::size_t source : part.sources) {
    const std::string& topic = blueprint.topic(source);
    const std::string& name = blueprint.watermark_name(source);
    Timestamp highest = no_time;
    for (const auto& [partition, positions] : old_tasks) {
      if (positions.contains(topic))
        highest = std::max(highest, CommittedTimes{positions}.get(watermark, name));
    }
    times.set(watermark, name, highest);
  }
  // The slowest task may have timers due, before which nothing may expire or be passed on.
  const auto keep_lowest = [&](CommittedTimes::Kind kind, const std::string& name) {
    Timestamp lowest = Timestamp::max();
    for (const CommittedTimes& old : old_times) lowest = std::min(lowest, old.get(kind, name));
    if (!old_times.empty()) times.set(kind, name, lowest);
  };
  for (const std::size_t node : part.nodes) {
    if (blueprint.nodes()[node].kind == NodeKind::sink) keep_lowest(hold, blueprint.topic(node));
    if (blueprint.nodes()[node].kind == NodeKind::processor)
      keep_lowest(output, blueprint.nodes()[node].name);
  }
  for (const std::size_t store : part.stores) {
    if (blueprint.stores()[store].expires()) keep_lowest(expiry, blueprint.stores()[store].name);
  }
  InputPositions one{{"", {0, merged}}};
  times.write_to(one);
  return one.at("").metadata;
}

}  // namespace weir::detail::maintenance
