#include "actors/writer_actor.hpp"

#include "base/text.hpp"
#include "topics/topic_setup.hpp"

namespace weir::detail {

constexpr const char* out_of_touch = "this process has been out of touch for a session timeout";

void WriterActor::handle(WriterMessage& message) {
  if (std::holds_alternative<Close>(message) || control_->is_abandoned) return on_exception({});
  if (std::holds_alternative<Start>(message)) {
    open();
  } else if (const auto* produce = std::get_if<Produce>(&message)) {
    begin_work();
    if (const OutputBatch sealed = committer_.take_output(produce->task); !sealed.empty())
      channel_->write(sealed);
    channel_->write(produce->batch);
    produce->sender.send(OutputTaken{produce->batch.bytes()});
  } else if (auto* commit = std::get_if<Commit>(&message)) {
    listeners_[commit->request.task->id] = std::move(commit->listeners);
    committer_.add(std::move(commit->request), steady_now());
  }
  if (channel_->round_ends_at() <= steady_now()) {
    begin_work();
    channel_->await_acknowledgements();
  }
  while (committer_.due(control_->running_tasks) <= steady_now()) commit();
  alarm_at(std::min(channel_->round_ends_at(), committer_.due(control_->running_tasks)));
}

void WriterActor::on_exception(const std::exception_ptr& error) {
  channel_.reset();
  coordinator_.send(WriterClosed{error, error && broker::is_permanent(error)});
  end();
}

void WriterActor::open() {
  const auto id =
      config_.exactly_once() ? std::optional{kafka_.transactional_id(incarnation_)} : std::nullopt;
  channel_.emplace(kafka_, services_.tally, id, [this] { check_may_go_on(); });
  kafka_.connect(channel_->producer(), id.has_value(), config_.task_timeout,
                 control_->is_abandoned);
  coordinator_.send(WriterReady{});
}

void WriterActor::begin_work() {
  if (!committer_.is_committing()) deadline_ = steady_now() + config_.task_timeout;
  check_may_go_on();
}

void WriterActor::check_may_go_on() const {
  if (control_->is_abandoned) throw broker::KafkaError{"the commit was abandoned", false};
  const Instant now = steady_now();
  if (now > deadline_) {
    throw broker::KafkaError{fmt::format("Kafka took no writes for {} (task.timeout.ms)",
                                         format_duration(config_.task_timeout)),
                             false};
  }
  if (!config_.exactly_once() && now > kafka_.lease_end.load()) {
    throw broker::KafkaError{out_of_touch, false};
  }
}

/// Does one step.
void WriterActor::commit() {
  if (!committer_.is_committing()) {
    begin_work();
    committer_.begin(steady_now());
  }
  if (committer_.step() == CommitStep::confirm) return confirm();
  try {
    check_may_go_on();
    perform(committer_.step());
    committer_.on_done();
    has_step_failed_ = false;
  } catch (const broker::KafkaError& error) {
    config_.log.debug("commit: {}", error.what());
    has_step_failed_ = true;
    const Instant now = steady_now();
    if (control_->is_abandoned || !committer_.on_failed(error, now < deadline_, now)) throw;
  }
}

void WriterActor::perform(CommitStep step) {
  broker::Producer& producer = channel_->producer();
  switch (step) {
    case CommitStep::check_inputs: return check_inputs();
    case CommitStep::begin_transaction: return producer.begin_transaction();
    case CommitStep::write_output:
      // Each is freed as soon as the producer has its copy.
      for (OutputBatch& batch : committer_.take_output()) channel_->write(std::exchange(batch, {}));
      return;
    case CommitStep::write_changelogs:
      for (const auto& write : committer_.changelog_writes())
        channel_->write_changelog(write.place, *write.changes, *write.end);
      return;
    case CommitStep::await_acknowledgements: return channel_->await_acknowledgements();
    case CommitStep::check_changelog_ends:
      return committer_.check_changelog_ends([&](const TopicPartition& place) {
        return kafka_.clients->admin()
            .list_offsets({place}, broker::Edge::end, call_timeout)
            .at(place);
      });
    case CommitStep::send_offsets:
      if (const auto offsets = offsets_to_commit(); !offsets.empty())
        producer.send_offsets(offsets, config_.application_id, 5 * call_timeout);
      return;
    case CommitStep::commit_transaction:
      // A leader that has lost the coordination log cannot know whom to fence. While the lease
      // lasts no new owner has started, and a later one waits for the offsets that are now pending.
      if (steady_now() > kafka_.lease_end.load()) throw broker::KafkaError{out_of_touch, true};
      return producer.commit_transaction(call_timeout);
    case CommitStep::commit_offsets:
      if (const auto offsets = offsets_to_commit(); !offsets.empty()) commit_offsets(offsets);
      return;
    case CommitStep::confirm: return;
  }
}

void WriterActor::commit_offsets(const broker::CommittedOffsets& offsets) try {
  kafka_.clients->group().commit(offsets, call_timeout);
} catch (const broker::KafkaError& error) {
  if (!error.is_retriable()) throw broker::PermanentError{error.what()};
  throw;
}

void WriterActor::check_inputs() {
  const std::vector<TopicPartition> inputs = committer_.committed_inputs();
  if (inputs.empty()) return;
  const broker::CommittedOffsets kept = kept_offsets(inputs);
  inputs_checked_at_ = steady_now();
  // First, since this can throw, and no task's work may be dropped without its being told.
  for (const TopicPartition& input : inputs) {
    if (kept.contains(input) || forget_if_deleted_match(input.topic)) continue;
    if (!services_.blueprint.pattern_for(input.topic))
      require_topic(kafka_, kafka_.clients->admin(), input.topic);
  }
  for (const auto& [task, topic] : committer_.drop_replaced_inputs(kept))
    listeners_.at(task).task.send(InputReplaced{topic});
}

broker::CommittedOffsets WriterActor::kept_offsets(const std::vector<TopicPartition>& inputs) {
  auto& group = kafka_.clients->group();
  try {
    return group.committed(inputs, call_timeout);
  } catch (const broker::KafkaError& error) {
    if (!error.is_retriable() || !config_.exactly_once()) throw;
    // A broker can lose a transaction's marker (KAFKA-20734). Only this producer's next one then
    // settles the offsets, so waiting for them would be for ever.
    broker::CommittedOffsets earlier = group.committed_so_far(inputs, call_timeout);
    if (earlier.size() < inputs.size()) throw;
    return earlier;
  }
}

/// For an input whose offsets have gone. If it matches a pattern and has no successor yet, its
/// readers end in good order, and start again without it.
bool WriterActor::forget_if_deleted_match(const std::string& topic) {
  if (!services_.blueprint.pattern_for(topic)) return false;
  kafka_.matches.on_deleted(topic);
  if (kafka_.clients->admin().partition_count(topic)) return false;
  for (const TaskId task : committer_.forget_input(topic)) listeners_.at(task).task.send(Close{});
  return true;
}

broker::CommittedOffsets WriterActor::offsets_to_commit() {
  // Less time than it takes to delete a topic and to create it again.
  constexpr Duration check_life{20};
  if (has_step_failed_ || steady_now() - inputs_checked_at_ > check_life) check_inputs_again();
  return committer_.offsets();
}

/// The broker refuses the offsets of a topic that has been deleted since the inputs were checked,
/// and would give them to a new topic of its name.
void WriterActor::check_inputs_again() {
  const std::vector<TopicPartition> inputs = committer_.committed_inputs();
  const auto kept = kafka_.clients->group().committed_so_far(inputs, call_timeout);
  for (const TopicPartition& input : inputs) {
    if (kept.contains(input) || forget_if_deleted_match(input.topic)) continue;
    throw broker::KafkaError{fmt::format("the input {} has been deleted", input.topic), false};
  }
  if (!has_step_failed_) return;
  // One that has never had an offset may also be too new for a broker to know.
  for (const std::string& topic : committer_.input_topics()) {
    if (!services_.blueprint.pattern_for(topic) || kafka_.clients->admin().partition_count(topic))
      continue;
    kafka_.matches.doubt();
    throw broker::KafkaError{fmt::format("the input {} has been deleted", topic), false};
  }
}

void WriterActor::confirm() {
  for (auto& [task, seal, is_urgent, lost_inputs] : committer_.confirm()) {
    for (const auto& [topic, position] : seal.positions)
      kafka_.committed_inputs.lock().value[topic].insert(task->id.partition);
    const CommitListeners to = listeners_.extract(task->id).mapped();
    // The changelog actor first, so that it has this before anything that the task's end sets off.
    to.changelog.send(Committed{to.generation, to.task, std::move(seal), task->history, is_urgent});
    to.task.send(CommitDone{});
  }
  services_.meter.add(metric::commits, {}, 1);
  services_.meter.add(metric::commit_time, {},
                      std::chrono::duration<double>{steady_now() - committer_.began()}.count());
}

}  // namespace weir::detail
