#include "actors/writer_actor.hpp"

#include <algorithm>

#include "actors/topic_setup.hpp"
#include "base/text.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// Tasks seal at the same instants, so their seals come within about this long of each other.
constexpr auto gather_time = 10ms;

std::size_t bytes_in(const Seal& seal) {
  std::size_t bytes = seal.output.bytes();
  for (const auto& [store, changes] : seal.changes) bytes += changes->bytes();
  return bytes;
}

}  // namespace

WriterActor::WriterActor(Runtime& runtime, std::int64_t incarnation,
                         std::shared_ptr<WriterControl> control,
                         detail::Address<CoordinatorMessage> coordinator)
    : runtime_{runtime},
      incarnation_{incarnation},
      control_{std::move(control)},
      coordinator_{std::move(coordinator)} {}

void WriterActor::handle(WriterMessage& message) {
  if (std::holds_alternative<Close>(message) || control_->is_abandoned) return on_exception({});
  if (std::holds_alternative<Start>(message)) {
    open();
  } else if (const auto* produce = std::get_if<Produce>(&message)) {
    if (!run_) begin_work();
    check_may_go_on();
    // Later output must not overtake what came with the task's seal.
    for (auto* requests : {&committing_, &waiting_}) {
      for (Commit& request : *requests) {
        if (request.link == produce->link) write_output(request);
      }
    }
    channel_->write(produce->batch);
    produce->link->task.send(OutputTaken{produce->batch.bytes()});
  } else if (auto* request = std::get_if<Commit>(&message)) {
    if (waiting_.empty()) commit_at_ = steady_now() + gather_time;
    waiting_.push_back(std::move(*request));
  }
  if (channel_->round_ends_at() <= steady_now()) {
    if (!run_) begin_work();
    channel_->await_acknowledgements();
  }
  alarm_at(channel_->round_ends_at());
  if (run_) commit();
  if (run_ || waiting_.empty()) return;
  if (waiting_.size() < control_->running_tasks && steady_now() < commit_at_) {
    return alarm_at(commit_at_);
  }
  begin_work();
  committing_.swap(waiting_);
  commit_began_ = steady_now();
  for (const Commit& request : committing_)
    commit_bytes_[request.link->id] = bytes_in(request.seal);
  run_.emplace(runtime_.config.guarantee);
  commit();
}

void WriterActor::on_exception(const std::exception_ptr& error) {
  bool is_permanent = false;
  try {
    if (error) std::rethrow_exception(error);
  } catch (const kafka::PermanentError&) {
    is_permanent = true;
  } catch (const kafka::KafkaError&) {
    is_permanent = false;
  } catch (...) {
    is_permanent = true;
  }
  channel_.reset();
  coordinator_.send(WriterClosed{incarnation_, error, is_permanent});
  end();
}

void WriterActor::open() {
  const bool is_transactional = runtime_.config.exactly_once();
  channel_.emplace(
      runtime_,
      is_transactional ? std::optional{runtime_.transactional_id(incarnation_)} : std::nullopt,
      [this] { check_may_go_on(); });
  deadline_ = steady_now() + runtime_.config.task_timeout;
  for (bool is_ready = false; !is_ready;) {
    try {
      // Connects at once; otherwise librdkafka asks for its producer id only after a pause.
      kafka::partition_count(channel_->producer().handle(), runtime_.config.coordination_topic(),
                             call_timeout);
      if (is_transactional) channel_->producer().init_transactions(call_timeout);
      is_ready = true;
    } catch (const kafka::KafkaError& error) {
      if (!error.is_retriable() || control_->is_abandoned || steady_now() > deadline_) throw;
    }
  }
  coordinator_.send(WriterReady{incarnation_});
}

void WriterActor::begin_work() {
  deadline_ = steady_now() + runtime_.config.task_timeout;
  check_may_go_on();
}

void WriterActor::check_may_go_on() const {
  if (control_->is_abandoned) throw kafka::KafkaError{"the commit was abandoned", false};
  const Instant now = steady_now();
  if (now > deadline_) {
    throw kafka::KafkaError{fmt::format("Kafka took no writes for {} (task.timeout.ms)",
                                        format_duration(runtime_.config.task_timeout)),
                            false};
  }
  if (!runtime_.config.exactly_once() && now > runtime_.lease_end.load()) {
    throw kafka::KafkaError{"this process has been out of touch for a session timeout", false};
  }
}

void WriterActor::commit() {
  while (run_ && run_->outcome() == CommitRun::Outcome::running) {
    // Between tries, output goes on: a rebalance can refuse offsets for a whole session timeout.
    if (steady_now() < retry_at_) return alarm_at(retry_at_);
    const StepResult result = attempt(run_->step());
    run_->record(result, steady_now() < deadline_);
    if (result == StepResult::retry) retry_at_ = steady_now() + 20ms;
  }
  if (run_ && run_->outcome() == CommitRun::Outcome::unknown) give_up_commit();
  confirm();
}

void WriterActor::give_up_commit() {
  const Config& config = runtime_.config;
  const bool has_timed_out =
      config.exactly_once() && steady_now() - commit_began_ >= config.transaction_timeout;
  for (const auto& [task, bytes] : commit_bytes_) {
    if (control_->is_abandoned || !runtime_.commit_failures.on_failed(task, bytes, has_timed_out))
      continue;
    const auto largest =
        std::ranges::max_element(commit_bytes_, {}, [](const auto& each) { return each.second; });
    throw kafka::PermanentError{fmt::format(
        "a commit of task {} with {} bytes fails again and again: {}{}", largest->first.name(),
        largest->second, message_of(last_error_),
        has_timed_out
            ? fmt::format(". It takes longer than transaction.timeout.ms ({}): raise that, or "
                          "forward less in one call",
                          config.transaction_timeout.count())
            : "")};
  }
  std::rethrow_exception(last_error_);
}

void WriterActor::confirm() {
  for (auto& [link, seal, is_urgent, lost_inputs] : committing_) {
    link->committed = seal.positions;
    for (const auto& [topic, position] : seal.positions)
      runtime_.committed_inputs.add(topic, link->id.partition);
    // The changelog actor first, so that it has this before anything that the task's end sets off.
    link->changelog.send(
        Committed{link->generation, link->task, std::move(seal), link->history.ends, is_urgent});
    link->task.send(CommitDone{});
  }
  for (const auto& [task, bytes] : std::exchange(commit_bytes_, {}))
    runtime_.commit_failures.on_committed(task, bytes);
  committing_.clear();
  runtime_.meter.add(metric::commits, {}, 1);
  runtime_.meter.add(metric::commit_time, {},
                     std::chrono::duration<double>{steady_now() - commit_began_}.count());
  run_.reset();
}

StepResult WriterActor::attempt(CommitStep step) {
  try {
    check_may_go_on();
    perform(step);
    return StepResult::done;
  } catch (const kafka::KafkaError& error) {
    last_error_ = std::current_exception();
    runtime_.config.log.debug("commit: {}", error.what());
    return error.is_retriable() ? StepResult::retry : StepResult::failed;
  }
}

void WriterActor::perform(CommitStep step) {
  switch (step) {
    case CommitStep::check_inputs: return check_inputs();
    case CommitStep::begin_transaction: return channel_->producer().begin_transaction();
    case CommitStep::write_output:
      for (Commit& request : committing_) write_output(request);
      return;
    case CommitStep::write_changelogs: return write_changelogs();
    case CommitStep::await_acknowledgements: return channel_->await_acknowledgements();
    case CommitStep::send_offsets:
      check_changelog_ends();
      return channel_->producer().send_offsets(offsets(), runtime_.config.application_id,
                                               5 * call_timeout);
    case CommitStep::commit_transaction:
      return channel_->producer().commit_transaction(call_timeout);
    case CommitStep::commit_offsets:
      check_changelog_ends();
      try {
        return runtime_.clients->group().commit(offsets(), call_timeout);
      } catch (const kafka::KafkaError& error) {
        if (!error.is_retriable()) throw kafka::PermanentError{error.what()};
        throw;
      }
  }
}

/// The broker forgets a topic's offsets when it is deleted. Nothing else shows, with every version
/// of librdkafka, that a topic of the same name has taken its place and grown past the reader.
void WriterActor::check_inputs() {
  std::vector<TopicPartition> inputs;
  for (const Commit& request : committing_) {
    for (const auto& [topic, position] : request.link->committed)
      inputs.push_back({topic, request.link->id.partition});
  }
  if (inputs.empty()) return;
  const kafka::CommittedOffsets kept = runtime_.clients->group().committed(inputs, call_timeout);
  for (Commit& request : committing_) {
    for (const auto& [topic, position] : request.link->committed) {
      if (kept.contains({topic, request.link->id.partition})) continue;
      require_topic(runtime_, *runtime_.clients->admin(), topic);
      request.seal = {0, {}, {}, request.link->committed};
      request.lost_inputs[topic] = 0;
      request.link->task.send(InputReplaced{topic});
    }
  }
}

void WriterActor::check_changelog_ends() {
  for (; !written_.empty(); written_.pop_back()) {
    const auto& [place, end, least_end] = written_.back();
    if (*end >= least_end) continue;
    // Or the acknowledgement of a repeated send has lacked its offset.
    const std::int64_t found =
        kafka::list_offsets(*runtime_.clients->admin(), {place}, kafka::Edge::end, call_timeout)
            .at(place);
    if (found < least_end) {
      throw kafka::KafkaError{fmt::format("{} has been re-created or truncated", place.name()),
                              false};
    }
    *end = found;
  }
}

void WriterActor::write_output(Commit& request) {
  if (request.seal.output.empty()) return;
  channel_->write(request.seal.output);
  request.seal.output = {};
}

void WriterActor::write_changelogs() {
  for (const Commit& request : committing_) {
    for (const auto& [store, changes] : request.seal.changes) {
      if (!runtime_.blueprint.stores()[store].options.logged) continue;
      const std::string& topic = runtime_.blueprint.changelog(store);
      const TopicPartition place{topic, request.link->id.partition};
      std::int64_t& end = request.link->history.ends.at(topic);
      written_.push_back({place, &end, end + static_cast<std::int64_t>(changes->size())});
      channel_->write_changelog(place, *changes, end);
    }
  }
}

kafka::CommittedOffsets WriterActor::offsets() {
  kafka::CommittedOffsets offsets;
  for (Commit& request : committing_) {
    request.link->history.write_to(request.seal.positions, runtime_.config.exactly_once());
    for (auto& [topic, position] : request.seal.positions) {
      if (request.lost_inputs.contains(topic)) mark_lost(position, request.lost_inputs.at(topic));
      offsets[{topic, request.link->id.partition}] = {position.offset, encode(position.metadata)};
    }
  }
  return offsets;
}

}  // namespace weir::detail
