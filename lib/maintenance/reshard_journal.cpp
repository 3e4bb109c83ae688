#include "maintenance/reshard_journal.hpp"

#include <algorithm>

#include "commit/committed_history.hpp"
#include "weir/serde.hpp"

namespace weir::detail::maintenance {
namespace {

constexpr std::string_view prefix = "weir.end.r";
constexpr const char* before_name = "weir.end.rb";
constexpr const char* after_name = "weir.end.ra";
constexpr const char* next_name = "weir.end.rn";
constexpr const char* end_name = "weir.end.re";

}  // namespace

std::int32_t ReshardJournal::Counts::owner(std::int32_t partition, NullableBytes key) const {
  return key && grows() && partition_of(*key, after) == partition ? partition_of(*key, before)
                                                                  : partition % before;
}

std::optional<ReshardJournal> ReshardJournal::read(const broker::CommittedOffsets& committed) {
  ReshardJournal journal;
  for (const auto& [place, offset] : committed) {
    const SavedNumbers numbers = decode_commit_metadata(offset.metadata).numbers;
    const auto stage = numbers.find(reshard_stage_name);
    if (stage == numbers.end()) continue;
    if (stage->second > static_cast<std::int64_t>(Stage::erasing))
      throw Error{"a newer release of Weir has begun to reshard, and must finish that"};
    journal.stage = static_cast<Stage>(stage->second);
    journal.topics[place.topic] = {static_cast<std::int32_t>(numbers.at(before_name)),
                                   static_cast<std::int32_t>(numbers.at(after_name))};
    if (numbers.contains(end_name))
      journal.backlogs[place] = {numbers.at(next_name), numbers.at(end_name)};
  }
  return journal.topics.empty() ? std::nullopt : std::optional{journal};
}

void ReshardJournal::write_to(broker::CommittedOffsets& offsets) const {
  for (auto& [place, offset] : offsets) {
    CommitMetadata metadata = decode_commit_metadata(offset.metadata);
    metadata.numbers[std::string{reshard_stage_name}] = static_cast<std::int64_t>(stage);
    metadata.numbers[before_name] = topics.at(place.topic).before;
    metadata.numbers[after_name] = topics.at(place.topic).after;
    if (const auto backlog = backlogs.find(place); backlog != backlogs.end()) {
      metadata.numbers[next_name] = backlog->second.next;
      metadata.numbers[end_name] = backlog->second.end;
    }
    offset.metadata = encode(metadata);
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

void erase_journal(SavedNumbers& numbers) {
  std::erase_if(numbers, [](const auto& number) { return number.first.starts_with(prefix); });
}

std::size_t source_of_store(const Blueprint& blueprint, std::size_t store) {
  const auto user = std::ranges::find_if(blueprint.nodes(), [&](const NodeSpec& node) {
    return std::ranges::count(node.stores, store) > 0;
  });
  return *blueprint.sources_of(static_cast<std::size_t>(user - blueprint.nodes().begin())).begin();
}

}  // namespace weir::detail::maintenance
