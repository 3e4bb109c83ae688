#include "topics/task_survey.hpp"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <ranges>

#include "upgrade/commits.hpp"

namespace weir::detail {
namespace {

using broker::call_timeout;

std::vector<TopicPartition> places_in(const std::map<TopicPartition, std::size_t>& inputs) {
  const auto places = inputs | std::views::keys;
  return {places.begin(), places.end()};
}

}  // namespace

Checkpoint TaskSurveyor::fetch_committed(TaskId task) {
  return upgrade::read_checkpoint(
      clients_.group().committed(places_in(catalog_.inputs_of(task)), call_timeout));
}

/// An answer lists every partition, so tasks that start together share their requests.
broker::TopicIds TaskSurveyor::present_ids() {
  for (const std::uint64_t earlier = shared_->asked;; sleep_for(Duration{2})) {
    const auto [lock, shared] = shared_.lock();
    if (shared.answered > earlier) return shared.ids;
    if (std::exchange(shared.is_asking, true)) continue;
    ++shared.asked;
    break;
  }
  const absl::Cleanup end_turn = [this] { shared_->is_asking = false; };
  std::vector<std::string> topics;
  for (const Subtopology& part : blueprint_.subtopologies()) {
    for (const std::size_t source : part.sources) {
      for (const auto& [topic, count] : catalog_.topics_of(source)) topics.push_back(topic);
    }
    for (const std::size_t store : part.stores) {
      if (blueprint_.stores()[store].options.logged) topics.push_back(blueprint_.changelog(store));
    }
  }
  broker::TopicIds ids = clients_.admin().topic_ids(topics, call_timeout);
  const auto [lock, shared] = shared_.lock();
  shared.answered = shared.asked;
  return shared.ids = std::move(ids);
}

void TaskSurveyor::complete(std::size_t source, InputFacts& input) {
  input.is_matched = blueprint_.is_pattern(source);
  if (input.committed) return;
  if (!manifest_.is_loaded()) throw broker::KafkaError{"the manifest has not been read yet", true};
  input.read_as = manifest_.read_as(input.place);
  if (input.is_repartition) return;
  // What a new topic has gathered before it was noticed must not be passed over.
  const ResetPolicy policy = catalog_.matches.is_new(input.place.topic)
                                 ? OffsetReset::earliest
                                 : blueprint_.nodes()[source].reset.value_or(config_.offset_reset);
  if (policy == ResetPolicy{OffsetReset::none}) return;
  input.reset_offset = input.log.start;
  if (policy == ResetPolicy{OffsetReset::earliest}) return;
  // Never within an open transaction, if those are not read.
  input.reset_offset = clients_.inputs().readable_ends({input.place}, call_timeout).at(input.place);
  if (const auto* age = std::get_if<Duration>(&policy)) {
    const Timestamp since = std::max(system_now() - *age, Timestamp{});
    input.reset_offset =
        std::min(*input.reset_offset,
                 clients_.admin().offsets_at({input.place}, since, call_timeout).at(input.place));
  }
}

LogExtents TaskSurveyor::measure_logs(const std::vector<TopicPartition>& places) {
  broker::Admin& admin = clients_.admin();
  const auto starts = admin.list_offsets(places, broker::Edge::start, call_timeout);
  const auto ends = admin.list_offsets(places, broker::Edge::end, call_timeout);
  LogExtents extents;
  for (const TopicPartition& place : places) {
    LogExtent& log = extents[place] = {starts.at(place), ends.at(place)};
    if (const auto life = catalog_.number(place.topic, "delete.retention.ms"))
      log.tombstone_life = std::min<Duration>(Duration{*life}, std::chrono::years{100});
  }
  return extents;
}

void TaskSurveyor::survey_inputs(TaskId task, const Sources& sources, const broker::Offsets& starts,
                                 const broker::Offsets& ends, TaskSurvey& survey) {
  if (catalog_.inputs_of(task) != sources)
    throw broker::KafkaError{"its inputs are changing", true};
  for (const auto& [place, source] : sources) {
    InputFacts& input = survey.inputs.emplace_back(place, blueprint_.nodes()[source].is_repartition,
                                                   LogExtent{starts.at(place), ends.at(place)});
    if (const auto own = survey.committed.inputs.find(place.topic);
        own != survey.committed.inputs.end())
      input.committed = own->second;
    input.seems_new = !survey.committed.inputs.empty() || catalog_.matches.is_new(place.topic);
    complete(source, input);
  }
  // A first commit brings its offsets and its part of the manifest together, but not to one place.
  const bool lacks_any = std::ranges::any_of(
      survey.inputs, [](const InputFacts& input) { return !input.committed && input.read_as; });
  if (lacks_any && fetch_committed(task) != survey.committed)
    throw broker::KafkaError{"its offsets are changing", true};
}

std::vector<TaskSurvey> TaskSurveyor::survey(TaskReplica::Question question,
                                             const std::vector<Request>& requests) {
  std::vector<Sources> sources;
  std::vector<TopicPartition> inputs;
  std::vector<TopicPartition> changelogs;
  for (const Request& request : requests) {
    std::ranges::copy(sources.emplace_back(catalog_.inputs_of(request.task)) | std::views::keys,
                      std::back_inserter(inputs));
    std::ranges::copy(request.changelogs, std::back_inserter(changelogs));
  }
  // A task may have asked again, in a new role.
  for (auto* places : {&inputs, &changelogs}) {
    std::sort(places->begin(), places->end());
    places->erase(std::unique(places->begin(), places->end()), places->end());
  }
  const bool is_restoring = question == TaskReplica::Question::restore_survey;
  const auto fetch_commits = [&] {
    // Among many running tasks, some transaction is always open.
    const auto all = is_restoring ? clients_.group().committed(inputs, call_timeout)
                                  : clients_.group().committed_so_far(inputs, call_timeout);
    std::vector<TaskSurvey> surveys;
    for (const Sources& own : sources) {
      broker::CommittedOffsets offsets;
      for (const auto& [place, source] : own) {
        if (const auto found = all.find(place); found != all.end()) offsets.insert(*found);
      }
      surveys.push_back({upgrade::read_checkpoint(offsets), {}});
    }
    return surveys;
  };
  if (question == TaskReplica::Question::last_commit) return fetch_commits();

  if (const auto job = manifest_.is_loaded() ? manifest_.unfinished_job() : std::nullopt)
    throw Error{*job};
  const auto input_edges = [&](broker::Edge edge) {
    return is_restoring ? clients_.admin().list_offsets(inputs, edge, call_timeout)
                        : broker::Offsets{};
  };
  const broker::TopicIds ids = present_ids();
  // Before the offsets, or a purge after a later commit would look like lost input.
  const broker::Offsets starts = input_edges(broker::Edge::start);
  // The offsets next: a commit that they include has then written all of its changelogs.
  std::vector<TaskSurvey> surveys = fetch_commits();
  const LogExtents logs = measure_logs(changelogs);
  const broker::Offsets ends = input_edges(broker::Edge::end);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    TaskSurvey& survey = surveys[index];
    for (const TopicPartition& place : requests[index].changelogs)
      survey.changelogs[place] = logs.at(place);
    if (is_restoring) survey_inputs(requests[index].task, sources[index], starts, ends, survey);
  }
  if (is_restoring && present_ids() != ids)
    throw broker::KafkaError{"its topics are changing", true};
  const auto id_of = [&](const std::string& topic) {
    if (ids.contains(topic)) return ids.at(topic);
    throw broker::KafkaError{fmt::format("the topic '{}' does not exist", topic), true};
  };
  for (TaskSurvey& survey : surveys) {
    for (auto& [place, log] : survey.changelogs) log.topic_id = id_of(place.topic);
    for (InputFacts& input : survey.inputs) input.log.topic_id = id_of(input.place.topic);
  }
  return surveys;
}

TaskSurvey TaskSurveyor::survey_alone(TaskReplica::Question question, const Request& request) try {
  return std::move(survey(question, {request}).front());
} catch (const broker::KafkaError& error) {
  if (!error.is_retriable()) throw;
  catalog_.matches.doubt();
  return {.trouble = error.what()};
}

}  // namespace weir::detail
