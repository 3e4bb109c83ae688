#include "commit/committer.hpp"

#include <algorithm>
#include <array>

#include "base/task_errors.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;
using enum CommitStep;

/// Tasks seal at the same instants, so their seals come within about this long of each other.
constexpr auto gather_time = 10ms;

// The offsets' metadata tells where the changelogs end, so they wait for the acknowledgements.
constexpr std::array transactional{check_inputs,     begin_transaction,      write_output,
                                   write_changelogs, await_acknowledgements, check_changelog_ends,
                                   send_offsets,     commit_transaction,     confirm};

// State must never record an output that was lost, nor an offset state that was.
constexpr std::array in_order{
    check_inputs,           write_output,         await_acknowledgements, write_changelogs,
    await_acknowledgements, check_changelog_ends, commit_offsets,         confirm};

}  // namespace

void Committer::add(CommitRequest request, Instant now) {
  for (const auto& [topic, before] : request.task->committed) {
    const std::int64_t offset = request.seal.positions.at(topic).offset;
    if (offset >= before.offset) continue;
    throw BrokenInvariant{fmt::format("task {} would move its offset of {} back from {} to {}",
                                      request.task->id.name(), topic, before.offset, offset)};
  }
  for (const std::string& topic : request.task->deleted_inputs) request.seal.positions.erase(topic);
  if (waiting_.empty()) gather_until_ = now + gather_time;
  waiting_.push_back(std::move(request));
}

OutputBatch Committer::take_output(TaskId task) {
  for (auto* requests : {&committing_, &waiting_}) {
    for (CommitRequest& request : *requests) {
      if (request.task->id == task) return std::exchange(request.seal.output, {});
    }
  }
  return {};
}

Instant Committer::due(std::size_t running_tasks) const {
  // Between tries, output goes on: a rebalance can refuse offsets for a whole session timeout.
  if (is_committing()) return retry_at_;
  if (waiting_.empty()) return Instant::max();
  return waiting_.size() < running_tasks ? gather_until_ : Instant{};
}

void Committer::begin(Instant now) {
  committing_.swap(waiting_);
  began_ = now;
  steps_ = in_order;
  if (config_.exactly_once()) steps_ = transactional;
  for (const CommitRequest& request : committing_) {
    std::size_t& bytes = bytes_[request.task->id] = request.seal.output.bytes();
    for (const auto& [store, changes] : request.seal.changes) bytes += changes->bytes();
  }
}

bool Committer::on_failed(const broker::KafkaError& error, bool has_time_left, Instant now) {
  retry_at_ = now + 20ms;
  if (error.is_retriable() && has_time_left) return true;
  const bool has_timed_out = config_.exactly_once() && now - began_ >= config_.transaction_timeout;
  for (const auto& [task, bytes] : bytes_) {
    if (!failures_.on_failed(task, bytes, has_timed_out)) continue;
    const auto largest =
        std::ranges::max_element(bytes_, {}, [](const auto& each) { return each.second; });
    throw broker::PermanentError{fmt::format(
        "a commit of task {} with {} bytes fails again and again: {}{}", largest->first.name(),
        largest->second, error.what(),
        has_timed_out
            ? fmt::format(". It takes longer than transaction.timeout.ms ({}): raise that, or "
                          "forward less in one call",
                          config_.transaction_timeout.count())
            : "")};
  }
  return false;
}

std::vector<TopicPartition> Committer::committed_inputs() const {
  std::vector<TopicPartition> inputs;
  for (const CommitRequest& request : committing_) {
    for (const auto& [topic, position] : request.task->committed)
      inputs.push_back({topic, request.task->id.partition});
  }
  return inputs;
}

std::set<std::string> Committer::input_topics() const {
  std::set<std::string> topics;
  for (const CommitRequest& request : committing_) {
    for (const auto& [topic, position] : request.seal.positions) topics.insert(topic);
  }
  return topics;
}

std::vector<TaskId> Committer::forget_input(const std::string& topic) {
  std::vector<TaskId> readers;
  for (CommitRequest& request : committing_) {
    if (request.seal.positions.erase(topic) == 0) continue;
    request.task->committed.erase(topic);
    request.task->deleted_inputs.insert(topic);
    readers.push_back(request.task->id);
  }
  return readers;
}

/// The broker forgets a topic's offsets when it is deleted. Nothing else shows, with every version
/// of librdkafka, that a topic of the same name has taken its place and grown past the reader.
std::multimap<TaskId, std::string> Committer::drop_replaced_inputs(
    const broker::CommittedOffsets& kept) {
  std::multimap<TaskId, std::string> replaced;
  for (CommitRequest& request : committing_) {
    for (const auto& [topic, position] : request.task->committed) {
      if (kept.contains({topic, request.task->id.partition})) continue;
      request.seal = {0, {}, {}, request.task->committed};
      request.lost_inputs[topic] = 0;
      replaced.emplace(request.task->id, topic);
    }
  }
  return replaced;
}

std::vector<OutputBatch> Committer::take_output() {
  std::vector<OutputBatch> batches;
  for (CommitRequest& request : committing_) {
    if (!request.seal.output.empty()) batches.push_back(std::exchange(request.seal.output, {}));
  }
  return batches;
}

const std::vector<Committer::ChangelogWrite>& Committer::changelog_writes() {
  writes_.clear();
  for (const CommitRequest& request : committing_) {
    for (const auto& [store, changes] : request.seal.changes) {
      if (!blueprint_.stores()[store].options.logged) continue;
      const std::string& topic = blueprint_.changelog(store);
      std::int64_t& end = request.task->history.ends.at(topic);
      writes_.push_back({{topic, request.task->id.partition},
                         changes.get(),
                         &end,
                         end + static_cast<std::int64_t>(changes->size())});
    }
  }
  return writes_;
}

void Committer::check_changelog_ends(
    const std::function<std::int64_t(const TopicPartition&)>& find_end) {
  for (const auto& [place, changes, end, least_end] : writes_) {
    // The acknowledgement of a repeated send can lack its offset.
    if (*end < least_end) *end = find_end(place);
    if (*end >= least_end) continue;
    throw broker::KafkaError{fmt::format("{} has been re-created or truncated", place.name()),
                             false};
  }
}

broker::CommittedOffsets Committer::offsets() {
  broker::CommittedOffsets offsets;
  for (CommitRequest& request : committing_) {
    request.task->history.write_to(request.seal.positions, config_.exactly_once());
    for (auto& [topic, position] : request.seal.positions) {
      if (request.lost_inputs.contains(topic)) mark_lost(position, request.lost_inputs.at(topic));
      offsets[{topic, request.task->id.partition}] = {position.offset, encode(position.metadata)};
    }
  }
  return offsets;
}

std::vector<CommitRequest> Committer::confirm() {
  for (const CommitRequest& request : committing_) request.task->committed = request.seal.positions;
  for (const auto& [task, bytes] : std::exchange(bytes_, {})) failures_.on_committed(task, bytes);
  steps_ = {};
  return std::exchange(committing_, {});
}

}  // namespace weir::detail
