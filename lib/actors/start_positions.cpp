#include "actors/start_positions.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

bool is_repartition(const Blueprint& blueprint, TaskId task, const std::string& topic) {
  return std::ranges::any_of(
      blueprint.subtopology(task.subtopology).sources, [&](std::size_t node) {
        return blueprint.topic(node) == topic && blueprint.nodes()[node].is_repartition;
      });
}

void check_retained(const Config& config, const TopicPartition& place, const LogExtent& log,
                    std::int64_t& offset) {
  if (offset >= log.start && offset <= log.end) return;
  const std::string gap =
      offset < log.start
          ? fmt::format(
                "the committed offset of {} is {}, but the log now starts at {}: {} records "
                "were deleted before they were processed",
                place.name(), offset, log.start, log.start - offset)
          : fmt::format(
                "the committed offset of {} is {}, but the log runs from {} to {}: the "
                "topic was re-created or truncated",
                place.name(), offset, log.start, log.end);
  if (!config.skip_lost_input) {
    throw Error{gap + ". Set lost.input.action=skip to go on from the log's start"};
  }
  config.log.warning("{}. Going on from offset {}", gap, log.start);
  offset = log.start;
}

}  // namespace

InputPositions fetch_committed(Runtime& runtime, TaskId task) {
  InputPositions positions;
  for (const auto& [place, committed] :
       runtime.clients->group().committed(runtime.inputs_of(task), call_timeout)) {
    positions[place.topic] = {committed.offset, decode_commit_metadata(committed.metadata)};
  }
  return positions;
}

InputPositions choose_start(Runtime& runtime, TaskId task, InputPositions committed) {
  const std::vector<TopicPartition> inputs = runtime.inputs_of(task);
  const auto admin = runtime.clients->admin();
  const auto starts = kafka::list_offsets(*admin, inputs, kafka::Edge::start, call_timeout);
  const auto ends = kafka::list_offsets(*admin, inputs, kafka::Edge::end, call_timeout);
  for (const TopicPartition& place : inputs) {
    const LogExtent log{starts.at(place), ends.at(place)};
    if (const auto known = committed.find(place.topic); known != committed.end()) {
      check_retained(runtime.config, place, log, known->second.offset);
      continue;
    }
    const OffsetReset reset = is_repartition(runtime.blueprint, task, place.topic)
                                  ? OffsetReset::earliest
                                  : runtime.config.offset_reset;
    if (reset == OffsetReset::none) {
      throw Error{place.name() + " has no committed offset, and auto.offset.reset is none"};
    }
    committed[place.topic].offset = reset == OffsetReset::earliest ? log.start : log.end;
  }
  return committed;
}

}  // namespace weir::detail
