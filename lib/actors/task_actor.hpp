#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>

#include "actors/input_feed.hpp"
#include "actors/messages.hpp"
#include "task/task.hpp"

namespace weir::detail {

/// When a task last entered user code and has not come back; `Instant::max()` while it is idle.
using BusySince = std::atomic<Instant>;

/// Runs one active task: feeds it, ships its output, and seals it for the writer.
class TaskActor final : public Actor<TaskMessage> {
 public:
  struct Peers {
    detail::Address<CoordinatorMessage> coordinator;
    detail::Address<WriterMessage> writer;
    detail::Address<ChangelogMessage> changelog;
    std::shared_ptr<BusySince> busy_since;
  };

  TaskActor(Runtime& runtime, Restored start, Limits limits, Peers peers);

 private:
  void handle(TaskMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void receive(Start);
  void receive(Wake) { is_continuing_ = false; }
  void receive(Alarm) {}
  void receive(const Limits& limits) { limits_ = limits; }
  void receive(const OutputTaken& taken) { shipped_bytes_ -= taken.bytes; }
  void receive(CommitDone);
  [[noreturn]] static void receive(const InputReplaced& input);
  void receive(const Durable& durable);
  void receive(Release);
  void receive(Abandon);
  void receive(Finish);
  void receive(const InputEnds& news);

  void work();
  bool run_chunk();
  void ship_output();
  void commit_if_due(Instant now);
  [[nodiscard]] Instant commit_due(Instant now);
  void seal(bool is_urgent);
  void claim();
  void send_commit(Seal seal, bool is_urgent);
  void note_lost_inputs();
  [[nodiscard]] bool has_claimed_input() const;
  void report(Instant now);
  void set_alarm(Instant now);
  void stop();
  std::int32_t partition_count(const std::string& topic);

  Runtime& runtime_;
  Restored start_;
  Limits limits_;
  Peers peers_;
  std::shared_ptr<TaskLink> link_;
  std::optional<Task> task_;
  std::deque<InputFeed> feeds_;

  /// Records between looks at the clock; it adapts to how slow the processors are.
  std::size_t chunk_ = 1;
  bool is_continuing_ = false;
  std::size_t shipped_bytes_ = 0;

  bool is_committing_ = false;
  std::optional<Instant> commit_at_;
  Instant last_commit_;
  /// The seal whose arrival in storage will make room in the cache.
  std::optional<std::uint64_t> relief_;
  InputPositions sealed_positions_;
  Instant next_input_check_;
  std::map<std::string, std::int64_t> lost_inputs_;
  bool must_seal_ = false;
  /// Nothing is processed meanwhile.
  bool awaits_first_commit_ = false;

  Instant next_report_;
  Instant last_record_;

  bool is_finishing_ = false;
  bool is_releasing_ = false;
  std::exception_ptr error_;
};

}  // namespace weir::detail
