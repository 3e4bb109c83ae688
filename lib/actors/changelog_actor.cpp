#include "actors/changelog_actor.hpp"

#include "topics/replica_environment.hpp"
#include "topics/task_survey.hpp"

namespace weir::detail {

ReplicaEnvironment replica_environment(Services& services, const Address<ChangelogMessage>& actor) {
  return replica_environment(services.kafka, *services.directory, services.tally, services.meter,
                             services.local_copies, [actor] { actor.send(Wake{}); });
}

void ChangelogActor::handle(ChangelogMessage& message) {
  if (std::holds_alternative<Close>(message)) {
    // What a reader keeps from being written is in the changelog.
    replica_->flush();
    return on_exception({});
  }
  if (std::holds_alternative<Start>(message)) {
    replica_.emplace(replica_environment(services_, self()), task_, services_.purge_list);
  } else if (std::holds_alternative<Continue>(message)) {
    is_continuing_ = false;
  } else if (std::holds_alternative<Follow>(message)) {
    replica_->follow();
  } else if (const auto* promote = std::get_if<Promote>(&message)) {
    replica_->promote(promote->generation);
  } else if (const auto* commit = std::get_if<Committed>(&message)) {
    if (replica_->on_committed(commit->generation, commit->seal, commit->history,
                               commit->is_urgent))
      task_actor_ = commit->task;
  } else if (auto* query = std::get_if<Inspect>(&message)) {
    queries_.push_back(std::move(*query));
  } else if (const auto* done = std::get_if<CallDone>(&message)) {
    done->continuation();
  }
  carry_out(replica_->step(!queries_.empty()));
}

void ChangelogActor::on_exception(const std::exception_ptr& error) {
  replica_.reset();
  coordinator_.send(CopyClosed{task_, error});
  end();
}

void ChangelogActor::carry_out(TaskReplica::Step step) {
  if (step.question != TaskReplica::Question::none) ask(step.question, step.question_number);
  if (step.restored) coordinator_.send(std::move(*step.restored));
  if (step.durable_seal) task_actor_.send(Durable{*step.durable_seal});
  if (step.refuses_queries) queries_.clear();
  if (step.view) {
    for (const Inspect& query : std::exchange(queries_, {})) query.read(*step.view);
  }
  gauge_->position = replica_->position();
  if (!gauge_->is_warm.exchange(step.is_warm) && step.is_warm) coordinator_.send(Wake{});
  if (step.has_more && !std::exchange(is_continuing_, true)) self().send(Continue{});
  alarm_at(step.alarm);
}

void ChangelogActor::ask(TaskReplica::Question question, std::uint64_t number) {
  const broker::AsyncCalls calls = actors_.calls_for(self(), services_.config.log);
  Connection& kafka = services_.kafka;
  if (question == TaskReplica::Question::last_commit) {
    return calls.run(
        [&kafka, task = task_] { return fetch_committed(kafka, task); },
        [this, number](const auto& found) { replica_->on_last_commit(number, found); });
  }
  calls.run(
      [&kafka, task = task_, places = replica_->places(), question] {
        return survey_task(kafka, task, places, question == TaskReplica::Question::restore_survey);
      },
      [this, number](const auto& survey) { replica_->on_survey(number, survey.value()); });
}

}  // namespace weir::detail
