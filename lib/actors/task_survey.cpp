#include "actors/task_survey.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

bool is_repartition(const Blueprint& blueprint, TaskId task, const std::string& topic) {
  return std::ranges::any_of(
      blueprint.subtopology(task.subtopology).sources, [&](std::size_t node) {
        return blueprint.topic(node) == topic && blueprint.nodes()[node].is_repartition;
      });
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

LogExtents measure_logs(Runtime& runtime, const std::vector<TopicPartition>& places) {
  const auto admin = runtime.clients->admin();
  const auto starts = kafka::list_offsets(*admin, places, kafka::Edge::start, call_timeout);
  const auto ends = kafka::list_offsets(*admin, places, kafka::Edge::end, call_timeout);
  LogExtents extents;
  for (const TopicPartition& place : places) {
    LogExtent& log = extents[place] = {starts.at(place), ends.at(place)};
    if (const auto life = runtime.topics.number(place.topic, "delete.retention.ms")) {
      log.tombstone_life = Duration{*life};
    }
  }
  return extents;
}

std::vector<InputFacts> survey_inputs(Runtime& runtime, TaskId task,
                                      const InputPositions& committed) {
  std::vector<InputFacts> inputs;
  for (const auto& [place, log] : measure_logs(runtime, runtime.inputs_of(task))) {
    InputFacts& input =
        inputs.emplace_back(place, is_repartition(runtime.blueprint, task, place.topic), log);
    if (committed.contains(place.topic)) {
      input.committed = committed.at(place.topic);
    } else if (runtime.config.offset_reset == OffsetReset::latest) {
      input.latest = kafka::list_offsets(runtime.clients->inputs().handle(), {place},
                                         kafka::Edge::end, call_timeout)
                         .at(place);
    }
  }
  return inputs;
}

}  // namespace weir::detail
