#pragma once

#include "actors/actor.hpp"
#include "broker/admin.hpp"
#include "replica/task_replica.hpp"
#include "runner/task_runner.hpp"
#include "topics/lag_watcher.hpp"

// All that the actors say to each other.

namespace weir::detail {

/// End in good order. A task commits first.
struct Close {};

// To a task.

struct OutputTaken {
  std::size_t bytes;
};
struct CommitDone {
  Checkpoint checkpoint;
};
/// Storage holds every seal up to this one.
struct Durable {
  std::uint64_t seal;
};
/// What the inputs' topics were when they were last looked at.
struct InputIds {
  std::shared_ptr<const broker::TopicIds> ids;
};
/// End without committing.
struct Abandon {};

using TaskMessage =
    std::variant<Start, Wake, Continue, Alarm, TaskRunner::Limits, OutputTaken, CommitDone, Durable,
                 Close, Abandon, Finish, InputEnds, InputIds, WatermarkNews>;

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
  CommitRequest request;
};

using ChangelogMessage =
    std::variant<Start, Wake, Continue, Alarm, Follow, Promote, Committed, CallDone, Close>;

// To the writer.

/// Output that need not wait for a commit.
struct Produce {
  Address<TaskMessage> sender;
  OutputBatch batch;
};
/// Who is to hear of a commit.
struct CommitListeners {
  Generation generation = 0;
  Address<TaskMessage> task;
  Address<ChangelogMessage> changelog = {};
};
struct Commit {
  CommitRequest request;
  CommitListeners listeners;
};
/// Whatever it had not confirmed may or may not be committed.
struct WriterClosed {
  std::exception_ptr error;
  /// The error would come back with any producer, so it is for the user to decide about.
  bool is_permanent;
};

using WriterMessage = std::variant<Start, Continue, Alarm, Produce, Commit, Close, WriterClosed>;

// To the coordinator.

/// A changelog actor has ended, by request if there is no error.
struct CopyClosed {
  TaskId task;
  std::exception_ptr error;
};
struct TaskStopped {
  TaskId task;
  std::exception_ptr error;
  /// The topics of patterns in which it is known to have left records.
  broker::TopicIds unread = {};
};
struct TaskFinished {
  TaskId task;
  std::int32_t tier;
};
struct GlobalsReady {
  StoreBases stores;
};
struct GlobalsClosed {
  std::exception_ptr error;
};
struct Resumed {};
struct WriterReady {};

using CoordinatorMessage =
    std::variant<Start, Wake, Alarm, Close, Restored, CopyClosed, TaskStopped, TaskFinished,
                 GlobalsReady, GlobalsClosed, Resumed, WriterReady, WriterClosed, CallDone>;

}  // namespace weir::detail
