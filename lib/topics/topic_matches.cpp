#include "topics/topic_matches.hpp"

#include <algorithm>
#include <ranges>

namespace weir::detail {
namespace {

void check_equal_counts(const std::string& pattern, const PartitionCounts& topics) {
  const auto differing = std::ranges::adjacent_find(topics, std::not_equal_to{},
                                                    [](const auto& each) { return each.second; });
  if (differing == topics.end()) return;
  const auto next = std::next(differing);
  throw Error{fmt::format(
      "'{}' has {} partitions and '{}' has {}, but both match {}, and so meet in one store or join "
      "and must have the same number; repartition after that source",
      differing->first, differing->second, next->first, next->second, pattern)};
}

}  // namespace

Matches find_matches(const Blueprint& blueprint, const Config& config, const PartitionCounts& all) {
  Matches matches;
  for (const std::size_t source : blueprint.time_graph().sources_in_order()) {
    if (blueprint.is_pattern(source)) matches[source];
  }
  for (const auto& [topic, count] : all) {
    const auto source = blueprint.pattern_for(topic);
    if (source && count > 0 && topic != config.dead_letter_topic) matches[*source][topic] = count;
  }
  for (const auto& group : blueprint.copartitioned()) {
    for (const std::size_t source : group) {
      if (matches.contains(source)) check_equal_counts(blueprint.topic(source), matches[source]);
    }
  }
  return matches;
}

PartitionCounts counts_of_patterns(const Blueprint& blueprint, const Matches& matches) {
  PartitionCounts counts;
  for (const auto& [source, topics] : matches) {
    if (!topics.empty())
      counts[blueprint.topic(source)] = std::ranges::max(topics | std::views::values);
  }
  return counts;
}

PartitionCounts TopicMatches::of(std::size_t source) const {
  const auto [lock, matches] = matches_.lock();
  return matches.contains(source) ? matches.at(source) : PartitionCounts{};
}

bool TopicMatches::contains(const std::string& topic) const {
  const auto [lock, matches] = matches_.lock();
  return std::ranges::any_of(matches,
                             [&](const auto& each) { return each.second.contains(topic); });
}

std::set<std::size_t> TopicMatches::replace(Matches matches, const Blueprint& blueprint,
                                            const Log& log) {
  std::set<std::size_t> changed;
  for (const auto& [source, before] : matches_.get()) {
    const PartitionCounts& now = matches.at(source);
    if (now != before) changed.insert(source);
    for (const std::string& topic : before | std::views::keys) {
      if (now.contains(topic)) continue;
      new_topics_->erase(topic);
      log.warning("the topic '{}', which matched {}, has been deleted, with all that was unread",
                  topic, blueprint.topic(source));
    }
    for (const auto& [topic, count] : now) {
      if (before.contains(topic) && before.at(topic) == count) continue;
      new_topics_->insert(topic);
      if (!before.contains(topic))
        log.info("the new topic '{}' matches {}", topic, blueprint.topic(source));
    }
  }
  matches_.set(std::move(matches));
  return changed;
}

}  // namespace weir::detail
