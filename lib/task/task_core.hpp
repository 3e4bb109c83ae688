#pragma once

#include <absl/cleanup/cleanup.h>

#include <functional>
#include <string>
#include <vector>

#include "base/histogram.hpp"
#include "base/records.hpp"
#include "base/task_id.hpp"
#include "base/topic_limits.hpp"
#include "config/config.hpp"
#include "state/store_set.hpp"
#include "task/callback_queue.hpp"
#include "task/care.hpp"
#include "task/checkpoint.hpp"
#include "task/error_policy.hpp"
#include "task/key_trace.hpp"
#include "task/late_records.hpp"
#include "task/node_marker.hpp"
#include "task/task_output.hpp"
#include "task/undo_log.hpp"
#include "time/schedules.hpp"
#include "time/strays.hpp"
#include "time/watermarks.hpp"
#include "topology/blueprint.hpp"
#include "weir/application.hpp"

namespace weir::detail {

class KeyCensus;
class KeyGuard;

/// What the world outside gives a task.
struct TaskEnvironment {
  const Blueprint& blueprint;
  const Config& config;
  std::function<Timestamp()> wall_clock;
  std::function<std::int32_t(const std::string& topic)> partition_count;
  bool verify_serdes = false;
  std::function<TopicLimits(const std::string& topic)> limits_of = [](const std::string&) {
    return TopicLimits{};
  };
  /// During a reshard, a topic is read under another count than it is written under.
  std::function<std::int32_t(const std::string& topic)> count_as_input = partition_count;
  /// Called on any thread, when an Executor has been given a callback.
  std::function<void()> wake = [] {};
  /// Whether a topic's records go out at once, or else with the next commit.
  std::function<bool(const std::string& topic)> is_early = [](const std::string&) { return true; };
  /// Only a changelog limits the size of an entry.
  bool writes_changelogs = true;
  /// Null where records are meant to come from other partitions, as in a reshard.
  KeyCensus* census = nullptr;
  /// False for a test's clock that has nothing to do with its records.
  bool knows_time_of_day = true;
  /// Whether repartitions are packed, and so take compact values.
  bool packs_repartitions = false;
  /// Null if the task cannot be run again from its last commit with no harm.
  Care* care = nullptr;
  NodeMarker* marker = nullptr;
};

struct Hook {
  ProcessorSite* site;
  std::shared_ptr<std::function<void()>> callback;
};

/// The state that a task shares with its nodes and their contexts.
struct TaskCore {
  TaskCore(TaskEnvironment outside, TaskId task, const StoreBases& bases)
      : environment{std::move(outside)},
        id{task},
        stores{environment.blueprint, bases, environment.verify_serdes},
        node_records(environment.blueprint.nodes().size()) {
    stores.environment().on_expired_write = std::bind_front(&TaskCore::on_expired_write, this);
    if (environment.config.traced_key)
      trace = std::make_unique<KeyTrace>(environment.blueprint, environment.config, id, stores);
  }

  /// Those on the watermark belong to their processors' clocks.
  Schedules& schedules(Clock clock) { return clock == Clock::wall ? on_wall : on_stream_time; }
  [[nodiscard]] Timestamp stream_time() const { return stores.environment().stream_time; }
  void drop(std::string_view node, std::string_view reason) {
    if (trace) trace->on_drop(node, reason);
    undo_log.drop(reason);
  }

  /// Runs a unit of work. If that throws RecordError, `name_culprit(Failure&)` says which record or
  /// row it was for, and gives its headers. False if the error policy then leaves the unit out.
  template <class Work, class NameCulprit>
  bool run_unit(const Work& work, const NameCulprit& name_culprit) {
    if (is_undoable) undo_log.begin();
    const std::size_t first = refusals_.size();
    const absl::Cleanup forget_refusals = [&, outer = std::exchange(first_refusal_, first)] {
      first_refusal_ = outer;
      while (refusals_.size() > first) refusals_.pop_back();
    };
    try {
      work();
    } catch (...) {
      const Culprit culprit = identify(std::cref(name_culprit));
      leave_out(culprit.failure, culprit.headers);
      return false;
    }
    if (is_undoable) undo_log.keep();
    if (refusals_.size() > first) handle_late(first, std::cref(name_culprit));
    return true;
  }
  /// `late.record.action` deals with the present unit's record once that unit has ended.
  void refuse_as_late(LateRefusal refusal);
  /// Returns only if the error policy goes on without the culprit.
  void leave_out(const Failure& failure, const Headers& headers);

  TaskEnvironment environment;
  TaskId id;
  Lineage lineage = {};
  StoreSet stores;
  /// Null unless `trace.key` is set.
  std::unique_ptr<KeyTrace> trace;
  /// Null unless one is watching the present record.
  KeyGuard* key_guard = nullptr;
  /// Since they were last reported: the records that reached each node, and the users' counters.
  std::vector<std::int64_t> node_records;
  template <class Value>
  using Named = std::map<std::string, Value, std::less<>>;
  Named<double> counters;
  Named<double> gauges;
  Named<Histogram> histograms;
  /// Stands in for the environment's.
  NodeMarker unwatched;
  NodeMarker& marker = environment.marker != nullptr ? *environment.marker : unwatched;
  TaskOutput output;
  OutputBatch& dead_letters =
      output.batch(environment.is_early(environment.config.dead_letter_topic));
  std::size_t spill_bytes = SIZE_MAX;
  Totals totals;
  SavedNumbers saved;
  SavedMerges merges;
  Schedules on_stream_time;
  Schedules on_wall;
  Watermarks watermarks{environment.blueprint, stores.environment().stream_time};
  StraySpan strays;
  /// The record that last raised stream time.
  Origin time_mover;
  std::vector<Hook> before_commit;
  std::vector<Hook> at_end;
  std::vector<Hook> on_idle;
  /// Null until a processor asks for an Executor.
  std::shared_ptr<CallbackQueue> callbacks;
  /// How many processors have work pending, and how many of those are full.
  int pending_processors = 0;
  int full_processors = 0;
  bool is_commit_requested = false;
  /// The present callback has said so, and has forwarded nothing since.
  bool only_follows_time = false;
  /// What is being processed, whose time and headers a forward inherits. Null where none is
  /// allowed.
  const ErasedRecord* current = nullptr;
  /// What `current` is while a callback runs, and none of its rows.
  const ErasedRecord* callback = nullptr;
  ErrorPolicy errors{environment.config, environment.limits_of};
  bool is_undoable = errors.needs_undo();
  UndoLog undo_log{stores, output, totals, saved};

 private:
  struct Culprit {
    Failure failure;
    Headers headers;
  };

  /// Call it in a catch block. Undoes the unit, and throws again what no policy covers.
  Culprit identify(const std::function<Headers(Failure&)>& name_culprit);
  void on_expired_write(const StoreSpec& store);
  void handle_late(std::size_t first, const std::function<Headers(Failure&)>& name_culprit);

  /// Of the units under way, the innermost's from `first_refusal_` on.
  std::vector<LateRefusal> refusals_;
  std::size_t first_refusal_ = 0;
};

}  // namespace weir::detail
