#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <variant>

#include "actors/actor.hpp"
#include "base/task_id.hpp"
#include "cluster/committed_history.hpp"
#include "state/local_state.hpp"
#include "task/seal.hpp"

// All that the four kinds of actor say to each other.

namespace weir::detail {

/// Counts a process's activations of tasks, so that messages about an earlier one are dropped.
using Generation = std::uint64_t;

/// What an errand found, to be acted on in the thread of the actor that sent it.
struct ErrandDone {
  std::function<void()> continuation;
};

// To a task.

struct Limits {
  std::size_t cache_bytes;
  std::size_t output_bytes;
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
/// Commit and end.
struct Release {};
/// End without committing.
struct Abandon {};
/// The input is at its end: fire the wall-clock schedules, commit, and say so.
struct Finish {};
/// At that time the inputs ended at these offsets, and nothing upstream had lag.
struct InputEnds {
  std::map<std::string, std::int64_t> ends;
  Timestamp time;
};

using TaskMessage = std::variant<Start, Wake, Alarm, Limits, OutputTaken, CommitDone, InputReplaced,
                                 Durable, Release, Abandon, Finish, InputEnds>;

// To a changelog actor.

/// Be a standby.
struct Follow {};
/// Catch up with all that is committed, for a task to start on.
struct Promote {
  Generation generation;
};
/// With a seal of number 0, only the offsets and the history were committed.
struct Committed {
  Generation generation;
  Address<TaskMessage> task;
  Seal seal;
  std::map<std::string, std::int64_t> changelog_ends;
  /// The task needs room in its cache.
  bool is_urgent;
};
/// A local copy that holds all that this process knows to be committed.
struct CopyView {
  StoreBases stores;
  Timestamp stream_time = no_time;
  std::optional<std::int64_t> standby_lag = {};
};
/// Dropped if the copy is not fit to be read.
struct Inspect {
  std::function<void(const CopyView&)> read;
};
struct Close {};

using ChangelogMessage =
    std::variant<Start, Wake, Alarm, Follow, Promote, Committed, Inspect, ErrandDone, Close>;

// To the writer.

/// One activation of a task, as the writer knows it.
struct TaskLink {
  TaskId id;
  Generation generation = 0;
  Address<TaskMessage> task;
  Address<ChangelogMessage> changelog;
  /// Only the writer touches these.
  ChangelogHistory history;
  InputPositions committed = {};
};

/// Output that need not wait for a commit.
struct Produce {
  std::shared_ptr<TaskLink> link;
  OutputBatch batch;
};
struct Commit {
  std::shared_ptr<TaskLink> link;
  /// With number 0 it only claims input, under at-most-once.
  Seal seal;
  bool is_urgent = false;
  /// Inputs whose reader has lost its place, with the offset from which their records are new.
  std::map<std::string, std::int64_t> lost_inputs = {};
};

using WriterMessage = std::variant<Start, Alarm, Produce, Commit, Close>;

// To the coordinator.

/// What a task starts from.
struct Restored {
  TaskId task;
  Generation generation;
  StoreBases stores;
  InputPositions positions;
  ChangelogHistory history;
  bool is_lineage_new = false;
};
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
};
struct GlobalsReady {
  StoreBases stores;
};
struct GlobalsClosed {
  std::exception_ptr error;
};
struct WriterReady {
  std::int64_t incarnation;
};
/// A writer has ended. Whatever it had not confirmed may or may not be committed.
struct WriterClosed {
  std::int64_t incarnation;
  std::exception_ptr error;
  /// The error would come back with any producer, so it is for the user to decide about.
  bool is_permanent;
};

using CoordinatorMessage =
    std::variant<Start, Wake, Alarm, Close, Restored, CopyClosed, TaskStopped, TaskFinished,
                 GlobalsReady, GlobalsClosed, WriterReady, WriterClosed, ErrandDone>;

}  // namespace weir::detail
