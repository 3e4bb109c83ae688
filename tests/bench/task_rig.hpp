#pragma once

#include <ctime>

#include "base/clock.hpp"
#include "task/task.hpp"
#include "weir/fluent.hpp"

namespace weir::detail::bench {

/// Of the whole process.
inline double cpu_microseconds() {
  return 1e6 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

/// A real task on LMDB, whose input "in" is fed from memory with a record each millisecond.
class TaskRig {
 public:
  TaskRig(const Topology& topology, const std::filesystem::path& folder)
      : blueprint_{topology, config_.application_id},
        state_{blueprint_, blueprint_.subtopology(0).stores,
               (std::filesystem::create_directories(folder), folder)},
        task_{{blueprint_, config_, system_now, {}}, {0, 0}, state_.bases(), checkpoint_} {
    task_.stores().set_limit(64U << 20U);
  }

  /// `make` gives an offset's key and value. The result is in µs of CPU a record.
  double run(std::int64_t records, const auto& make, std::int64_t records_a_commit = 50'000) {
    const double start = cpu_microseconds();
    for (const std::int64_t last = offset_ + records; offset_ < last;) {
      std::deque<std::pair<std::string, std::string>> made;
      InputBatch batch;
      for (const auto end = std::min(last, offset_ + records_a_commit); offset_ < end; ++offset_) {
        const auto& [key, value] = made.emplace_back(make(offset_));
        batch.records.push_back({key, value, timestamp(offset_), offset_});
      }
      task_.inputs().front().add(std::move(batch));
      while (!task_.inputs().front().empty()) process_and_commit();
    }
    return (cpu_microseconds() - start) / static_cast<double>(records);
  }

 private:
  void process_and_commit() {
    task_.process(SIZE_MAX, Timestamp{});
    task_.take_early_output();
    const Seal seal = task_.seal(checkpoint_);
    for (const auto& [store, changes] : seal.changes) {
      state_.add(store, changes);
      state_.set_expiry(store, task_.stream_time());
    }
    task_.stores().release();
    if (state_.flush()) task_.stores().on_durable(seal.number);
  }

  Config config_ = make_config({{"application.id", "steps"}, {"log.level", "error"}}, {});
  Blueprint blueprint_;
  LocalState state_;
  Checkpoint checkpoint_{.inputs = {{"in", {}}}};
  Task task_;
  std::int64_t offset_ = 0;
};

}  // namespace weir::detail::bench
