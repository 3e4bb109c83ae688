#include "maintenance/old_task.hpp"

#include "maintenance/job_writer.hpp"
#include "state/renumber_folders.hpp"

namespace weir::detail::maintenance {
namespace {

constexpr Generation only_generation = 1;

void await_readers() { sleep_for(Duration{1}); }

/// Records from other partitions are numbered on from a partition's end, so offsets may lie past
/// it.
void hide_reshard(TaskSurvey& survey) {
  for (auto& [topic, position] : survey.committed.inputs) position.reshard.reset();
  for (InputFacts& input : survey.inputs) {
    if (input.committed) input.log.end = std::max(input.log.end, input.committed->offset);
  }
}

/// What a task writes to the user's topics is left for the application, and so for the new count.
TaskEnvironment environment_of(Deployment& deployment) {
  const auto old_count = [&](const std::string& topic) {
    return deployment.topics.output_partitions(topic);
  };
  return {.blueprint = deployment.blueprint,
          .config = deployment.config,
          .wall_clock = system_now,
          .partition_count =
              [&, old_count](const std::string& topic) {
                const auto now = deployment.all_topics.find(topic);
                return now != deployment.all_topics.end() ? now->second : old_count(topic);
              },
          .limits_of = [&](const std::string& topic) { return deployment.catalog.limits(topic); },
          .count_as_input = old_count,
          .is_early = [](const std::string&) { return false; }};
}

}  // namespace

LocalCopies::LocalCopies(Deployment& deployment, Tally& tally)
    : directory_{deployment.platform.lock_directory(deployment.config.state_dir /
                                                    deployment.config.application_id)},
      environment_{
          deployment.config,
          deployment.blueprint,
          *directory_,
          tally,
          meter_,
          count_,
          [&](const auto& topic) { return deployment.catalog.partitions(topic).value_or(0); },
          [&](const TopicPartition& place, std::int64_t offset, broker::OnDamage on_damage) {
            return deployment.clients->logs().read(place, offset, [] {}, on_damage);
          },
          deployment.facts},
      globals_{environment_, std::nullopt, Duration{0}} {
  renumber_folders(*directory_, deployment.blueprint, deployment.config.log);
  for (bool is_prepared = false;
       !is_prepared || !globals_.has_reached_ends() || !globals_.flush();) {
    if (!std::exchange(is_prepared, true) || globals_.has_lost_place()) {
      globals_.measure(
          retrying([&] { return deployment.surveyor.measure_logs(globals_.places()); }), {});
      globals_.read(true);
    }
    if (!globals_.pump()) await_readers();
    if (globals_.flush_due() <= steady_now()) globals_.flush();
  }
  globals_.stop_reading();
}

OldTask::OldTask(Deployment& deployment, LocalCopies& copies, TaskId id, const Commit& commit)
    : copies_{copies},
      log_{deployment.config.log},
      replica_{copies.environment(), id, copies.purge_list(), unqueried_},
      runner_{environment_of(deployment), restore(deployment, id, commit),
              CommitSchedule{{std::max(JobWriter::interval(deployment.config),
                                       deployment.config.commit_interval)},
                             steady_now()}} {
  for (InputQueue& input : task().inputs()) input.watermark().ignore_own_time();
  // No other task is running, whose pace it could keep.
  runner_.on_news({});
}

OldTask::~OldTask() {
  try {
    task().close();
  } catch (const std::exception& error) {
    log_.warning("{}", error.what());
  }
}

TaskStart OldTask::restore(Deployment& deployment, TaskId id, const Commit& commit) {
  Restored restored = catch_up(deployment, id);
  if (restored.rewrites.empty() || !commit) return std::move(restored.start);
  for (TaskRewrite rewrite{copies_.environment(), restored.start, restored.rewrites};
       !rewrite.is_done(); await_readers()) {
    auto request = rewrite.next();
    if (!request) continue;
    commit(*request);
    rewrite.on_committed(request->checkpoint);
    if (rewrite.is_done()) replica_.on_committed(only_generation, *request);
  }
  return restore(deployment, id, commit);
}

Restored OldTask::catch_up(Deployment& deployment, TaskId id) {
  replica_.promote(only_generation);
  for (;;) {
    TaskReplica::Step step = replica_.step();
    if (step.restored) {
      step.restored->start.stores.merge(copies_.global_stores());
      return std::move(*step.restored);
    }
    if (step.question != TaskReplica::Question::none) {
      TaskSurvey survey = deployment.surveyor.survey_alone(step.question, {id, replica_.places()});
      hide_reshard(survey);
      replica_.on_survey(step.question_number, std::move(survey));
    } else if (!step.has_more) {
      await_readers();
    }
  }
}

InputQueue* OldTask::input(const std::string& topic) {
  const auto found = std::ranges::find(task().inputs(), topic, &InputQueue::topic);
  return found == task().inputs().end() ? nullptr : &*found;
}

void OldTask::on_committed(const CommitRequest& request) {
  task().stores().release();
  replica_.on_committed(only_generation, request);
  runner_.on_committed(request.checkpoint);
  if (request.seal.number == 0) return;
  while (!replica_.step().durable_seal) await_readers();
  runner_.on_durable(request.seal.number);
}

}  // namespace weir::detail::maintenance
