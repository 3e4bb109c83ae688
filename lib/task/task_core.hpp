#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "base/records.hpp"
#include "base/task_id.hpp"
#include "config/config.hpp"
#include "state/store_set.hpp"
#include "task/commit_metadata.hpp"
#include "task/schedules.hpp"
#include "topology/blueprint.hpp"
#include "weir/application.hpp"

namespace weir::detail {

/// What the world outside gives a task.
struct TaskEnvironment {
  const Blueprint& blueprint;
  const Config& config;
  std::function<Timestamp()> wall_clock;
  std::function<std::int32_t(const std::string& topic)> partition_count;
  std::int64_t lineage = 0;
  bool verify_serdes = false;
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
        node_records(environment.blueprint.nodes().size()) {}

  Schedules& schedules(Clock clock) {
    return schedules_by_clock.at(static_cast<std::size_t>(clock));
  }
  [[nodiscard]] Timestamp stream_time() const { return stores.environment().stream_time; }
  void drop(std::string_view reason) { ++totals.dropped[std::string{reason}]; }

  TaskEnvironment environment;
  TaskId id;
  StoreSet stores;
  /// Since they were last reported: the records that reached each node, and the users' counters.
  std::vector<std::int64_t> node_records;
  using Numbers = std::map<std::string, double, std::less<>>;
  Numbers counters;
  Numbers gauges;
  OutputBatch output;
  Totals totals;
  SavedNumbers saved;
  std::array<Schedules, 2> schedules_by_clock;
  std::vector<Hook> before_commit;
  std::vector<Hook> at_end;
  std::vector<Hook> on_idle;
  bool is_commit_requested = false;
  /// What is being processed, whose time and headers a forward inherits. Null where none is
  /// allowed.
  const ErasedRecord* current = nullptr;
};

}  // namespace weir::detail
