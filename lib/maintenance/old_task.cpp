#include "maintenance/old_task.hpp"

#include "maintenance/reshard_journal.hpp"
#include "state/renumber_folders.hpp"
#include "topics/replica_environment.hpp"
#include "topics/task_survey.hpp"
#include "topics/topic_setup.hpp"

namespace weir::detail::maintenance {
namespace {

constexpr Generation only_generation = 1;

/// Records from other partitions are numbered on from a partition's end, so offsets may lie past
/// it.
void hide_reshard(TaskSurvey& survey) {
  for (auto& [topic, position] : survey.committed) erase_journal(position.metadata.numbers);
  for (InputFacts& input : survey.inputs) {
    if (!input.committed) continue;
    erase_journal(input.committed->metadata.numbers);
    input.log.end = std::max(input.log.end, input.committed->offset);
  }
}

/// What a task writes to the user's topics is left for the application, and so for the new count.
TaskEnvironment environment_of(Deployment& deployment, Lineage lineage) {
  Connection& kafka = deployment.kafka;
  const auto old_count = [&](const std::string& topic) { return output_partitions(kafka, topic); };
  return {kafka.blueprint,
          kafka.config,
          system_now,
          [&, old_count](const std::string& topic) {
            const auto now = deployment.topics.find(topic);
            return now != deployment.topics.end() ? now->second : old_count(topic);
          },
          static_cast<std::int64_t>(lineage),
          false,
          [&](const std::string& topic) { return kafka.topics.limits(topic); },
          old_count};
}

}  // namespace

LocalCopies::LocalCopies(Deployment& deployment, Tally& tally)
    : directory_{lock_state_directory(deployment.config.state_dir /
                                      deployment.config.application_id)},
      environment_{replica_environment(deployment.kafka, *directory_, tally, meter_, count_,
                                       wakeup_.callback())},
      globals_{environment_, std::nullopt, Duration{0}} {
  renumber_folders(*directory_, deployment.blueprint, deployment.config.log);
  for (bool is_prepared = false;
       !is_prepared || !globals_.has_reached_ends() || !globals_.flush();) {
    if (!std::exchange(is_prepared, true) || globals_.has_lost_place()) {
      globals_.measure(retrying([&] { return measure_logs(deployment.kafka, globals_.places()); }),
                       {});
      globals_.read(true);
    }
    if (!globals_.pump()) wait();
    if (globals_.flush_due() <= steady_now()) globals_.flush();
  }
  globals_.stop_reading();
}

OldTask::OldTask(Deployment& deployment, LocalCopies& copies, TaskId id)
    : copies_{copies},
      log_{deployment.config.log},
      replica_{copies.environment(), id, copies.purge_list()},
      start_{restore(deployment, id)},
      commits_{std::make_shared<TaskCommits>(TaskCommits{id, start_.history})},
      task_{environment_of(deployment, start_.history.lineage), id, start_.stores,
            start_.positions} {
  for (InputQueue& input : task_.inputs()) input.watermark().ignore_own_time();
  task_.seal_times(positions_);
}

OldTask::~OldTask() {
  try {
    task_.close();
  } catch (const std::exception& error) {
    log_.warning("{}", error.what());
  }
}

Restored OldTask::restore(Deployment& deployment, TaskId id) {
  replica_.promote(only_generation);
  for (;;) {
    TaskReplica::Step step = replica_.step(false);
    if (step.restored) {
      step.restored->stores.merge(copies_.global_stores());
      return std::move(*step.restored);
    }
    if (step.question != TaskReplica::Question::none) {
      TaskSurvey survey = survey_task(deployment.kafka, id, replica_.places(), true);
      hide_reshard(survey);
      replica_.on_survey(step.question_number, std::move(survey));
    } else if (!step.has_more) {
      copies_.wait();
    }
  }
}

InputQueue* OldTask::input(const std::string& topic) {
  const auto found = std::ranges::find(task_.inputs(), topic, &InputQueue::topic);
  return found == task_.inputs().end() ? nullptr : &*found;
}

void OldTask::on_committed(const CommitRequest& request) {
  positions_ = request.seal.positions;
  task_.stores().release();
  replica_.on_committed(only_generation, request.seal, commits_->history, true);
  if (request.seal.number == 0) return;
  while (!replica_.step(false).durable_seal) copies_.wait();
  task_.stores().on_durable(request.seal.number);
}

}  // namespace weir::detail::maintenance
