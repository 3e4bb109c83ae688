#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace weir::detail {

class Blueprint;

/// How event time flows through a topology, across the topics that it both writes and reads. A
/// timed step is a processor that goes by the watermark, or has a store that does.
class TimeGraph {
 public:
  struct Source {
    /// Only other programs write it.
    [[nodiscard]] bool is_foreign() const { return writers.empty() && !closes_cycle; }

    /// The sinks whose watermarks it takes. With none, it takes its records' times.
    std::vector<std::size_t> writers;
    /// It feeds every sink that writes it, so it holds nothing.
    bool closes_cycle = false;
    /// Its task's other inputs wait for it while those upstream are behind.
    bool is_waited_for = false;
    /// One that lies beyond a further topic.
    bool feeds_waiting_task = false;
    /// Its task yields to slower ones in a replay. Such a task waits for no input, so the two kinds
    /// of waiting cannot form a ring.
    bool limits_lead = false;
    bool feeds_broadcast = false;
    /// The lowest sub-topology that topics join it to. Times in others may be unrelated.
    std::size_t component = 0;
  };

  TimeGraph() = default;
  explicit TimeGraph(const Blueprint& blueprint);

  [[nodiscard]] const Source& source(std::size_t node) const { return sources_[node]; }
  /// All sources, each after those that feed it.
  [[nodiscard]] const std::vector<std::size_t>& sources_in_order() const { return order_; }
  [[nodiscard]] bool feeds_within_task(std::size_t from, std::size_t to) const {
    return within_task_[from][to];
  }
  /// Within its task or through topics, but not by the way back of a cycle.
  [[nodiscard]] bool feeds(std::size_t from, std::size_t to) const { return overall_[from][to]; }
  [[nodiscard]] bool feeds_timed_step(std::size_t node) const { return feeds_timed_step_[node]; }
  /// How many topics lie on the longest way to a node. At the end of the input, tiers finish one
  /// after another. Sub-topologies would not do, since one can feed itself.
  [[nodiscard]] std::int32_t tier(std::size_t node) const { return tiers_[node]; }
  [[nodiscard]] std::int32_t tier_count() const {
    return tiers_.empty() ? 0 : std::ranges::max(tiers_) + 1;
  }
  [[nodiscard]] bool has_timed_steps() const { return has_timed_steps_; }
  /// False if no task waits for time, or for any input but its only one.
  [[nodiscard]] bool needs_surveys() const { return needs_surveys_; }

 private:
  /// For each node, whether it feeds each other one.
  using Reach = std::vector<std::vector<bool>>;

  Reach link_topics(const Blueprint& blueprint);
  void find_timed_steps(const Blueprint& blueprint);
  [[nodiscard]] bool feeds_timed_task(std::size_t source) const;
  void find_tiers();
  void find_waits(const Blueprint& blueprint);
  void find_components(const Blueprint& blueprint);

  std::vector<Source> sources_;
  std::vector<std::size_t> order_;
  Reach within_task_;
  Reach overall_;
  std::vector<bool> feeds_timed_step_;
  std::vector<std::int32_t> tiers_;
  bool has_timed_steps_ = false;
  bool needs_surveys_ = false;
};

}  // namespace weir::detail
