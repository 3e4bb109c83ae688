#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "actors/messages.hpp"
#include "actors/output_channel.hpp"
#include "cluster/commit_run.hpp"

namespace weir::detail {

/// What the coordinator tells a writer that may be too busy to read its messages.
struct WriterControl {
  std::atomic<bool> is_abandoned = false;
  std::atomic<std::size_t> running_tasks = 0;
};

/// Owns one incarnation's producer and runs its commits. Each seal is complete in itself, so a
/// commit takes those that have come and waits for no task.
class WriterActor final : public Actor<WriterMessage> {
 public:
  WriterActor(Runtime& runtime, std::int64_t incarnation, std::shared_ptr<WriterControl> control,
              detail::Address<CoordinatorMessage> coordinator);

 private:
  struct WrittenChangelog {
    TopicPartition place;
    std::int64_t* end;
    /// If it ends before this, it is not the log that it was.
    std::int64_t least_end;
  };

  void handle(WriterMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void open();
  void commit();
  void confirm();
  StepResult attempt(CommitStep step);
  void perform(CommitStep step);
  void check_inputs();
  void check_changelog_ends();
  [[noreturn]] void give_up_commit();
  void write_output(Commit& request);
  void write_changelogs();
  [[nodiscard]] kafka::CommittedOffsets offsets();
  void begin_work();
  void check_may_go_on() const;

  Runtime& runtime_;
  std::int64_t incarnation_;
  std::shared_ptr<WriterControl> control_;
  detail::Address<CoordinatorMessage> coordinator_;
  std::vector<Commit> waiting_;
  std::vector<Commit> committing_;
  std::optional<CommitRun> run_;
  /// Of each task in `committing_`.
  std::map<TaskId, std::size_t> commit_bytes_;
  std::vector<WrittenChangelog> written_;
  std::optional<OutputChannel> channel_;
  Instant commit_at_;
  Instant commit_began_;
  Instant retry_at_;
  Instant deadline_;
  std::exception_ptr last_error_;
};

}  // namespace weir::detail
