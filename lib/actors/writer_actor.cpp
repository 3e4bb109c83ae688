#include "actors/writer_actor.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// Tasks seal at the same instants, so their seals come within about this long of each other.
constexpr auto gather_time = 10ms;

kafka::Properties producer_defaults(const Runtime& runtime) {
  const Config& config = runtime.config;
  // Unlike Java's, this producer does not split a batch that is too large for its topic.
  const std::int64_t batch_bytes = std::min<std::int64_t>(
      runtime.topics.lowest("max.message.bytes").value_or(INT32_MAX) - 100, 512 << 10);
  // librdkafka allocates this for each record, besides what its limit in bytes counts. So each
  // limit gets a half.
  constexpr std::size_t queued_record_bytes = 200;
  const std::size_t queue_bytes = std::max(config.output_bytes / 2, 2 * config.max_record_bytes);
  return {{"linger.ms", "10"},
          {"batch.size", std::to_string(std::max<std::int64_t>(batch_bytes, 1))},
          {"queue.buffering.max.kbytes", std::to_string(queue_bytes / 1024)},
          {"queue.buffering.max.messages", std::to_string(queue_bytes / queued_record_bytes)},
          {"topic.metadata.propagation.max.ms", std::to_string(config.startup_timeout.count())}};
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
  if (run_) commit();
  if (run_ || waiting_.empty()) return;
  if (waiting_.size() < control_->running_tasks && steady_now() < commit_at_) {
    return alarm_at(commit_at_);
  }
  begin_work();
  committing_.swap(waiting_);
  commit_began_ = steady_now();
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
  producer_.reset();
  coordinator_.send(WriterClosed{incarnation_, error, is_permanent});
  end();
}

void WriterActor::open() {
  const bool is_transactional = runtime_.config.exactly_once();
  producer_ = runtime_.clients->make_producer(
      "writer", producer_defaults(runtime_),
      is_transactional ? std::optional{runtime_.transactional_id(incarnation_)} : std::nullopt);
  channel_.emplace(runtime_, *producer_, [this] { check_may_go_on(); });
  deadline_ = steady_now() + runtime_.config.task_timeout;
  for (bool is_ready = false; !is_ready;) {
    try {
      // Connects at once; otherwise librdkafka asks for its producer id only after a pause.
      kafka::partition_count(producer_->handle(), runtime_.config.coordination_topic(),
                             call_timeout);
      if (is_transactional) producer_->init_transactions(call_timeout);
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
  if (run_ && run_->outcome() == CommitRun::Outcome::unknown) std::rethrow_exception(last_error_);
  confirm();
}

void WriterActor::confirm() {
  for (auto& [link, seal, is_urgent] : committing_) {
    // The changelog actor first, so that it has this before anything that the task's end sets off.
    if (seal.number != 0) {
      link->changelog.send(
          Committed{link->generation, link->task, std::move(seal), link->history.ends, is_urgent});
    }
    link->task.send(CommitDone{});
  }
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
    case CommitStep::begin_transaction: return producer_->begin_transaction();
    case CommitStep::write_output:
      for (Commit& request : committing_) write_output(request);
      return;
    case CommitStep::write_changelogs: return write_changelogs();
    case CommitStep::await_acknowledgements: return channel_->await_acknowledgements();
    case CommitStep::send_offsets:
      return producer_->send_offsets(offsets(), runtime_.config.application_id, 5 * call_timeout);
    case CommitStep::commit_transaction: return producer_->commit_transaction(call_timeout);
    case CommitStep::commit_offsets:
      try {
        return runtime_.clients->group().commit(offsets(), call_timeout);
      } catch (const kafka::KafkaError& error) {
        if (!error.is_retriable()) throw kafka::PermanentError{error.what()};
        throw;
      }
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
      channel_->write_changelog({topic, request.link->id.partition}, *changes,
                                request.link->history.ends.at(topic));
    }
  }
}

kafka::CommittedOffsets WriterActor::offsets() {
  kafka::CommittedOffsets offsets;
  for (Commit& request : committing_) {
    for (auto& [topic, position] : request.seal.positions) {
      request.link->history.write_to(position.metadata.numbers);
      offsets[{topic, request.link->id.partition}] = {position.offset, encode(position.metadata)};
    }
  }
  return offsets;
}

}  // namespace weir::detail
