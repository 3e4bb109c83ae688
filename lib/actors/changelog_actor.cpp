#include "actors/changelog_actor.hpp"

#include <algorithm>

#include "base/random_id.hpp"

namespace weir::detail {

using namespace std::chrono_literals;

ChangelogActor::ChangelogActor(Runtime& runtime, ActorSystem& actors, TaskId task,
                               std::shared_ptr<CopyGauge> gauge,
                               detail::Address<CoordinatorMessage> coordinator)
    : runtime_{runtime},
      actors_{actors},
      task_{task},
      gauge_{std::move(gauge)},
      coordinator_{std::move(coordinator)} {}

void ChangelogActor::handle(ChangelogMessage& message) {
  if (std::holds_alternative<Close>(message)) return close();
  if (std::holds_alternative<Start>(message)) {
    replica_.emplace(runtime_, runtime_.blueprint.subtopology(task_.subtopology).stores,
                     task_.partition, runtime_.directory->of(task_), 1s,
                     [address = self()] { address.send(Wake{}); });
  } else if (std::holds_alternative<Wake>(message)) {
    is_continuing_ = false;
  } else if (std::holds_alternative<Follow>(message)) {
    take_role(Role::standby);
  } else if (const auto* promote = std::get_if<Promote>(&message)) {
    take_role(Role::restoring);
    restored_ = {task_, promote->generation, {}, {}, {}};
  } else if (auto* committed = std::get_if<Committed>(&message)) {
    add(*committed);
  } else if (auto* inspect = std::get_if<Inspect>(&message)) {
    inspections_.push_back(std::move(*inspect));
  } else if (const auto* done = std::get_if<ErrandDone>(&message)) {
    done->continuation();
  }
  work();
}

void ChangelogActor::on_exception(const std::exception_ptr& error) {
  if (replica_) cancel_purges();
  replica_.reset();
  runtime_.meter.forget(this);
  coordinator_.send(CopyClosed{task_, error});
  end();
}

void ChangelogActor::take_role(Role role) {
  // A restore's repairs end with it; a standby's readers go on.
  if (std::exchange(role_, role) == Role::restoring) replica_->stop_reading();
  ++question_;
  cancel_purges();
  runtime_.meter.forget(this);
  prepare_at_ = role_since_ = steady_now();
  task_actor_ = {};
  unflushed_seal_.reset();
}

void ChangelogActor::cancel_purges() {
  for (const auto& places : {replica_->places(), runtime_.inputs_of(task_)}) {
    for (const TopicPartition& place : places) runtime_.purge_list.forget(place);
  }
}

void ChangelogActor::add(Committed& committed) {
  // A commit that ended after its task did is read from the changelog instead.
  if (role_ != Role::active || committed.generation != restored_.generation) return;
  replica_->add_committed(committed, restored_.history.lineage);
  if (committed.seal.number == 0) return;
  const Blueprint& blueprint = runtime_.blueprint;
  const Subtopology& part = blueprint.subtopology(task_.subtopology);
  for (const std::size_t source : part.sources) {
    const auto position = committed.seal.positions.find(blueprint.topic(source));
    if (position == committed.seal.positions.end()) continue;
    stream_time_ = std::max(stream_time_, position->second.metadata.partition_time);
    replica_->state().set_input_offset(position->first, position->second.offset);
    // Under at-most-once an offset is committed before its record is processed, but after it is
    // read.
    if (blueprint.nodes()[source].is_repartition) {
      runtime_.purge_list.add({position->first, task_.partition}, position->second.offset);
    }
  }
  task_actor_ = std::move(committed.task);
  unflushed_seal_ = committed.seal.number;
  is_urgent_ = is_urgent_ || committed.is_urgent;
}

void ChangelogActor::work() {
  if (prepare_at_ && *prepare_at_ <= steady_now()) prepare();
  const bool has_more = replica_->pump();
  if (replica_->has_lost_place() && !prepare_at_) prepare_at_ = steady_now();
  if (role_ == Role::restoring && !prepare_at_ && replica_->has_reached_ends()) hand_over();
  const bool is_following = role_ == Role::standby && !prepare_at_;
  const bool is_held_back = is_following && replica_->is_held_back();
  if (is_held_back) {
    ask_for_limits(200ms);
  } else if (is_following && !runtime_.config.exactly_once() && replica_->lacks_limit()) {
    // The last commit was another guarantee's or an older release's, or did not know the store.
    ask_for_limits(2s);
  }
  const bool is_clean = !replica_->state().is_dirty();
  const Instant due = replica_->flush_due();
  if (is_urgent_ || (is_clean && unflushed_seal_) || due <= steady_now()) flush();

  if (!inspections_.empty()) answer_inspections();
  gauge_->position = replica_->position();
  const bool is_warm = is_following && (is_held_back || replica_->lag().value_or(INT64_MAX) <=
                                                            runtime_.config.acceptable_lag);
  if (!gauge_->is_warm.exchange(is_warm) && is_warm) coordinator_.send(Wake{});

  if (has_more && !std::exchange(is_continuing_, true)) self().send(Wake{});
  alarm_at(std::min(replica_->flush_due(), prepare_at_.value_or(Instant::max())));
  if (replica_->is_repairing()) alarm_at(steady_now() + 5ms);
  // A restore reports a stall, and a standby with no news is still caught up.
  if (role_ != Role::active) alarm_at(steady_now() + (role_ == Role::restoring ? 200ms : 5000ms));
}

void ChangelogActor::prepare() {
  prepare_at_ = Instant::max();
  Errands{runtime_, actors_, self()}.run(
      [task = task_, places = replica_->places(),
       is_restoring = role_ == Role::restoring](Runtime& runtime) {
        Survey survey;
        try {
          // Before the offsets, so that a commit in between is not taken for a lost one.
          const CommittedInputs::ByTopic known = runtime.committed_inputs.all();
          // The offsets next: a commit that they include has then written all of its changelogs.
          survey.committed = fetch_committed(runtime, task);
          survey.changelogs = measure_logs(runtime, places);
          if (is_restoring) survey.inputs = survey_inputs(runtime, task, survey.committed);
          for (InputFacts& input : survey.inputs) {
            const auto topic = known.find(input.place.topic);
            input.was_committed = topic != known.end() && topic->second.contains(task.partition);
          }
        } catch (const kafka::KafkaError& error) {
          if (!error.is_retriable()) throw;
          survey.trouble = error.what();
        }
        return survey;
      },
      [this, question = ++question_](const std::optional<Survey>& survey) {
        if (question == question_) on_survey(survey.value());
      });
}

void ChangelogActor::on_survey(Survey survey) {
  prepare_at_.reset();
  if (!survey.trouble)
    return role_ == Role::standby ? prepare_standby(survey) : prepare_restore(std::move(survey));
  prepare_at_ = steady_now() + 50ms;
  if (steady_now() - role_since_ > 5s && trouble_warning_.allows(system_now())) {
    runtime_.config.log.warning("task {} is waiting: {}", task_.name(), *survey.trouble);
  }
}

void ChangelogActor::prepare_standby(const Survey& survey) {
  const CommittedHistory committed{survey.committed};
  replica_->measure(survey.changelogs, committed);
  // The active task commits a lineage as soon as it runs. It also decides about a lost changelog,
  // of which these files may be the last copy.
  if (committed.lineage() == 0 || replica_->has_lost_changelog()) {
    replica_->stop_reading();
    prepare_at_ = steady_now() + 200ms;
    return;
  }
  replica_->adopt_lineage(committed.lineage());
  replica_->read(false);
}

void ChangelogActor::ask_for_limits(Duration pause) {
  if (!limits_pace_.try_begin()) return alarm_at(limits_pace_.next());
  Errands{runtime_, actors_, self()}.run(
      [task = task_](Runtime& runtime) { return CommittedHistory{fetch_committed(runtime, task)}; },
      [this, pause, question = question_](const std::optional<CommittedHistory>& committed) {
        limits_pace_.rest(pause);
        if (!committed || question != question_) return;
        if (committed->lineage() == replica_->state().metadata().lineage)
          return replica_->raise_limits(*committed);
        prepare_at_ = steady_now();
      });
}

void ChangelogActor::prepare_restore(Survey survey) {
  const CommittedHistory committed{survey.committed};
  const LocalMetadata& files = replica_->state().metadata();
  replica_->measure(survey.changelogs, committed);
  const bool is_own_history = committed.lineage() == 0 || committed.lineage() == files.lineage;
  bool needs_new_lineage = committed.lineage() == 0;
  restored_.positions.clear();
  for (InputFacts& input : survey.inputs) {
    const auto processed = files.input_offsets.find(input.place.topic);
    if (is_own_history && processed != files.input_offsets.end())
      input.processed = processed->second;
    input.has_state =
        std::ranges::any_of(survey.changelogs, [](const auto& log) { return log.second.end > 0; });
    const InputStart start = choose_start(runtime_.config, input);
    restored_.positions[input.place.topic] = start.position;
    stream_time_ = std::max(stream_time_, start.position.metadata.partition_time);
    // A SQL sink would take the records at those offsets for ones that it has written.
    needs_new_lineage = needs_new_lineage || start.repeats_offsets;
  }
  if (survey.committed.empty() && survey.inputs.front().has_state) {
    runtime_.config.log.warning(
        "task {} has state in its changelogs, but no committed offset. If its offsets have expired "
        "or were deleted, the input that the state came from counts again",
        task_.name());
  }
  replica_->fill_from_sources(survey.inputs);
  needs_new_lineage = replica_->settle_lost_changelogs() || needs_new_lineage;
  restored_.is_lineage_new = needs_new_lineage;
  restored_.history.lineage = needs_new_lineage ? random_id() : committed.lineage();
  // Files that are good keep their lineage until the new one is committed.
  replica_->adopt_lineage(committed.lineage() != 0 ? committed.lineage()
                                                   : restored_.history.lineage);
  warn_of_unlogged_gap();
  replica_->read(true);
}

void ChangelogActor::warn_of_unlogged_gap() {
  const auto& known = replica_->state().metadata().input_offsets;
  const Blueprint& blueprint = runtime_.blueprint;
  for (const auto& [topic, position] : restored_.positions) {
    const std::int64_t seen = known.contains(topic) ? known.at(topic) : 0;
    if (seen >= position.offset || position.metadata.partition_time == no_time) continue;
    for (const std::size_t store : blueprint.subtopology(task_.subtopology).stores) {
      if (blueprint.stores()[store].options.logged) continue;
      runtime_.config.log.warning(
          "store {} has no changelog, and lacks the effects of {}[{}] from offset {} to {}",
          blueprint.stores()[store].name, topic, task_.partition, seen, position.offset);
    }
  }
}

void ChangelogActor::hand_over() {
  if (!flush()) return;
  replica_->stop_reading();
  role_ = Role::active;
  restored_.history.ends = replica_->ends();
  Restored restored = restored_;
  restored.stores = replica_->state().bases();
  coordinator_.send(std::move(restored));
}

void ChangelogActor::answer_inspections() {
  const auto lag = role_ == Role::standby && !prepare_at_ ? replica_->lag() : std::nullopt;
  if (role_ != Role::active && !lag) return inspections_.clear();
  if (replica_->state().is_dirty()) {
    if (const Instant soonest = replica_->soonest_flush(); steady_now() < soonest) {
      return alarm_at(soonest);
    }
    if (!flush()) return inspections_.clear();
  }
  const CopyView view{replica_->state().bases(), stream_time_, lag};
  for (const Inspect& inspection : std::exchange(inspections_, {})) inspection.read(view);
}

void ChangelogActor::report() {
  const Meter::Labels labels{{"task", task_.name()}};
  std::error_code none;
  const auto size = std::filesystem::file_size(runtime_.directory->of(task_) / "data.mdb", none);
  if (!none) runtime_.meter.set(metric::files, labels, static_cast<double>(size), this);
  if (const auto lag = role_ == Role::standby ? replica_->lag() : std::nullopt) {
    runtime_.meter.set(metric::standby_lag, labels, static_cast<double>(*lag), this);
  }
}

bool ChangelogActor::flush() {
  if (!replica_->flush()) return false;
  report();
  is_urgent_ = false;
  if (const auto seal = std::exchange(unflushed_seal_, std::nullopt))
    task_actor_.send(Durable{*seal});
  if (role_ != Role::active) return true;
  for (const std::size_t store : runtime_.blueprint.subtopology(task_.subtopology).stores) {
    if (const std::int64_t offset = replica_->state().expired_offset(store); offset > 0) {
      runtime_.purge_list.add({runtime_.blueprint.changelog(store), task_.partition}, offset);
    }
  }
  return true;
}

void ChangelogActor::close() {
  // What a reader keeps from being written is in the changelog.
  flush();
  on_exception({});
}

}  // namespace weir::detail
