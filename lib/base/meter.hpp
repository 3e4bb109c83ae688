#pragma once

#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "base/histogram.hpp"
#include "weir/metrics.hpp"

namespace weir::detail {

struct MetricName {
  std::string_view name;
  std::string_view help;
};

namespace metric {
inline constexpr MetricName records{"weir_records_total", "Records that have reached a node"};
inline constexpr MetricName dropped{"weir_dropped_records_total", "Records left out, by reason"};
inline constexpr MetricName lag{"weir_input_lag_records", "Offsets yet to be processed"};
inline constexpr MetricName stream_time{"weir_stream_time_seconds", "A task's stream time"};
inline constexpr MetricName watermark{"weir_watermark_seconds",
                                      "The lowest watermark among a task's inputs"};
inline constexpr MetricName watermark_held_by{"weir_watermark_held_by",
                                              "1 for the input that has that watermark"};
inline constexpr MetricName out_of_order{
    "weir_out_of_order_records_total",
    "Records that came too late for their place in the order of time"};
inline constexpr MetricName timers{"weir_timers_pending", "Timers that have yet to fire"};
inline constexpr MetricName timer_overdue{"weir_timer_overdue_seconds",
                                          "How far the earliest is behind the wall clock"};
inline constexpr MetricName cache{"weir_cache_bytes", "Estimated memory of a task's cache"};
inline constexpr MetricName files{"weir_store_bytes", "Size of a local copy's LMDB file"};
inline constexpr MetricName commits{"weir_commits_total", "Commits that have succeeded"};
inline constexpr MetricName commit_time{"weir_commit_seconds_total", "Time that they have taken"};
inline constexpr MetricName commit_duration{"weir_commit_duration_seconds",
                                            "How long commits take"};
inline constexpr MetricName input_to_commit{
    "weir_input_to_commit_seconds", "From when a task takes a record until it is committed"};
inline constexpr MetricName node_time{"weir_node_busy_seconds_total",
                                      "Time in a node, by sampling"};
inline constexpr MetricName task_time{"weir_task_busy_seconds_total",
                                      "Time in a task, by sampling"};
inline constexpr MetricName changelog_bytes{"weir_changelog_bytes_total",
                                            "Committed to a store's changelog, before compression"};
inline constexpr MetricName restored{"weir_restore_done_records", "Read by the latest restore"};
inline constexpr MetricName to_restore{"weir_restore_remaining_records", "Left for that restore"};
inline constexpr MetricName standby_lag{"weir_standby_lag_records", "How far a standby is behind"};
inline constexpr MetricName tasks{"weir_tasks", "Tasks that this process was given, by role"};
inline constexpr MetricName failures{"weir_task_failures_total", "Tasks that have failed"};
inline constexpr MetricName purge_failures{"weir_purge_failures_total",
                                           "Times that an internal topic could not be trimmed"};
inline constexpr MetricName application{"weir_application", "1, with the id of this application"};
inline constexpr MetricName state{"weir_state", "1 for the state that this process is in"};
}  // namespace metric

/// A process's metrics. Safe to use from any thread, but not meant for each record.
class Meter {
 public:
  using Labels = std::map<std::string, std::string>;

  void add(const MetricName& counter, const Labels& labels, double amount);
  /// Leaves `values` empty.
  void add(const MetricName& histogram, const Labels& labels, Histogram& values);
  /// The gauge lasts until its `owner` is forgotten.
  void set(const MetricName& gauge, const Labels& labels, double value, const void* owner);
  void forget(const void* owner);

  /// In order of name.
  [[nodiscard]] std::vector<Metric> read() const;

 private:
  using Key = std::pair<std::string, Labels>;
  struct Series {
    double value = 0;
    Metric::Kind kind = Metric::Kind::gauge;
    std::string_view help;
    const void* owner = nullptr;
    std::vector<Metric::Bucket> buckets = {};
  };

  Series& find(const MetricName& metric, const Labels& labels, Metric::Kind kind);

  mutable std::mutex mutex_;
  std::map<Key, Series> series_;
  /// Some may have passed to another owner since.
  std::map<const void*, std::vector<Key>> gauges_;
};

}  // namespace weir::detail
