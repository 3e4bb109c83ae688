#include "maintenance/reshard_journal.hpp"

#include <algorithm>

#include "weir/serde.hpp"

namespace weir::detail::maintenance {

std::int32_t ReshardJournal::Counts::owner(std::int32_t partition, NullableBytes key) const {
  return key && grows() && partition_of(*key, after) == partition ? partition_of(*key, before)
                                                                  : partition % before;
}

std::optional<ReshardJournal> ReshardJournal::read(const Checkpoints& committed) {
  ReshardJournal journal;
  for (const auto& [task, checkpoint] : committed) {
    for (const auto& [topic, input] : checkpoint.inputs) {
      if (!input.reshard) continue;
      journal.phase = input.reshard->phase;
      journal.topics[topic] = {input.reshard->before, input.reshard->after};
      if (input.reshard->backlog)
        journal.backlogs[{topic, task.partition}] = *input.reshard->backlog;
    }
  }
  return journal.topics.empty() ? std::nullopt : std::optional{journal};
}

void ReshardJournal::write_to(Checkpoint& checkpoint, std::int32_t partition) const {
  for (auto& [topic, input] : checkpoint.inputs) {
    ReshardMark mark{phase, topics.at(topic).before, topics.at(topic).after};
    if (const auto backlog = backlogs.find({topic, partition}); backlog != backlogs.end())
      mark.backlog = backlog->second;
    input.reshard = mark;
  }
}

bool ReshardJournal::moves(const Blueprint& blueprint, const Subtopology& part) const {
  return std::ranges::any_of(
      part.sources, [&](std::size_t source) { return topics.at(blueprint.topic(source)).grows(); });
}

bool ReshardJournal::runs(const Blueprint& blueprint, std::int32_t subtopology) const {
  const Subtopology& part = blueprint.subtopology(subtopology);
  return moves(blueprint, part) || std::ranges::any_of(part.upstream, [&](std::size_t index) {
           const Subtopology& other = blueprint.subtopologies()[index];
           return other.upstream.contains(static_cast<std::size_t>(subtopology)) &&
                  moves(blueprint, other);
         });
}

ReshardJournal::Counts ReshardJournal::tasks_of(const Blueprint& blueprint,
                                                const Subtopology& part) const {
  Counts tasks;
  for (const std::size_t source : part.sources) {
    const Counts& own = topics.at(blueprint.topic(source));
    tasks = {std::max(tasks.before, own.before), std::max(tasks.after, own.after)};
  }
  return tasks;
}

ReshardJournal::Counts ReshardJournal::counts_of_store(const Blueprint& blueprint,
                                                       std::size_t store) const {
  return topics.at(blueprint.topic(source_of_store(blueprint, store)));
}

std::size_t source_of_store(const Blueprint& blueprint, std::size_t store) {
  const auto user = std::ranges::find_if(blueprint.nodes(), [&](const NodeSpec& node) {
    return std::ranges::count(node.stores, store) > 0;
  });
  return *blueprint.sources_of(static_cast<std::size_t>(user - blueprint.nodes().begin())).begin();
}

}  // namespace weir::detail::maintenance
