#pragma once

#include "actors/actor.hpp"
#include "commit/committer.hpp"
#include "replica/task_replica.hpp"
#include "topics/lag_watcher.hpp"

// All that the actors say to each other.

namespace weir::detail {

/// End in good order. A task commits first.
struct Close {};

// To a task.

struct Limits {
  std::size_t cache_bytes;
  std::size_t output_bytes;
  /// How far one call may take the output past that, before it goes to a file.
  std::size_t overflow_bytes;
};
struct OutputTaken {
  std::size_t bytes;
};
struct CommitDone {};
/// The commit that is about to be confirmed has left out the task's work, which read this topic.
struct InputReplaced {
  std::string topic;
};
/// Storage holds every seal up to this one.
struct Durable {
  std::uint64_t seal;
};
/// End without committing.
struct Abandon {};

using TaskMessage =
    std::variant<Start, Wake, Continue, Alarm, Limits, OutputTaken, CommitDone, InputReplaced,
                 Durable, Close, Abandon, Finish, InputEnds, WatermarkNews>;

// To a changelog actor.

/// Be a standby.
struct Follow {};
/// Catch up with all that is committed, for a task to start on.
struct Promote {
  Generation generation;
};
struct Committed {
  Generation generation;
  Address<TaskMessage> task;
  Seal seal;
  ChangelogHistory history;
  bool is_urgent;
};
/// Dropped if the copy is not fit to be read.
struct Inspect {
  std::function<void(const CopyView&)> read;
};

using ChangelogMessage = std::variant<Start, Wake, Continue, Alarm, Follow, Promote, Committed,
                                      Inspect, CallDone, Close>;

// To the writer.

/// Output that need not wait for a commit.
struct Produce {
  TaskId task;
  Address<TaskMessage> sender;
  OutputBatch batch;
};
/// Who is to hear of a commit.
struct CommitListeners {
  Generation generation = 0;
  Address<TaskMessage> task;
  Address<ChangelogMessage> changelog;
};
struct Commit {
  CommitRequest request;
  CommitListeners listeners;
};

using WriterMessage = std::variant<Start, Alarm, Produce, Commit, Close>;

// To the coordinator.

/// A changelog actor has ended, by request if there is no error.
struct CopyClosed {
  TaskId task;
  std::exception_ptr error;
};
struct TaskStopped {
  TaskId task;
  std::exception_ptr error;
};
struct TaskFinished {
  TaskId task;
  std::int32_t stage;
};
struct GlobalsReady {
  StoreBases stores;
};
struct GlobalsClosed {
  std::exception_ptr error;
};
struct Resumed {};
struct WriterReady {};
/// Whatever it had not confirmed may or may not be committed.
struct WriterClosed {
  std::exception_ptr error;
  /// The error would come back with any producer, so it is for the user to decide about.
  bool is_permanent;
};

using CoordinatorMessage =
    std::variant<Start, Wake, Alarm, Close, Restored, CopyClosed, TaskStopped, TaskFinished,
                 GlobalsReady, GlobalsClosed, Resumed, WriterReady, WriterClosed, CallDone>;

}  // namespace weir::detail
