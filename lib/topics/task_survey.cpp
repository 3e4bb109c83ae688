#include "topics/task_survey.hpp"

#include <algorithm>
#include <ranges>

namespace weir::detail {
namespace {

std::vector<TopicPartition> places_in(const std::map<TopicPartition, std::size_t>& inputs) {
  const auto places = inputs | std::views::keys;
  return {places.begin(), places.end()};
}

InputPositions fetch_positions(Connection& kafka, const std::vector<TopicPartition>& inputs) {
  InputPositions positions;
  for (const auto& [place, committed] : kafka.clients->group().committed(inputs, call_timeout))
    positions[place.topic] = {committed.offset, decode_commit_metadata(committed.metadata)};
  return positions;
}

}  // namespace

InputPositions fetch_committed(Connection& kafka, TaskId task) {
  return fetch_positions(kafka, places_in(kafka.inputs_of(task)));
}

void find_reset_offset(Connection& kafka, std::size_t source, InputFacts& input) {
  if (input.committed || input.is_repartition) return;
  // What a new topic has gathered before it was noticed must not be passed over.
  const ResetPolicy policy =
      kafka.matches.is_new(input.place.topic)
          ? OffsetReset::earliest
          : kafka.blueprint.nodes()[source].reset.value_or(kafka.config.offset_reset);
  if (policy == ResetPolicy{OffsetReset::none}) return;
  input.reset_offset = input.log.start;
  if (policy == ResetPolicy{OffsetReset::earliest}) return;
  // Never within an open transaction, if those are not read.
  input.reset_offset =
      kafka.clients->inputs().readable_ends({input.place}, call_timeout).at(input.place);
  if (const auto* age = std::get_if<Duration>(&policy)) {
    const Timestamp since = std::max(system_now() - *age, Timestamp{});
    input.reset_offset = std::min(
        *input.reset_offset,
        kafka.clients->admin().offsets_at({input.place}, since, call_timeout).at(input.place));
  }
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
  const auto sources = kafka.inputs_of(task);
  const std::vector<TopicPartition> inputs = places_in(sources);
  // These too, or a purge after a later commit would look like lost input.
  const broker::Offsets input_starts = kafka.clients->admin().list_offsets(
      is_restoring ? inputs : std::vector<TopicPartition>{}, broker::Edge::start, call_timeout);
  TaskSurvey survey;
  // The offsets next: a commit that they include has then written all of its changelogs.
  survey.committed = fetch_positions(kafka, inputs);
  survey.changelogs = measure_logs(kafka, changelogs);
  if (!is_restoring) return survey;
  const broker::Offsets input_ends =
      kafka.clients->admin().list_offsets(inputs, broker::Edge::end, call_timeout);
  for (const auto& [place, start] : input_starts) {
    // A topic that was made again meanwhile may end before its old start.
    const LogExtent log{std::min(start, input_ends.at(place)), input_ends.at(place)};
    const std::size_t source = sources.at(place);
    InputFacts& input =
        survey.inputs.emplace_back(place, kafka.blueprint.nodes()[source].is_repartition, log);
    input.was_committed = known[place.topic].contains(task.partition);
    if (survey.committed.contains(place.topic)) input.committed = survey.committed.at(place.topic);
    input.is_matched = kafka.blueprint.is_pattern(source);
    // A task's offsets expire together.
    input.is_new_match =
        input.is_matched && (kafka.matches.is_new(place.topic) || !survey.committed.empty());
    find_reset_offset(kafka, source, input);
  }
  return survey;
} catch (const broker::KafkaError& error) {
  if (!error.is_retriable()) throw;
  kafka.matches.doubt();
  return {.trouble = error.what()};
}

}  // namespace weir::detail
