#include "topology/reach.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weir::detail {
namespace {

/// Each after those that lead to its start.
std::vector<const EdgeSpec*> edges_in_order(const Blueprint& blueprint) {
  std::vector<const EdgeSpec*> edges;
  edges.reserve(blueprint.edges().size());
  for (const EdgeSpec& edge : blueprint.edges()) edges.push_back(&edge);
  std::ranges::stable_sort(edges, {},
                           [&](const EdgeSpec* edge) { return blueprint.depth(edge->from.node); });
  return edges;
}

bool changes_keys(const Blueprint& blueprint, const Outlet& outlet) {
  const NodeSpec& node = blueprint.nodes()[outlet.node];
  const auto brings_that_type = [&](const EdgeSpec& edge) {
    return edge.to == outlet.node && edge.from.key_type == outlet.key_type;
  };
  return node.kind == NodeKind::processor &&
         (node.changes_keys || std::ranges::none_of(blueprint.edges(), brings_that_type));
}

}  // namespace

std::size_t writer_of(const Blueprint& blueprint, std::size_t store) {
  const auto writer = std::ranges::find_if(blueprint.nodes(), [&](const NodeSpec& node) {
    return std::ranges::count(node.stores, store) > 0;
  });
  return static_cast<std::size_t>(writer - blueprint.nodes().begin());
}

std::optional<std::size_t> source_of_table(const Blueprint& blueprint, std::size_t store) {
  for (const std::size_t source : blueprint.time_graph().sources_in_order()) {
    if (blueprint.topic(source) == blueprint.stores()[store].options.source_topic) return source;
  }
  return std::nullopt;
}

std::set<std::size_t> sources_behind(const Blueprint& blueprint, std::size_t node) {
  std::set<std::size_t> sources;
  for (std::vector<std::size_t> open{node}; !open.empty();) {
    const std::size_t next = open.back();
    open.pop_back();
    for (const std::size_t source : blueprint.sources_of(next)) {
      // A repartition's sink is the node just before its source.
      if (sources.insert(source).second && blueprint.nodes()[source].is_repartition)
        open.push_back(source - 1);
    }
  }
  return sources;
}

Repeats repeats_at(const Blueprint& blueprint, std::size_t node) {
  const std::vector<NodeSpec>& nodes = blueprint.nodes();
  if (nodes[node].kind == NodeKind::processor) {
    const auto shares_store = [&](const NodeSpec& other) {
      return &other != &nodes[node] &&
             std::ranges::find_first_of(other.stores, nodes[node].stores) != other.stores.end();
    };
    const auto expires = [&](std::size_t store) {
      return blueprint.stores()[store].options.time_to_live.has_value();
    };
    const bool is_seen = std::ranges::any_of(nodes, shares_store) ||
                         std::ranges::any_of(nodes[node].stores, expires);
    return is_seen ? Repeats::matter : nodes[node].repeats;
  }
  const auto reads = [&](const EdgeSpec& edge) {
    return blueprint.topic(edge.from.node) == blueprint.topic(node);
  };
  if (!nodes[node].is_repartition || std::ranges::count_if(blueprint.edges(), reads) != 1)
    return Repeats::matter;
  const EdgeSpec& edge = *std::ranges::find_if(blueprint.edges(), reads);
  const bool may_wait =
      std::ranges::any_of(blueprint.subtopologies(), [&](const Subtopology& part) {
        return std::ranges::count(part.ordering.sources, edge.from.node) > 0;
      });
  // Only the reader knows which records are late for a window, and it must keep those whole.
  const auto has_windows = [&](std::size_t store) {
    return blueprint.stores()[store].has_windows();
  };
  if (may_wait || nodes[edge.to].kind != NodeKind::processor ||
      std::ranges::any_of(nodes[edge.to].stores, has_windows))
    return Repeats::matter;
  return repeats_at(blueprint, edge.to);
}

bool feeds(const Blueprint& blueprint, std::size_t from, std::size_t to) {
  const TimeGraph& graph = blueprint.time_graph();
  return graph.feeds_within_task(from, to) ||
         std::ranges::any_of(sources_behind(blueprint, to), [&](std::size_t source) {
           return blueprint.nodes()[source].is_repartition &&
                  graph.feeds_within_task(from, source - 1);
         });
}

std::set<std::size_t> stores_fed_by(const Blueprint& blueprint, const Subtopology& part) {
  std::set<std::size_t> stores;
  for (const Subtopology& other : blueprint.subtopologies()) {
    for (const std::size_t store : other.stores) {
      if (!blueprint.stores()[store].options.logged) continue;
      const std::set<std::size_t> sources = sources_behind(blueprint, writer_of(blueprint, store));
      if (&other == &part || std::ranges::find_first_of(sources, part.sources) != sources.end())
        stores.insert(store);
    }
  }
  return stores;
}

std::set<std::size_t> stores_relying_on(const Blueprint& blueprint, std::size_t source) {
  if (blueprint.nodes()[source].is_repartition && !blueprint.nodes()[source].is_hashed) return {};
  std::set<std::size_t> reached{source};
  std::set<std::size_t> stores;
  for (const EdgeSpec* edge : edges_in_order(blueprint)) {
    if (!reached.contains(edge->from.node) || edge->from.is_marked_as_partitioned) continue;
    reached.insert(edge->to);
    for (const std::size_t store : blueprint.nodes()[edge->to].stores) {
      if (!blueprint.stores()[store].global_topic) stores.insert(store);
    }
  }
  return stores;
}

void check_keys_stay(const Blueprint& blueprint, const Subtopology& part) {
  // By node, the one that has changed the keys ahead of it.
  std::map<std::size_t, std::size_t> changers;
  for (const EdgeSpec* edge : edges_in_order(blueprint)) {
    const Outlet& from = edge->from;
    if (from.is_marked_as_partitioned || std::ranges::count(part.nodes, from.node) == 0) continue;
    const bool is_changed_here = changes_keys(blueprint, from);
    if (!is_changed_here && !changers.contains(from.node)) continue;
    const std::size_t changer = changers[edge->to] =
        is_changed_here ? from.node : changers.at(from.node);
    for (const std::size_t index : blueprint.nodes()[edge->to].stores) {
      const StoreSpec& store = blueprint.stores()[index];
      if (store.global_topic || store.options.partition_key ||
          store.codecs.key->traits().bare_type != from.key_type)
        continue;
      throw UsageError{fmt::format(
          "'{}' changes the key ahead of '{}', so one key's entries in store '{}' would be split "
          "among tasks. Put a repartition between them, or mark_as_partitioned if equal keys "
          "already share a task",
          blueprint.nodes()[changer].name, blueprint.nodes()[edge->to].name, store.name)};
    }
  }
}

}  // namespace weir::detail
