#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/task_id.hpp"
#include "topology/time_graph.hpp"
#include "weir/detail/graph.hpp"

namespace weir {
class Topology;
}

namespace weir::detail {

/// Nodes that are joined by flows or stores, and so run in one task. All hold indexes into the
/// graph.
struct Subtopology {
  std::vector<std::size_t> nodes;
  std::vector<std::size_t> sources;
  std::vector<std::size_t> stores;
  std::vector<std::size_t> global_stores;
  /// The sub-topologies whose output reaches this one, directly or not.
  std::set<std::size_t> upstream;
};

/// A checked topology, cut into sub-topologies and bound to an application's topic names.
class Blueprint {
 public:
  /// Throws UsageError.
  Blueprint(const Topology& topology, const std::string& application_id);

  /// Throws UsageError. Another topology's store would be read as the wrong type.
  void check_made_from(const Graph* graph) const;

  [[nodiscard]] const std::vector<NodeSpec>& nodes() const { return graph_.nodes(); }
  [[nodiscard]] const std::vector<EdgeSpec>& edges() const { return graph_.edges(); }
  [[nodiscard]] const std::vector<StoreSpec>& stores() const { return graph_.stores(); }
  [[nodiscard]] const std::vector<Outlet>& discarded() const { return graph_.discarded(); }
  [[nodiscard]] const std::vector<Subtopology>& subtopologies() const { return subtopologies_; }
  [[nodiscard]] const Subtopology& subtopology(std::int32_t index) const {
    return subtopologies_.at(static_cast<std::size_t>(index));
  }
  [[nodiscard]] const std::vector<std::size_t>& global_stores() const { return global_stores_; }
  /// Those of one local copy. No task stands for the global stores.
  [[nodiscard]] const std::vector<std::size_t>& stores_of(std::optional<TaskId> task) const {
    return task ? subtopology(task->subtopology).stores : global_stores_;
  }

  /// The full name of a source's or a sink's topic.
  [[nodiscard]] const std::string& topic(std::size_t node) const { return topics_[node]; }
  /// For a global store, the topic that fills it.
  [[nodiscard]] const std::string& changelog(std::size_t store) const { return changelogs_[store]; }
  /// Whether a sink of this topology writes the topic that this source reads.
  [[nodiscard]] bool is_fed_from_within(std::size_t source) const;

  /// The sources whose records reach a node.
  [[nodiscard]] const std::set<std::size_t>& sources_of(std::size_t node) const {
    return sources_of_[node];
  }
  /// A node's place in an order in which each comes after all that feed it.
  [[nodiscard]] std::size_t depth(std::size_t node) const { return depths_[node]; }
  /// Sub-topologies, those upstream first.
  [[nodiscard]] std::vector<std::int32_t> flow_order() const;
  [[nodiscard]] bool has_stage(std::int32_t index, std::int32_t stage) const;
  /// Sets of sources whose records meet in a store or in a processor with several inputs.
  [[nodiscard]] const std::vector<std::set<std::size_t>>& copartitioned() const {
    return copartitioned_;
  }
  [[nodiscard]] const TimeGraph& time_graph() const { return time_graph_; }
  /// Equal in two processes only if they mean the same by each task.
  [[nodiscard]] std::uint64_t hash() const;

 private:
  void name_topics(const std::string& application_id);
  void trace_flows();
  void cut_subtopologies();
  void link_subtopologies();
  void group_copartitioned();

  /// Only for comparing: it may be gone.
  const Graph* original_;
  Graph graph_;
  std::vector<std::string> topics_;
  std::vector<std::string> changelogs_;
  std::vector<std::size_t> depths_;
  std::vector<std::set<std::size_t>> sources_of_;
  std::vector<Subtopology> subtopologies_;
  std::vector<std::size_t> global_stores_;
  std::vector<std::set<std::size_t>> copartitioned_;
  TimeGraph time_graph_;
};

}  // namespace weir::detail
