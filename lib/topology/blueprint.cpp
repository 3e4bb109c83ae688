#include "topology/blueprint.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <numeric>

#include "base/clock.hpp"
#include "base/topic_name.hpp"
#include "weir/topology.hpp"

namespace weir::detail {
namespace {

using Group = std::set<std::size_t>;

/// Joins groups that share a member, and orders them by their lowest one.
std::vector<Group> join_overlapping(std::vector<Group> groups) {
  std::vector<Group> joined;
  for (Group& group : groups) {
    if (group.empty()) continue;
    std::erase_if(joined, [&](const Group& other) {
      if (std::ranges::find_first_of(other, group) == other.end()) return false;
      group.insert(other.begin(), other.end());
      return true;
    });
    joined.push_back(std::move(group));
  }
  std::ranges::sort(joined);
  return joined;
}

Group users_of(const Graph& graph, std::size_t store) {
  Group users;
  for (std::size_t node = 0; node < graph.nodes().size(); ++node) {
    if (std::ranges::count(graph.nodes()[node].stores, store) > 0) users.insert(node);
  }
  return users;
}

std::string internal_topic(const std::string& application_id, const std::string& name,
                           std::string_view suffix) {
  std::string topic = fmt::format("{}-{}-{}", application_id, name, suffix);
  if (!is_topic_name(topic)) {
    throw UsageError{fmt::format("the topic name '{}' must be {}", topic, topic_name_rule)};
  }
  return topic;
}

}  // namespace

Blueprint::Blueprint(const Topology& topology, const std::string& application_id)
    : Blueprint{*Access::inner(topology), application_id} {}

Blueprint::Blueprint(const Graph& graph, std::string application_id)
    : original_{&graph}, graph_{graph}, application_id_{std::move(application_id)} {
  if (nodes().empty() && stores().empty()) throw UsageError{"the topology has no source"};
  name_topics();
  compile_patterns();
  trace_flows();
  cut_subtopologies();
  link_subtopologies();
  order_broadcasts();
  group_copartitioned();
  time_graph_ = TimeGraph{*this};
  order_inputs();
}

/// Where a broadcast meets other records, directly or in a store, their order decides the result.
void Blueprint::order_broadcasts() {
  const auto is_all_broadcast = [&](std::size_t node) {
    return std::ranges::all_of(sources_of_[node],
                               [&](std::size_t source) { return nodes()[source].is_broadcast; });
  };
  for (const EdgeSpec& edge : edges()) {
    const NodeSpec& to = nodes()[edge.to];
    if (to.kind == NodeKind::processor && is_all_broadcast(edge.from.node) &&
        (!to.stores.empty() || sources_of_[edge.to] != sources_of_[edge.from.node]))
      graph_.mark_ordered(edge.to);
  }
}

bool Blueprint::has_broadcast(const std::set<std::size_t>& sources) const {
  return std::ranges::any_of(sources, [&](std::size_t each) { return nodes()[each].is_broadcast; });
}

void Blueprint::order_inputs() {
  for (Subtopology& part : subtopologies_) {
    part.ordering = plan_ordering(*this, part, graph_);
    if (changelogs_.size() == stores().size()) continue;
    part.stores.push_back(changelogs_.size());
    changelogs_.push_back(internal_topic(application_id_, stores().back().name, "changelog"));
    serde_topics_.push_back(changelogs_.back());
  }
}

bool Blueprint::takes_own_late_records(std::size_t node) const {
  return std::ranges::any_of(
      edges(), [&](const EdgeSpec& edge) { return edge.from.node == node && edge.from.is_late; });
}

bool Blueprint::expects_late_records() const {
  const auto has_history = [&](std::size_t store) {
    return stores()[store].has_windows() || stores()[store].kind == StoreKind::versioned;
  };
  for (std::size_t node = 0; node < nodes().size(); ++node) {
    const NodeSpec& spec = nodes()[node];
    const bool refuses =
        spec.row_order == RowOrder::sorted || std::ranges::any_of(spec.stores, has_history);
    if (refuses && !takes_own_late_records(node)) return true;
  }
  return false;
}

Duration Blueprint::least_leap() const {
  Duration disorder{0};
  for (const Subtopology& part : subtopologies_) disorder = std::max(disorder, part.ordering.delay);
  return clock_leeway + disorder;
}

void Blueprint::check_made_from(const Graph* graph) const {
  if (graph != original_) throw UsageError{"a store of another topology was used"};
}

Blueprint Blueprint::expanded(const std::map<std::string, std::int32_t>& topics) const {
  std::map<std::size_t, std::vector<std::string>> matches;
  for (const auto& [topic, count] : topics) {
    if (const auto source = pattern_for(topic)) matches[*source].push_back(topic);
  }
  Graph graph = graph_;
  for (const auto& [source, names] : matches) graph.expand(source, names);
  return {graph, application_id_};
}

void Blueprint::compile_patterns() {
  for (std::size_t node = 0; node < nodes().size(); ++node) {
    const NodeSpec& spec = nodes()[node];
    if (spec.pattern && !is_topic_name(spec.name)) patterns_[node] = compile_pattern(*spec.pattern);
  }
  const auto check = [&](const std::string& topic) {
    const auto source = pattern_for(topic);
    if (!source) return;
    throw UsageError{fmt::format("the pattern {} matches '{}', which the topology uses by its name",
                                 nodes()[*source].name, topic)};
  };
  for (const NodeSpec& node : nodes()) {
    if (node.kind != NodeKind::processor && !node.is_repartition && !node.pick_topic)
      check(node.name);
  }
  for (const std::string& topic : changelogs_) check(topic);
}

std::optional<std::size_t> Blueprint::pattern_for(const std::string& topic) const {
  if (patterns_.empty() || !is_topic_name(topic) || topic.starts_with("__")) return std::nullopt;
  if (topic.starts_with(application_id_ + "-") &&
      (topic.ends_with("-changelog") || topic.ends_with("-repartition") ||
       topic.ends_with("-coordination") || topic.ends_with("-manifest") ||
       topic.ends_with("-heartbeats") || topic == application_id_ + "-late")) {
    return std::nullopt;
  }
  std::optional<std::size_t> found;
  for (const auto& [source, matches] : patterns_) {
    if (!matches(topic)) continue;
    if (found) {
      throw Error{fmt::format("the topic '{}' matches both {} and {}, but can be read only once",
                              topic, nodes()[*found].name, nodes()[source].name)};
    }
    found = source;
  }
  return found;
}

void Blueprint::name_topics() {
  for (const NodeSpec& node : nodes()) {
    topics_.push_back(node.is_repartition
                          ? internal_topic(application_id_, node.name, "repartition")
                          : node.name);
  }
  for (const StoreSpec& store : stores()) {
    serde_topics_.push_back(store.global_topic && !store.feed
                                ? *store.global_topic
                                : internal_topic(application_id_, store.name, "changelog"));
    changelogs_.push_back(store.global_topic.value_or(serde_topics_.back()));
    for (const NodeSpec& node : nodes()) {
      if (node.kind != NodeKind::source || node.name != store.global_topic) continue;
      throw UsageError{fmt::format("topic '{}' is both a source and a global store", node.name)};
    }
  }
}

void Blueprint::trace_flows() {
  depths_.assign(nodes().size(), 0);
  sources_of_.resize(nodes().size());
  for (std::size_t node = 0; node < nodes().size(); ++node) {
    if (nodes()[node].kind == NodeKind::source) sources_of_[node] = {node};
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (const EdgeSpec& edge : edges()) {
      if (edge.leads_back) continue;
      const std::size_t from = edge.from.node;
      const std::size_t known = sources_of_[edge.to].size();
      if (from != edge.to) {
        sources_of_[edge.to].insert(sources_of_[from].begin(), sources_of_[from].end());
      }
      changed = changed || sources_of_[edge.to].size() > known || depths_[edge.to] <= depths_[from];
      depths_[edge.to] = std::max(depths_[edge.to], depths_[from] + 1);
      if (depths_[edge.to] > nodes().size() && nodes()[edge.to].joins) {
        throw UsageError{fmt::format("'{}' is fed by a cycle; a loop must pass through a topic",
                                     nodes()[edge.to].name)};
      }
    }
  }
}

void Blueprint::cut_subtopologies() {
  std::vector<Group> linked;
  linked.reserve(nodes().size() + edges().size() + stores().size());
  for (std::size_t node = 0; node < nodes().size(); ++node) linked.push_back({node});
  for (const EdgeSpec& edge : edges()) linked.push_back({edge.from.node, edge.to});
  for (std::size_t store = 0; store < stores().size(); ++store) {
    if (stores()[store].global_topic) {
      global_stores_.push_back(store);
      continue;
    }
    linked.push_back(users_of(graph_, store));
    if (linked.back().empty()) {
      throw UsageError{fmt::format("store '{}' is given to no processor", stores()[store].name)};
    }
  }
  for (const Group& members : join_overlapping(std::move(linked))) {
    Subtopology& part = subtopologies_.emplace_back();
    Group used;
    for (const std::size_t node : members) {
      part.nodes.push_back(node);
      if (nodes()[node].kind == NodeKind::source) part.sources.push_back(node);
      used.insert(nodes()[node].stores.begin(), nodes()[node].stores.end());
    }
    for (const std::size_t store : used) {
      (stores()[store].global_topic ? part.global_stores : part.stores).push_back(store);
    }
  }
}

void Blueprint::link_subtopologies() {
  const auto feeds = [&](const Subtopology& writer, const Subtopology& reader) {
    return std::ranges::any_of(writer.nodes, [&](std::size_t sink) {
      return nodes()[sink].kind == NodeKind::sink && !nodes()[sink].pick_topic &&
             std::ranges::any_of(reader.sources,
                                 [&](std::size_t source) { return topic(source) == topic(sink); });
    });
  };
  for (Subtopology& reader : subtopologies_) {
    for (std::size_t writer = 0; writer < subtopologies_.size(); ++writer) {
      if (feeds(subtopologies_[writer], reader)) reader.upstream.insert(writer);
    }
  }
  for (std::size_t middle = 0; middle < subtopologies_.size(); ++middle) {
    const Group further = subtopologies_[middle].upstream;
    for (Subtopology& reader : subtopologies_) {
      if (reader.upstream.contains(middle)) reader.upstream.insert(further.begin(), further.end());
    }
  }
}

void Blueprint::group_copartitioned() {
  std::vector<Group> groups;
  for (std::size_t node = 0; node < nodes().size(); ++node) {
    if (nodes()[node].joins || has_broadcast(sources_of_[node]))
      groups.push_back(sources_of_[node]);
  }
  for (std::size_t store = 0; store < stores().size(); ++store) {
    if (stores()[store].global_topic) continue;
    Group& group = groups.emplace_back();
    for (const std::size_t user : users_of(graph_, store)) {
      group.insert(sources_of_[user].begin(), sources_of_[user].end());
    }
  }
  copartitioned_ = join_overlapping(std::move(groups));
}

std::size_t Blueprint::group_of(std::size_t source) const {
  const auto found = std::ranges::find_if(
      copartitioned_, [&](const Group& group) { return group.contains(source); });
  return static_cast<std::size_t>(found - copartitioned_.begin());
}

bool Blueprint::is_fed_from_within(std::size_t source) const {
  for (std::size_t node = 0; node < nodes().size(); ++node) {
    const NodeSpec& sink = nodes()[node];
    if (sink.kind == NodeKind::sink && !sink.pick_topic && topic(node) == topic(source))
      return true;
  }
  return false;
}

bool Blueprint::is_input(const std::string& name) const {
  return std::ranges::any_of(time_graph_.sources_in_order(),
                             [&](std::size_t source) { return reads(source, name); }) ||
         std::ranges::any_of(global_stores_,
                             [&](std::size_t store) { return changelog(store) == name; });
}

std::vector<std::int32_t> Blueprint::flow_order() const {
  std::vector<std::int32_t> order(subtopologies_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int32_t index) {
    const Group& upstream = subtopology(index).upstream;
    return upstream.size() - upstream.count(static_cast<std::size_t>(index));
  });
  return order;
}

bool Blueprint::has_tier(std::int32_t index, std::int32_t tier) const {
  return std::ranges::any_of(subtopology(index).nodes,
                             [&](std::size_t node) { return time_graph_.tier(node) == tier; });
}

std::uint64_t Blueprint::hash() const {
  // Processors are left out: changing one does not change which partitions a task owns.
  std::string shape;
  for (const Subtopology& part : subtopologies_) {
    for (const std::size_t source : part.sources) shape += topic(source) + ',';
    shape += ';';
    for (const std::size_t store : part.stores) {
      const std::int32_t version = stores()[store].value_version();
      shape += changelog(store) + (version > 1 ? fmt::format("@{},", version) : ",");
    }
    shape += '\n';
  }
  return XXH64(shape.data(), shape.size(), 0);
}

}  // namespace weir::detail
