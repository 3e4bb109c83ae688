#include "actors/writer_actor.hpp"

#include "base/text.hpp"
#include "topics/fencing.hpp"

namespace weir::detail {

using namespace std::chrono_literals;

void WriterControl::check_may_wait(const Config& config, Instant& since, bool has_written) {
  if (has_written) last_write = since = steady_now();
  if (is_abandoned) throw broker::KafkaError{"the commit was abandoned", false};
  if (steady_now() - since <= config.task_timeout) return;
  throw broker::KafkaError{fmt::format("Kafka took no writes for {} (task.timeout.ms)",
                                       format_duration(config.task_timeout)),
                           false};
}

void WriterActor::handle(WriterMessage& message) {
  if (std::holds_alternative<Close>(message) || control_->is_abandoned) return on_exception({});
  if (std::holds_alternative<Start>(message)) open();
  if (auto* added = std::get_if<Commit>(&message)) {
    // Tasks seal at the same instants, so their requests come within about this long.
    if (waiting_.empty()) gather_until_ = steady_now() + 10ms;
    listeners_[added->request.task] = std::move(added->listeners);
    waiting_.push_back(std::move(added->request));
  }
  if (waiting_.size() >= control_->running_tasks || steady_now() >= gather_until_) {
    while (!waiting_.empty() && steady_now() >= services_.leases.commits_from.load()) commit();
    // A pause may end early.
    gather_until_ = steady_now() + 10ms;
  }
  if (!waiting_.empty()) alarm_at(gather_until_);
}

void WriterActor::on_exception(const std::exception_ptr& error) {
  transactions_.reset();
  channel_.reset();
  on_closed_({error, error && broker::is_permanent(error)});
  end();
}

void WriterActor::open() {
  channel_.emplace(
      config_, services_.blueprint, *services_.clients, *services_.topics, services_.tally,
      transactional_id(config_, incarnation_),
      [this](bool has_written) { control_->check_may_wait(config_, waiting_since_, has_written); });
  // The broker refuses the offsets of a topic that has been deleted.
  const auto check_inputs_again = [this] {
    if (!check_inputs()) throw broker::KafkaError{"an input has been deleted", false};
  };
  // A leader that has lost the coordination log cannot know whom to fence. While the lease lasts no
  // new owner has started, and a later one waits for the offsets that are now pending.
  const auto check_lease = [this] {
    if (steady_now() > services_.leases.member_until.load())
      throw broker::KafkaError{"this process has been out of touch for a session timeout", true};
  };
  transactions_.emplace(config_, services_.clients->admin(), *channel_,
                        KafkaTransactions::Checks{check_inputs_again, check_lease});
  for (waiting_since_ = steady_now();; channel_->keep_waiting()) {
    try {
      open_transactions(config_, channel_->producer(), config_.startup_timeout,
                        control_->is_abandoned);
      return coordinator_.send(WriterReady{});
    } catch (const broker::KafkaError& error) {
      if (!error.is_retriable()) throw;
      if (!control_->is_abandoned) check_has_transactions(config_, services_.clients->admin());
    }
  }
}

std::optional<std::uint64_t> WriterActor::topic_epoch() const {
  const auto epoch = services_.clients->inputs().topic_epoch();
  return epoch ? std::optional{*epoch + services_.input_doubts} : std::nullopt;
}

/// The broker's answer lists every partition, so a commit asks only if something may have changed.
bool WriterActor::are_inputs_as_checked() const {
  return checked_epoch_ && checked_epoch_ == topic_epoch() &&
         std::ranges::all_of(requests_, [&](const CommitRequest& request) {
           return std::ranges::all_of(request.checkpoint.inputs, [&](const auto& input) {
             const auto checked = checked_ids_.find(input.first);
             return checked != checked_ids_.end() && checked->second == input.second.topic_id;
           });
         });
}

/// False if an input has just been found gone. Until the transaction is open, the commit can then
/// still go without it.
bool WriterActor::check_inputs() {
  std::set<std::string> topics;
  for (const CommitRequest& request : requests_) {
    for (const auto& [topic, input] : request.checkpoint.inputs) topics.insert(topic);
  }
  const auto epoch = topic_epoch();
  const broker::TopicIds ids =
      services_.clients->admin().topic_ids({topics.begin(), topics.end()}, broker::call_timeout);
  if (std::exchange(checked_epoch_, epoch) != epoch) checked_ids_.clear();
  for (const std::string& topic : topics) checked_ids_.erase(topic);
  checked_ids_.insert(ids.begin(), ids.end());
  for (const std::string& topic : topics) {
    if (ids.contains(topic) || services_.blueprint.pattern_for(topic)) continue;
    services_.topics->require(topic);
    throw broker::KafkaError{"the input " + topic + " was missing for a moment", true};
  }
  std::set<TaskId> deprived;
  std::set<TaskId> misled;
  for (CommitRequest& request : requests_) {
    for (const auto& [topic, input] : request.checkpoint.inputs) {
      if (!ids.contains(topic) && request.deleted_inputs.insert(topic).second)
        deprived.insert(request.task);
      if (ids.contains(topic) && differ(ids.at(topic), input.topic_id)) misled.insert(request.task);
    }
  }
  if (deprived.empty() && misled.empty()) return true;
  services_.catalog.matches.doubt();
  if (transactions_->opened_at()) return false;
  for (const TaskId task : deprived) listeners_.at(task).task.send(Close{});
  // Such a task has gone on at its old offset in another topic. Its next start settles the loss.
  for (const TaskId task : misled) {
    config_.log.info("task {} goes back to its last commit: an input has been re-created",
                     task.name());
    listeners_.extract(task).mapped().task.send(Abandon{});
  }
  std::erase_if(requests_, [&](const auto& request) { return misled.contains(request.task); });
  return false;
}

void WriterActor::take_requests() {
  std::size_t bytes = 0;
  do {
    bytes += requests_.emplace_back(std::move(waiting_.front())).seal.bytes();
    waiting_.pop_front();
  } while (!waiting_.empty() &&
           bytes + waiting_.front().seal.bytes() <= control_->sizer.most_bytes());
}

void WriterActor::commit() {
  const Instant began = waiting_since_ = steady_now();
  take_requests();
  transactions_->persist([&] { return are_inputs_as_checked() || check_inputs(); });
  CommitSizer::Sizes sizes;
  for (const CommitRequest& request : requests_) sizes[request.task] = request.seal.bytes();
  const Instant opened = steady_now();
  try {
    detail::commit(services_.blueprint, requests_, *transactions_);
  } catch (const broker::KafkaError& error) {
    if (!control_->is_abandoned)
      control_->sizer.on_failed(sizes, steady_now() - opened, error.what());
    throw;
  }
  const Instant now = control_->last_write = steady_now();
  control_->sizer.on_committed(sizes, now - opened);
  report_commit(now - began);
  for (CommitRequest& request : std::exchange(requests_, {})) {
    const CommitListeners to = listeners_.extract(request.task).mapped();
    CommitDone done{request.checkpoint};
    services_.locator.copy_of(request.task).expect_commit(to.generation, now);
    // The changelog actor first, so that it has this before anything that the task's end sets off.
    to.changelog.send(Committed{to.generation, to.task, std::move(request)});
    to.task.send(std::move(done));
  }
}

void WriterActor::report_commit(std::chrono::duration<double> took) {
  Meter& meter = services_.meter;
  meter.add(metric::commits, {}, 1);
  meter.add(metric::commit_time, {}, took.count());
  Histogram duration{Histogram::seconds};
  duration.add(took.count());
  meter.add(metric::commit_duration, {}, duration);
  std::map<std::size_t, std::size_t> bytes;
  for (const CommitRequest& request : requests_) {
    for (const auto& [store, changes] : request.seal.changes)
      bytes[store] += changes->payload_bytes();
  }
  for (const auto& [store, sum] : bytes) {
    const StoreSpec& spec = services_.blueprint.stores()[store];
    if (spec.options.logged)
      meter.add(metric::changelog_bytes, {{"store", spec.name}}, static_cast<double>(sum));
  }
}

}  // namespace weir::detail
