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
  const LogScope scope{task_};
  if (std::holds_alternative<Close>(message)) {
    // What a reader keeps from being written is in the changelog.
    replica_->flush();
    return on_exception({});
  }
  if (std::holds_alternative<Start>(message)) {
    replica_.emplace(replica_environment(services_, [address = self()] { address.send(Wake{}); }),
                     task_, services_.purge_list, services_.locator.copy_of(task_));
  } else if (std::holds_alternative<Continue>(message)) {
    is_continuing_ = false;
  } else if (std::holds_alternative<Follow>(message)) {
    replica_->follow();
  } else if (const auto* promote = std::get_if<Promote>(&message)) {
    replica_->promote(promote->generation);
  } else if (const auto* commit = std::get_if<Committed>(&message)) {
    if (replica_->on_committed(commit->generation, commit->request)) task_actor_ = commit->task;
    services_.locator.copy_of(task_).on_commit_taken(commit->generation);
  } else if (const auto* done = std::get_if<CallDone>(&message)) {
    done->continuation();
  }
  carry_out(replica_->step());
}

void ChangelogActor::on_exception(const std::exception_ptr& error) {
  replica_.reset();
  coordinator_.send(CopyClosed{task_, error});
  end();
}

void ChangelogActor::carry_out(TaskReplica::Step step) {
  if (step.question != TaskReplica::Question::none) ask(step.question, step.question_number);
  if (step.durable_seal) task_actor_.send(Durable{*step.durable_seal});
  gauge_->position = replica_->position();
  const auto [fits, partitions] = replica_->key_fits();
  gauge_->fit_partitions = partitions;
  const bool has_other_fits = gauge_->key_fits.exchange(fits) != fits;
  if ((!gauge_->is_warm.exchange(step.is_warm) && step.is_warm) || has_other_fits)
    coordinator_.send(Wake{});
  if (step.restored) coordinator_.send(std::move(*step.restored));
  if (step.has_more && !std::exchange(is_continuing_, true)) self().send(Continue{});
  alarm_at(step.alarm);
}

void ChangelogActor::ask(TaskReplica::Question question, std::uint64_t number) {
  const auto take = [this, question, number](const TaskSurvey& survey) {
    if (question != TaskReplica::Question::last_commit) return replica_->on_survey(number, survey);
    replica_->on_last_commit(number,
                             survey.trouble ? std::nullopt : std::optional{survey.committed});
  };
  const TaskSurveyor::Request request{task_, replica_->places()};
  const auto ask_alone = [this, question, request, take] {
    actors_.calls_for(self(), services_.config.log)
        .run([&surveyor = *services_.surveyor, question,
              request] { return surveyor.survey_alone(question, request); },
             [this, take](const std::optional<TaskSurvey>& survey) {
               is_troubled_ = survey.value().trouble.has_value();
               take(survey.value());
             });
  };
  if (is_troubled_) return ask_alone();
  services_.surveys.add(
      question, request,
      [address = self(), take, ask_alone](std::optional<TaskSurvey> survey) {
        address.send(CallDone{[take, ask_alone, survey = std::move(survey)] {
          survey ? take(*survey) : ask_alone();
        }});
      },
      *services_.surveyor, actors_);
}

}  // namespace weir::detail
