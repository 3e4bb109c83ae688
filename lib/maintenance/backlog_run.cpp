#include "maintenance/backlog_run.hpp"

#include <algorithm>
#include <list>

#include "base/text.hpp"
#include "broker/repartition_consumer.hpp"

namespace weir::detail::maintenance {
namespace {

/// One partition's records that belong to other partitions' tasks.
class Strays {
 public:
  Strays(Deployment& deployment, const TopicPartition& place, ReshardJournal& journal)
      : place_{place},
        counts_{journal.topics.at(place.topic)},
        backlog_{journal.backlogs.at(place)},
        scan_{deployment.clients->inputs(), place, backlog_.next, backlog_.end,
              broker::on_damaged_input(deployment.config)} {
    seek();
  }

  [[nodiscard]] bool is_over() const { return batch_.records.empty(); }
  [[nodiscard]] const std::string& topic() const { return place_.topic; }
  [[nodiscard]] Timestamp time() const { return batch_.records[next_].time; }
  [[nodiscard]] std::int32_t owner() const {
    return counts_.owner(place_.partition, batch_.records[next_].key);
  }
  [[nodiscard]] InputBatch head(std::int64_t offset) const {
    InputBatch one{{batch_.records[next_]}, batch_.owner};
    one.records.front().offset = offset;
    return one;
  }
  void pop() {
    ++next_;
    seek();
  }

 private:
  void seek() {
    for (;; ++next_) {
      if (next_ == batch_.records.size()) {
        batch_ = scan_.next();
        next_ = 0;
      }
      if (is_over() || owner() != place_.partition) break;
    }
    backlog_.next = is_over() ? backlog_.end : batch_.records[next_].offset;
  }

  TopicPartition place_;
  ReshardJournal::Counts counts_;
  ReshardMark::Backlog& backlog_;
  PartitionScan scan_;
  InputBatch batch_;
  std::size_t next_ = 0;
};

void await_replies(Task& task) {
  task.punctuate(system_now());
  if (task.has_pending_work() && !task.has_callbacks()) sleep_for(Duration{1});
}

}  // namespace

BacklogRun::BacklogRun(Deployment& deployment, LocalCopies& copies, ReshardJournal& journal,
                       Checkpoints& committed, JobWriter* writer, std::int32_t subtopology)
    : deployment_{deployment},
      journal_{journal},
      committed_{committed},
      writer_{writer},
      subtopology_{subtopology},
      part_{blueprint_.subtopology(subtopology)},
      moves_{journal.moves(blueprint_, part_)},
      tally_{copies.environment().tally} {
  const std::int32_t count = journal.tasks_of(blueprint_, part_).before;
  const auto share = [&](std::size_t bytes, std::size_t least) {
    return std::max(bytes / static_cast<std::size_t>(count), least);
  };
  OldTask::Commit commit_alone;
  if (writer != nullptr) commit_alone = [this](CommitRequest& request) { commit({&request, 1}); };
  for (TaskId id{subtopology, 0}; id.partition < count; ++id.partition) {
    tasks_.emplace_back(deployment, copies, id, commit_alone)
        .runner()
        .set_limits({share(deployment.config.cache_bytes, 1U << 20U),
                     share(deployment.config.output_bytes, 64U << 10U)});
  }
}

void BacklogRun::rehearse() {
  advance_time();
  // With more due than fits in memory, or with calls to make, only the real run can tell.
  const auto is_unfinished = [&](OldTask& old) {
    return old.task().is_saturated() || holds_time_for_calls(old.task());
  };
  if (std::ranges::any_of(tasks_, is_unfinished)) return;
  static_cast<void>(merged_saved_numbers());
}

void BacklogRun::run() {
  commit_seals();
  // A key's records in its old partition came before those in its new one.
  for (std::int32_t partition = 0; partition < std::ssize(tasks_); ++partition)
    process_own_records(partition);
  process_other_records();
  if (!moves_) return commit_seals();
  advance_time();
  release_holds();
  const SavedNumbers merged = merged_saved_numbers();
  std::vector<CommitRequest> requests;
  for (auto& [task, checkpoint] : tasks_in(committed_, subtopology_)) {
    checkpoint.saved = merged;
    requests.push_back({task, {}, checkpoint});
  }
  commit(requests);
}

void BacklogRun::process_own_records(std::int32_t partition) {
  OldTask& old = tasks_[static_cast<std::size_t>(partition)];
  Task& task = old.task();
  broker::Clients& clients = *deployment_.clients;
  std::map<InputQueue*, PartitionScan> scans;
  for (InputQueue& input : task.inputs()) {
    const TopicPartition place{input.topic(), partition};
    const std::int64_t end = input.source().is_repartition
                                 ? edges_of(clients, {place}, broker::Edge::end).at(place)
                                 : journal_.backlogs.at(place).end;
    broker::RepartitionConsumer rows{
        clients.inputs(), {input.source().codecs.value->compact_form()}, deployment_.config.log};
    scans.try_emplace(&input, input.source().is_repartition ? rows : clients.inputs(), place,
                      input.end(), end, broker::on_damaged_input(deployment_.config));
  }
  const auto refill = [&](InputQueue& input, PartitionScan& scan) {
    const ReshardJournal::Counts& counts = journal_.topics.at(input.topic());
    while (input.empty()) {
      InputBatch batch = scan.next();
      const bool is_over = batch.records.empty();
      std::erase_if(batch.records, [&](const InputRecord& record) {
        return !input.source().is_repartition && counts.owner(partition, record.key) != partition;
      });
      input.add(std::move(batch));
      input.skip_to(scan.position());
      if (is_over) return input.set_finished();
    }
  };
  for (;;) {
    for (auto& [input, scan] : scans) refill(*input, scan);
    if (std::ranges::all_of(task.inputs(), &InputQueue::empty)) return;
    process(old, 256);
  }
}

/// In the order of their timestamps, which a repeated run finds again. So they get the same numbers
/// in place of their offsets, by which a SQL sink knows what it has written.
void BacklogRun::process_other_records() {
  std::list<Strays> partitions;
  std::map<std::pair<Timestamp, std::size_t>, Strays*> waiting;
  for (const std::size_t source : part_.sources) {
    const std::string& topic = blueprint_.topic(source);
    const ReshardJournal::Counts& counts = journal_.topics.at(topic);
    if (!counts.grows() || blueprint_.nodes()[source].is_repartition) continue;
    for (const TopicPartition& place : places_of({{topic, counts.after}})) {
      Strays& strays = partitions.emplace_back(deployment_, place, journal_);
      if (!strays.is_over()) waiting[{strays.time(), partitions.size()}] = &strays;
    }
  }
  while (!waiting.empty()) {
    auto first = waiting.extract(waiting.begin());
    Strays& strays = *first.mapped();
    OldTask& old = tasks_[static_cast<std::size_t>(strays.owner())];
    InputQueue& input = *old.input(strays.topic());
    input.add(strays.head(input.end()));
    while (!input.empty()) process(old, 1);
    strays.pop();
    first.key().first = strays.is_over() ? no_time : strays.time();
    if (!strays.is_over()) waiting.insert(std::move(first));
  }
}

void BacklogRun::commit_if_due(OldTask& old) {
  if (auto request = old.runner().take_effects(steady_now()).commit)
    commit_seals(std::move(request));
}

void BacklogRun::process(OldTask& old, std::size_t limit) {
  commit_if_due(old);
  // Only as many calls are made as keep its memory bounded. The rest move with their keys.
  if (old.task().is_full()) await_replies(old.task());
  processed_ += static_cast<std::int64_t>(old.task().process(limit, system_now()));
}

bool BacklogRun::holds_time_for_calls(const Task& task) const {
  return task.has_pending_work() && std::ranges::any_of(part_.nodes, [&](std::size_t node) {
           return blueprint_.time_graph().feeds_timed_step(node);
         });
}

/// Until rows that wait for a commit or a call have gone on, the windows behind them close only as
/// far as each task had come.
void BacklogRun::release_holds() {
  for (bool has_fired = true; std::exchange(has_fired, false);) {
    commit_seals();
    for (OldTask& old : tasks_) {
      Task& task = old.task();
      has_fired = task.punctuate_event_time() || has_fired;
      for (; holds_time_for_calls(task); has_fired = true) {
        commit_if_due(old);
        await_replies(task);
      }
    }
  }
}

void BacklogRun::advance_time() {
  Timestamp latest = no_time;
  std::map<std::string, Timestamp> watermarks;
  for (OldTask& old : tasks_) {
    latest = std::max(latest, old.task().stream_time());
    for (const InputQueue& input : old.task().inputs()) {
      Timestamp& highest = watermarks.try_emplace(input.topic(), no_time).first->second;
      highest = std::max(highest, input.watermark().time());
    }
  }
  if (latest == no_time) return;
  for (OldTask& old : tasks_) {
    Task& task = old.task();
    for (InputQueue& input : task.inputs()) input.watermark().raise(watermarks.at(input.topic()));
    task.advance_to(latest);
    while (writer_ != nullptr && task.is_saturated()) {
      commit_seals();
      task.punctuate_event_time();
    }
  }
}

SavedNumbers BacklogRun::merged_saved_numbers() {
  SavedNumbers merged;
  for (OldTask& old : tasks_) {
    const SavedMerges& merges = old.task().saved_merges();
    for (const auto& [name, number] : old.task().saved_numbers()) {
      std::int64_t& all = merged.try_emplace(name, number).first->second;
      if (all == number) continue;
      if (!merges.contains(name) && deployment_.config.lost_state != LostStateAction::skip) {
        throw Error{fmt::format(
            "the saved number {} is {} in one task and {} in another, and new tasks take keys from "
            "both. Say how to merge them with Context::merge_saved, or set lost.state.action=skip "
            "to take the highest",
            in_quotes(name), all, number)};
      }
      all = merges.contains(name) ? merges.at(name)(all, number) : std::max(all, number);
    }
  }
  return merged;
}

void BacklogRun::commit_seals(std::optional<CommitRequest> begun) {
  std::vector<CommitRequest> requests;
  if (begun) requests.push_back(std::move(*begun));
  for (OldTask& old : tasks_) {
    if (old.runner().is_committing()) continue;
    old.runner().demand_seal();
    requests.push_back(old.runner().take_effects(steady_now()).commit.value());
  }
  for (CommitRequest& request : requests) request.is_urgent = true;
  // The new partitions have no task, but their part of the journal moves on.
  for (const auto& [task, checkpoint] : tasks_in(committed_, subtopology_)) {
    if (task.partition >= std::ssize(tasks_)) requests.push_back({task, {}, checkpoint});
  }
  commit(requests);
  for (const CommitRequest& request : std::span{requests}.first(tasks_.size()))
    tasks_[static_cast<std::size_t>(request.task.partition)].on_committed(request);
  for (OldTask& old : tasks_) tally_.add(old.task().take_totals());
  if (processed_ == 0 || !progress_notice_.allows(system_now())) return;
  deployment_.config.log.info("processed {} unread records in the tasks that read {}", processed_,
                              blueprint_.topic(part_.sources.front()));
}

void BacklogRun::commit(std::span<CommitRequest> requests) {
  for (auto& [task, seal, checkpoint, is_urgent, deleted_inputs] : requests) {
    // An input that has grown more than the task's others has partitions that the task does not
    // read.
    if (!checkpoint.inputs.empty())
      checkpoint.inputs.insert(committed_[task].inputs.begin(), committed_[task].inputs.end());
    journal_.write_to(checkpoint, task.partition);
  }
  detail::commit(blueprint_, requests, writer_->transactions());
  for (const CommitRequest& request : requests) {
    if (!request.checkpoint.inputs.empty()) committed_[request.task] = request.checkpoint;
  }
}

}  // namespace weir::detail::maintenance
