#include "actors/changelog_actor.hpp"

namespace weir::detail {

ReplicaEnvironment replica_environment(Services& services, const std::function<void()>& wake) {
  return {services.config,
          services.blueprint,
          *services.directory,
          services.tally,
          services.meter,
          services.local_copies,
          [&](const std::string& topic) { return services.catalog.partitions(topic).value_or(0); },
          [&, wake](const TopicPartition& place, std::int64_t offset, broker::OnDamage on_damage) {
            return services.clients->logs().read(place, offset, wake, on_damage);
          },
          services.facts};
}

void ChangelogActor::handle(ChangelogMessage& message) {
  if (std::holds_alternative<Close>(message)) {
    // What a reader keeps from being written is in the changelog.
    replica_->flush();
    return on_exception({});
  }
  if (std::holds_alternative<Start>(message)) {
    replica_.emplace(replica_environment(services_, [address = self()] { address.send(Wake{}); }),
                     task_, services_.purge_list);
  } else if (std::holds_alternative<Continue>(message)) {
    is_continuing_ = false;
  } else if (std::holds_alternative<Follow>(message)) {
    replica_->follow();
  } else if (const auto* promote = std::get_if<Promote>(&message)) {
    replica_->promote(promote->generation);
  } else if (const auto* commit = std::get_if<Committed>(&message)) {
    if (replica_->on_committed(commit->generation, commit->request)) task_actor_ = commit->task;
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
  TaskSurveyor& surveyor = *services_.surveyor;
  if (question == TaskReplica::Question::last_commit) {
    return calls.run(
        [&surveyor, task = task_] { return surveyor.fetch_committed(task); },
        [this, number](const auto& found) { replica_->on_last_commit(number, found); });
  }
  calls.run(
      [&surveyor, task = task_, places = replica_->places(), question] {
        return surveyor.survey(task, places, question == TaskReplica::Question::restore_survey);
      },
      [this, number](const auto& survey) { replica_->on_survey(number, survey.value()); });
}

}  // namespace weir::detail
