#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/task_id.hpp"
#include "topology/ordering.hpp"
#include "topology/time_graph.hpp"
#include "topology/topic_patterns.hpp"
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
  Ordering ordering;
};

/// A checked topology, cut into sub-topologies and bound to an application's topic names.
class Blueprint {
 public:
  /// Throws UsageError.
  Blueprint(const Topology& topology, const std::string& application_id);
  Blueprint(const Graph& graph, std::string application_id);

  /// With a source of its own for each of these topics that a pattern matches.
  [[nodiscard]] Blueprint expanded(const std::map<std::string, std::int32_t>& topics) const;

  /// Throws UsageError. Another topology's store would be read as the wrong type.
  void check_made_from(const Graph* graph) const;

  [[nodiscard]] const std::vector<NodeSpec>& nodes() const { return graph_.nodes(); }
  [[nodiscard]] const std::vector<EdgeSpec>& edges() const { return graph_.edges(); }
  [[nodiscard]] const std::vector<StoreSpec>& stores() const { return graph_.stores(); }
  [[nodiscard]] const std::vector<Outlet>& discarded() const { return graph_.discarded(); }
  [[nodiscard]] const std::vector<std::string>& retired() const { return graph_.retired(); }
  [[nodiscard]] const std::vector<Subtopology>& subtopologies() const { return subtopologies_; }
  [[nodiscard]] const Subtopology& subtopology(std::int32_t index) const {
    return subtopologies_.at(static_cast<std::size_t>(index));
  }
  [[nodiscard]] const std::vector<std::size_t>& global_stores() const { return global_stores_; }
  /// Those of one local copy. No task stands for the global stores.
  [[nodiscard]] const std::vector<std::size_t>& stores_of(std::optional<TaskId> task) const {
    return task ? subtopology(task->subtopology).stores : global_stores_;
  }

  /// The full name of a source's or a sink's topic. For a pattern, a name that no topic has.
  [[nodiscard]] const std::string& topic(std::size_t node) const { return topics_[node]; }
  /// For a global store, the topic that fills it.
  [[nodiscard]] const std::string& changelog(std::size_t store) const { return changelogs_[store]; }
  /// What a store's serdes are told.
  [[nodiscard]] const std::string& serde_topic(std::size_t store) const {
    return serde_topics_[store];
  }
  [[nodiscard]] bool has_patterns() const { return !patterns_.empty(); }
  [[nodiscard]] bool is_pattern(std::size_t source) const { return patterns_.contains(source); }
  /// The source whose pattern matches. Throws Error if several do.
  [[nodiscard]] std::optional<std::size_t> pattern_for(const std::string& topic) const;
  [[nodiscard]] bool reads(std::size_t source, const std::string& name) const {
    return topic(source) == name || (is_pattern(source) && pattern_for(name) == source);
  }
  /// A pattern's topics commit one watermark, since a commit has room for only so many.
  [[nodiscard]] const std::string& watermark_name(std::size_t source) const {
    return nodes()[source].pattern ? *nodes()[source].pattern : topic(source);
  }
  /// Whether a sink of this topology writes the topic that this source reads.
  [[nodiscard]] bool is_fed_from_within(std::size_t source) const;
  /// Whether any source or global store reads the topic.
  [[nodiscard]] bool is_input(const std::string& name) const;

  /// The sources whose records reach a node.
  [[nodiscard]] const std::set<std::size_t>& sources_of(std::size_t node) const {
    return sources_of_[node];
  }
  /// A node's place in an order in which each comes after all that feed it.
  [[nodiscard]] std::size_t depth(std::size_t node) const { return depths_[node]; }
  /// Sub-topologies, those upstream first.
  [[nodiscard]] std::vector<std::int32_t> flow_order() const;
  [[nodiscard]] bool has_tier(std::int32_t index, std::int32_t tier) const;
  /// Sets of sources whose records meet in a store or in a processor with several inputs.
  [[nodiscard]] const std::vector<std::set<std::size_t>>& copartitioned() const {
    return copartitioned_;
  }
  /// The index of the one among those that has the source.
  [[nodiscard]] std::size_t group_of(std::size_t source) const;
  [[nodiscard]] const TimeGraph& time_graph() const { return time_graph_; }
  /// Whether a processor's output `late` is wired.
  [[nodiscard]] bool takes_own_late_records(std::size_t node) const;
  [[nodiscard]] bool has_broadcast(const std::set<std::size_t>& sources) const;
  /// Whether any step that is known to refuse late records leaves them to Weir.
  [[nodiscard]] bool expects_late_records() const;
  /// The least leap in a partition's time that may come from a wrong clock.
  [[nodiscard]] Duration least_leap() const;
  /// Equal in two processes only if they mean the same by each task.
  [[nodiscard]] std::uint64_t hash() const;

 private:
  void name_topics();
  void compile_patterns();
  void trace_flows();
  void cut_subtopologies();
  void link_subtopologies();
  void group_copartitioned();
  void order_broadcasts();
  void order_inputs();

  /// Only for comparing: it may be gone.
  const Graph* original_;
  Graph graph_;
  std::string application_id_;
  std::vector<std::string> topics_;
  std::vector<std::string> changelogs_;
  std::vector<std::string> serde_topics_;
  std::map<std::size_t, TopicTest> patterns_;
  std::vector<std::size_t> depths_;
  std::vector<std::set<std::size_t>> sources_of_;
  std::vector<Subtopology> subtopologies_;
  std::vector<std::size_t> global_stores_;
  std::vector<std::set<std::size_t>> copartitioned_;
  TimeGraph time_graph_;
};

}  // namespace weir::detail
