#include "replica/task_replica.hpp"

#include <algorithm>

#include "commit/commit_metadata.hpp"
#include "replica/store_history.hpp"
#include "topology/reach.hpp"

namespace weir::detail {

using namespace std::chrono_literals;

TaskReplica::TaskReplica(ReplicaEnvironment environment, TaskId task, PurgeList& purge_list,
                         SharedCopy& shared)
    : environment_{std::move(environment)},
      task_{task},
      part_{environment_.blueprint.subtopology(task.subtopology)},
      purge_list_{purge_list},
      shared_{shared},
      replica_{environment_, task, 1s} {}

void TaskReplica::promote(Generation generation) {
  take_role(Role::restoring);
  restored_ = {{task_}, generation};
}

void TaskReplica::take_role(Role role) {
  // A standby's readers go on.
  if (std::exchange(role_, role) == Role::restoring) replica_.stop_reading();
  ++question_;
  withdraw();
  survey_at_ = role_since_ = now();
  unflushed_seal_.reset();
  std::int32_t partitions = 1;
  for (const std::size_t source : part_.sources)
    partitions =
        std::max(partitions, environment_.partition_count(environment_.blueprint.topic(source)));
  replica_.state().track_keys(task_.partition, partitions);
}

std::pair<std::uint64_t, std::int32_t> TaskReplica::key_fits() {
  std::pair<std::uint64_t, std::int32_t> all;
  for (std::size_t place = 0; place < std::min(part_.stores.size(), KeyFits::most_stores);
       ++place) {
    const auto& fit = replica_.state().metadata(part_.stores[place]).key_fit;
    if (fit)
      all = {all.first | std::uint64_t{fit->summary()} << (place * KeyFit::summary_bits),
             fit->partitions};
  }
  return all;
}

/// Takes back the purges and the metrics of a role that has ended.
void TaskReplica::withdraw() {
  replica_.state().withdraw();
  for (const TopicPartition& place : replica_.places()) purge_list_.forget(place);
  for (const std::size_t source : part_.sources)
    purge_list_.forget({environment_.blueprint.topic(source), task_.partition});
  environment_.meter.forget(this);
}

bool TaskReplica::on_committed(Generation generation, const CommitRequest& commit) {
  const auto& [task, seal, checkpoint, is_urgent, deleted_inputs] = commit;
  // A commit that ended after its task did is read from the changelog instead.
  if (role_ != Role::active || generation != restored_.generation) return false;
  replica_.add_committed(seal, checkpoint);
  // Under at-most-once a claim is ahead of the stores.
  if (seal.number > 0 || !checkpoint.times.has_claimed) note_commit(checkpoint);
  if (seal.number == 0) return true;
  stream_time_ = std::max(stream_time_, checkpoint.times.stream_time);
  for (const auto& [topic, position] : checkpoint.inputs)
    replica_.state().set_input_offset(topic, position.offset);
  for (const std::size_t source : part_.sources) {
    const auto position = checkpoint.inputs.find(environment_.blueprint.topic(source));
    if (position == checkpoint.inputs.end()) continue;
    // Under at-most-once an offset is committed before its record is processed, but after it is
    // read.
    if (environment_.blueprint.nodes()[source].is_repartition) {
      purge_list_.add({position->first, task_.partition}, position->second.offset);
    }
  }
  unflushed_seal_ = seal.number;
  is_urgent_ = is_urgent_ || is_urgent;
  return true;
}

void TaskReplica::note_commit(const Checkpoint& checkpoint) {
  if (part_.stores.empty()) return;
  LocalMetadata::Commit commit;
  for (auto& [place, each] : encode(checkpoint, task_.partition))
    commit[place.topic] = {each.offset, std::move(each.metadata)};
  replica_.state().set_last_commit(std::move(commit));
  replica_.state().set_manifest_id(environment_.facts.manifest_id.value_or(TopicId::unknown));
}

TaskReplica::Step TaskReplica::step() {
  const Config& config = environment_.config;
  if (survey_at_ && *survey_at_ <= now()) {
    survey_at_ = Instant::max();
    step_.question = role_ == Role::restoring ? Question::restore_survey : Question::standby_survey;
    ++question_;
  }
  step_.has_more = replica_.pump();
  const bool is_measure_due = role_ == Role::standby && now() >= replica_.next_measure();
  if ((replica_.has_lost_place() || is_measure_due) && !survey_at_) survey_at_ = now();
  if (role_ == Role::restoring && !survey_at_ && replica_.has_reached_ends()) hand_over();
  const bool is_following = role_ == Role::standby && !survey_at_;
  if (is_following && replica_.awaits_expiry()) ask_for_last_commit();
  const bool is_clean = !replica_.state().is_dirty();
  const Instant due = replica_.flush_due();
  if (is_urgent_ || (is_clean && unflushed_seal_) || due <= now()) flush();
  offer_to_queries();

  step_.question_number = question_;
  step_.is_warm = is_following && replica_.lag().value_or(INT64_MAX) <= config.acceptable_lag;
  alarm_at(std::min(replica_.flush_due(), survey_at_.value_or(Instant::max())));
  // A restore reports a stall, and a standby with no news is still caught up.
  if (role_ != Role::active) alarm_at(now() + (role_ == Role::restoring ? 200ms : 2000ms));
  return std::exchange(step_, {});
}

void TaskReplica::on_survey(std::uint64_t question, TaskSurvey survey) {
  if (question != question_) return;
  survey_at_.reset();
  if (!survey.trouble)
    return role_ == Role::standby ? prepare_standby(survey) : prepare_restore(std::move(survey));
  survey_at_ = now() + 50ms;
  if (now() - role_since_ > 5s && trouble_warning_.allows(environment_.clocks.wall())) {
    environment_.config.log.warning("task {} is waiting: {}", task_.name(), *survey.trouble);
  }
}

void TaskReplica::prepare_standby(const TaskSurvey& survey) {
  const Checkpoint& committed = survey.committed;
  follow_merge(committed);
  replica_.measure(survey.changelogs, committed);
  // The active task commits a lineage as soon as it runs. It also decides about a lost changelog,
  // of which these files may be the last copy.
  if (committed.lineage == Lineage::none || replica_.has_unsound_changelog() ||
      (has_disowned_files(survey) && environment_.config.lost_state != LostStateAction::skip)) {
    replica_.stop_reading();
    survey_at_ = now() + 200ms;
    return;
  }
  replica_.adopt_lineage(committed.lineage);
  replica_.state().set_manifest_id(environment_.facts.manifest_id.value_or(TopicId::unknown));
  replica_.read(false);
}

void TaskReplica::ask_for_last_commit() {
  if (!last_commit_pace_.try_begin(now())) return alarm_at(last_commit_pace_.next());
  step_.question = Question::last_commit;
}

void TaskReplica::on_last_commit(std::uint64_t question,
                                 const std::optional<Checkpoint>& committed) {
  // At the same instants in all standbys, so that they share a request.
  last_commit_pace_.rest_until(now() + 2s - (now().time_since_epoch() % 2s));
  if (!committed || question != question_) return;
  if (committed->lineage == replica_.state().metadata().lineage)
    return replica_.on_later_commit(*committed);
  survey_at_ = now();
}

void TaskReplica::prepare_restore(TaskSurvey survey) {
  const Checkpoint& committed = survey.committed;
  if (is_resharding(committed)) throw Error{std::string{unfinished_reshard}};
  follow_merge(committed);
  const bool rewrites_files = settle_disowned_files(survey);
  check_other_builds(committed, survey.changelogs);
  Checkpoint& next = restored_.start.checkpoint = {.saved = committed.saved,
                                                   .times = committed.times,
                                                   .value_versions = committed.value_versions,
                                                   .fed_stores = committed.fed_stores,
                                                   .missed_stores = committed.missed_stores,
                                                   .feeds = committed.feeds};
  for (const auto& [name, end] : committed.changelogs) next.fed_stores.insert(name);
  const LocalMetadata& files = replica_.state().metadata();
  replica_.measure(survey.changelogs, committed);
  if (rewrites_files) replica_.rewrite_changelogs();
  const bool is_own_history =
      committed.lineage == Lineage::none || committed.lineage == files.lineage;
  bool needs_new_lineage = committed.lineage == Lineage::none || rewrites_files;
  for (InputFacts& input : survey.inputs) {
    const auto processed = files.input_offsets.find(input.place.topic);
    if (is_own_history && processed != files.input_offsets.end())
      input.processed = processed->second;
    input.has_state =
        std::ranges::any_of(survey.changelogs, [](const auto& log) { return log.second.end > 0; });
    const InputStart start = choose_start(environment_.config, input);
    next.inputs[input.place.topic] = start.position;
    // A SQL sink would take the records at those offsets for ones that it has written.
    needs_new_lineage = needs_new_lineage || start.repeats_offsets;
  }
  stream_time_ = std::max(stream_time_, committed.times.stream_time);
  replica_.fill_from_sources(survey.inputs);
  needs_new_lineage = replica_.settle_lost_changelogs() || needs_new_lineage;
  // A processor may file things elsewhere under the lineage, which a crash would replace. And only
  // a commit shows that no later owner has written to the changelogs since these offsets were read,
  // which would put wrong state into output that nothing fences.
  restored_.start.awaits_first_commit = needs_new_lineage || environment_.config.has_early_output();
  next.lineage = needs_new_lineage ? Lineage{environment_.random_id()} : committed.lineage;
  // Files that are good keep their lineage until the new one is committed.
  replica_.adopt_lineage(committed.lineage != Lineage::none ? committed.lineage : next.lineage);
  warn_of_unlogged_gap();
  replica_.read(true);
}

void TaskReplica::follow_merge(const Checkpoint& committed) {
  if (committed.ancestors.contains(replica_.state().metadata().lineage))
    replica_.state().set_lineage(committed.lineage);
}

bool TaskReplica::has_disowned_files(const TaskSurvey& survey) {
  const LocalMetadata& files = replica_.state().metadata();
  const auto is_empty = [](const auto& log) { return log.second.end == 0; };
  return !part_.stores.empty() && files.lineage != survey.committed.lineage &&
         environment_.facts.disowns(files, std::ranges::all_of(survey.changelogs, is_empty));
}

/// True if the changelogs are to be written from them. Their own last commit then takes the place
/// of the group's in the survey.
bool TaskReplica::settle_disowned_files(TaskSurvey& survey) {
  const Config& config = environment_.config;
  if (!has_disowned_files(survey) || config.lost_state == LostStateAction::skip) return false;
  if (config.lost_state == LostStateAction::fail || survey.committed.lineage != Lineage::none)
    throw Error{disowned_files(task_, survey.committed)};
  config.log.warning("writing the changelogs of task {} again from its local files", task_.name());
  const LocalMetadata& files = replica_.state().metadata();
  Checkpoint own = last_commit_of(files, task_);
  own.lineage = files.lineage;
  for (InputFacts& input : survey.inputs) {
    input.read_as.reset();
    // An operator's offset wins.
    if (input.committed) continue;
    const auto known = own.inputs.find(input.place.topic);
    if (known == own.inputs.end()) {
      if (input.log.end > 0 && !config.skip_lost_input) throw Error{unknown_offset(input.place)};
      continue;
    }
    InputPosition& position = input.committed.emplace(known->second);
    // Another topic that is so short cannot be a copy of the one that was read.
    if (differ(position.topic_id, input.log.topic_id) &&
        input.log.end < std::max<std::int64_t>(position.offset, 1)) {
      position.move_to(input.log.start);
      position.topic_id = input.log.topic_id;
    }
  }
  survey.committed = std::move(own);
  return true;
}

void TaskReplica::check_other_builds(const Checkpoint& committed,
                                     const LogExtents& changelogs) const {
  const Blueprint& blueprint = environment_.blueprint;
  for (const std::size_t store : part_.stores) {
    if (const auto why = why_unreadable(blueprint, store, committed)) throw Error{*why};
  }
  if (committed.missed_stores.empty()) return;
  for (const std::size_t store : stores_fed_by(blueprint, part_)) {
    const TopicPartition place{blueprint.changelog(store), task_.partition};
    const bool holds_data = changelogs.contains(place)
                                ? changelogs.at(place).end > 0
                                : environment_.facts.filled.contains(place.topic);
    if (!holds_data || !committed.has_missed(place.topic)) continue;
    const std::string loss =
        fmt::format("in task {}, {}", task_.name(), missed_input(blueprint.stores()[store]));
    if (environment_.config.lost_state != LostStateAction::skip)
      throw Error{loss + ". To go on as it is, set lost.state.action=skip"};
    environment_.config.log.warning("{}", loss);
  }
}

void TaskReplica::warn_of_unlogged_gap() {
  const auto& known = replica_.state().metadata().input_offsets;
  const Blueprint& blueprint = environment_.blueprint;
  for (const auto& [topic, position] : restored_.start.checkpoint.inputs) {
    const std::int64_t seen = known.contains(topic) ? known.at(topic) : 0;
    if (seen >= position.offset || position.partition_time == no_time) continue;
    for (const std::size_t store : part_.stores) {
      if (blueprint.stores()[store].options.logged) continue;
      environment_.config.log.warning(
          "store {} has no changelog, and lacks the effects of {}[{}] from offset {} to {}",
          blueprint.stores()[store].name, topic, task_.partition, seen, position.offset);
    }
  }
}

void TaskReplica::hand_over() {
  replica_.check_is_at_commit();
  if (!flush()) return;
  replica_.stop_reading();
  role_ = Role::active;
  restored_.start.checkpoint.changelogs = replica_.ends();
  restored_.rewrites = replica_.rewrites();
  step_.restored = restored_;
  step_.restored->start.stores = replica_.state().bases();
}

void TaskReplica::offer_to_queries() {
  LocalState& state = replica_.state();
  if (role_ == Role::active) return state.offer(shared_, {restored_.generation, stream_time_});
  const auto lag = role_ == Role::standby && !survey_at_ ? replica_.lag() : std::nullopt;
  lag ? state.offer(shared_, {0, stream_time_, lag}) : state.withdraw();
}

bool TaskReplica::flush() {
  if (!replica_.flush()) return false;
  const Meter::Labels labels{{"task", task_.name()}};
  if (const auto size = environment_.directory.bytes(task_))
    environment_.meter.set(metric::files, labels, static_cast<double>(*size), this);
  if (const auto lag = role_ == Role::standby ? replica_.lag() : std::nullopt)
    environment_.meter.set(metric::standby_lag, labels, static_cast<double>(*lag), this);
  is_urgent_ = false;
  if (unflushed_seal_) step_.durable_seal = std::exchange(unflushed_seal_, std::nullopt);
  if (role_ != Role::active) return true;
  for (const std::size_t store : part_.stores) {
    if (const std::int64_t offset = replica_.state().expired_offset(store); offset > 0)
      purge_list_.add({environment_.blueprint.changelog(store), task_.partition}, offset);
  }
  return true;
}

}  // namespace weir::detail
