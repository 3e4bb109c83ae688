#include "topology/partitioning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/topic_name.hpp"
#include "topology/reach.hpp"

namespace weir::detail {
namespace {

/// The count that a source has no choice in.
std::optional<std::int32_t> fixed_count(const Blueprint& blueprint, const PartitionCounts& inputs,
                                        std::size_t source) {
  const NodeSpec& node = blueprint.nodes()[source];
  const auto given = inputs.find(blueprint.topic(source));
  return node.partitions || given == inputs.end() ? node.partitions : given->second;
}

/// Gives all sources of a group the count of any fixed one among them.
void fix_group(const Blueprint& blueprint, const std::set<std::size_t>& group,
               PartitionCounts& fixed) {
  const std::string* first = nullptr;
  for (const std::size_t source : group) {
    const std::string& topic = blueprint.topic(source);
    if (!fixed.contains(topic)) continue;
    if (first == nullptr) first = &topic;
    if (fixed.at(topic) == fixed.at(*first)) continue;
    throw Error{fmt::format(
        "'{}' has {} partitions and '{}' has {}, but they meet in one store or join and must have "
        "the same number; repartition one of them",
        *first, fixed.at(*first), topic, fixed.at(topic))};
  }
  if (first == nullptr) return;
  for (const std::size_t source : group) fixed[blueprint.topic(source)] = fixed.at(*first);
}

std::int32_t highest_count(const Blueprint& blueprint, const auto& sources,
                           PartitionCounts& counts) {
  std::int32_t highest = 0;
  for (const std::size_t source : sources) {
    highest = std::max(highest, counts[blueprint.topic(source)]);
  }
  return highest;
}

}  // namespace

Partitioning plan_partitions(const Blueprint& blueprint, PartitionCounts inputs) {
  PartitionCounts fixed;
  for (const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      if (const auto count = fixed_count(blueprint, inputs, source)) {
        fixed[blueprint.topic(source)] = *count;
      }
    }
  }
  for (const auto& group : blueprint.copartitioned()) fix_group(blueprint, group, fixed);

  Partitioning plan{std::move(inputs), {}};
  for (const auto& [topic, count] : fixed) plan.topics[topic] = count;
  bool changed = true;
  const auto raise = [&](std::size_t node, std::int32_t count) {
    const std::string& topic = blueprint.topic(node);
    if (fixed.contains(topic) || plan.topics[topic] >= count) return;
    plan.topics[topic] = count;
    changed = true;
  };
  while (std::exchange(changed, false)) {
    for (const Subtopology& part : blueprint.subtopologies()) {
      const std::int32_t tasks = highest_count(blueprint, part.sources, plan.topics);
      for (const std::size_t node : part.nodes) {
        const NodeSpec& spec = blueprint.nodes()[node];
        if (spec.kind == NodeKind::sink && spec.is_repartition) raise(node, tasks);
      }
    }
    for (const auto& group : blueprint.copartitioned()) {
      const std::int32_t highest = highest_count(blueprint, group, plan.topics);
      for (const std::size_t source : group) raise(source, highest);
    }
  }

  for (const Subtopology& part : blueprint.subtopologies()) {
    plan.tasks.push_back(highest_count(blueprint, part.sources, plan.topics));
    if (plan.tasks.back() > 1) check_keys_stay(blueprint, part);
    for (const std::size_t store : part.stores) {
      if (!blueprint.stores()[store].options.logged) continue;
      plan.topics[blueprint.changelog(store)] = plan.tasks.back();
    }
  }
  return plan;
}

Partitioning grow(const Blueprint& blueprint, Partitioning before, const PartitionCounts& now) {
  std::set<std::string> keyed;
  for (const auto& group : blueprint.copartitioned()) {
    for (const std::size_t source : group) keyed.insert(blueprint.topic(source));
  }
  for (const std::size_t store : blueprint.global_stores())
    keyed.insert(blueprint.changelog(store));
  const auto refuse = [&](const std::string& topic) {
    throw Error{fmt::format(
        "the topic '{}' has grown from {} to {} partitions, so its keys no "
        "longer meet their state or the other side of a join: {}",
        topic, before.topics.at(topic), now.at(topic),
        std::ranges::count(blueprint.global_stores(), topic,
                           [&](std::size_t store) { return blueprint.changelog(store); }) > 0
            ? "start again to read the global store's new partitions"
            : reshard_advice)};
  };
  for (const auto& [topic, count] : now) {
    // A pattern's count falls if its topics are replaced by smaller ones.
    const bool has_changed =
        is_topic_name(topic) ? count > before.topics.at(topic) : count != before.topics.at(topic);
    if (has_changed && keyed.contains(topic)) refuse(topic);
  }
  for (std::size_t index = 0; const Subtopology& part : blueprint.subtopologies()) {
    std::int32_t& tasks = before.tasks[index++];
    for (const std::size_t source : part.sources) {
      const std::string& topic = blueprint.topic(source);
      if (!now.contains(topic) || now.at(topic) <= before.topics.at(topic)) continue;
      if (now.at(topic) > tasks && !part.stores.empty()) refuse(topic);
      before.topics[topic] = now.at(topic);
      tasks = std::max(tasks, now.at(topic));
    }
  }
  return before;
}

}  // namespace weir::detail
