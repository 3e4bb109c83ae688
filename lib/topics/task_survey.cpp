#include "topics/task_survey.hpp"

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

InputPositions fetch_committed(Connection& kafka, TaskId task) {
  InputPositions positions;
  for (const auto& [place, committed] :
       kafka.clients->group().committed(kafka.inputs_of(task), call_timeout)) {
    positions[place.topic] = {committed.offset, decode_commit_metadata(committed.metadata)};
  }
  return positions;
}

LogExtents measure_logs(Connection& kafka, const std::vector<TopicPartition>& places) {
  broker::Admin& admin = kafka.clients->admin();
  const auto starts = admin.list_offsets(places, broker::Edge::start, call_timeout);
  const auto ends = admin.list_offsets(places, broker::Edge::end, call_timeout);
  LogExtents extents;
  for (const TopicPartition& place : places) {
    LogExtent& log = extents[place] = {starts.at(place), ends.at(place)};
    if (const auto life = kafka.topics.number(place.topic, "delete.retention.ms")) {
      log.tombstone_life = Duration{*life};
    }
  }
  return extents;
}

TaskSurvey survey_task(Connection& kafka, TaskId task,
                       const std::vector<TopicPartition>& changelogs, bool is_restoring) try {
  // Before the offsets, so that a commit in between is not taken for a lost one.
  auto known = kafka.committed_inputs.get();
  // These too, or a purge after a later commit would look like lost input.
  const broker::Offsets input_starts = kafka.clients->admin().list_offsets(
      is_restoring ? kafka.inputs_of(task) : std::vector<TopicPartition>{}, broker::Edge::start,
      call_timeout);
  TaskSurvey survey;
  // The offsets next: a commit that they include has then written all of its changelogs.
  survey.committed = fetch_committed(kafka, task);
  survey.changelogs = measure_logs(kafka, changelogs);
  if (!is_restoring) return survey;
  const broker::Offsets input_ends =
      kafka.clients->admin().list_offsets(kafka.inputs_of(task), broker::Edge::end, call_timeout);
  for (const auto& [place, start] : input_starts) {
    // A topic that was made again meanwhile may end before its old start.
    const LogExtent log{std::min(start, input_ends.at(place)), input_ends.at(place)};
    InputFacts& input =
        survey.inputs.emplace_back(place, is_repartition(kafka.blueprint, task, place.topic), log);
    input.was_committed = known[place.topic].contains(task.partition);
    if (survey.committed.contains(place.topic)) {
      input.committed = survey.committed.at(place.topic);
    } else if (kafka.config.offset_reset == OffsetReset::latest) {
      input.latest = kafka.clients->inputs().readable_ends({place}, call_timeout).at(place);
    }
  }
  return survey;
} catch (const broker::KafkaError& error) {
  if (!error.is_retriable()) throw;
  return {.trouble = error.what()};
}

}  // namespace weir::detail
