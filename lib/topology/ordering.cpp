#include "topology/ordering.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "topology/blueprint.hpp"
#include "weir/detail/packing.hpp"
#include "weir/serde.hpp"

namespace weir::detail {
namespace {

/// If the processor needs order, the name that its waiting records go by.
std::optional<std::string> name_of_order(const Blueprint& blueprint, const NodeSpec& node) {
  if (node.takes_any_order) return std::nullopt;
  for (const std::size_t store : node.stores) {
    if (blueprint.stores()[store].timer_clock == Clock::watermark)
      return blueprint.stores()[store].name;
  }
  return node.goes_by_watermark ? std::optional{node.name} : std::nullopt;
}

/// Whether the watermark of any of the others waits for the source's records.
bool feeds_any(const Blueprint& blueprint, std::size_t source,
               const std::set<std::size_t>& others) {
  return std::ranges::any_of(
      others, [&](std::size_t other) { return blueprint.time_graph().feeds(source, other); });
}

/// Adds the sources that share a store with these, so that its entries move in step with them.
void add_tables(const Blueprint& blueprint, std::set<std::size_t>& sources) {
  const TimeGraph& graph = blueprint.time_graph();
  std::int32_t last_tier = 0;
  for (const std::size_t source : sources) last_tier = std::max(last_tier, graph.tier(source));
  for (const std::set<std::size_t>& group : blueprint.copartitioned()) {
    if (std::ranges::find_first_of(group, sources) == group.end()) continue;
    for (const std::size_t other : group) {
      if (graph.tier(other) > last_tier || graph.source(other).closes_cycle) continue;
      const auto feeds_it = [&](std::size_t each) { return feeds_any(blueprint, each, {other}); };
      if (!feeds_any(blueprint, other, sources) && std::ranges::none_of(sources, feeds_it))
        sources.insert(other);
    }
  }
}

/// Whether their records come in order by themselves.
bool need_no_store(const Blueprint& blueprint, const std::set<std::size_t>& sources) {
  return sources.size() == 1 && !blueprint.nodes()[*sources.begin()].pattern &&
         blueprint.time_graph().source(*sources.begin()).writers.empty();
}

void check_order_reaches(const Blueprint& blueprint, const Graph& graph, const Ordering& ordering,
                         std::size_t node) {
  const NodeSpec& spec = blueprint.nodes()[node];
  std::vector<Outlet> inputs;
  for (const EdgeSpec& edge : blueprint.edges()) {
    if (edge.to == node) inputs.push_back(edge.from);
  }
  const auto refuse = [&](const std::string& cause) {
    throw UsageError{fmt::format(
        "'{}' needs its records in order of time, but {}. Give it all of them through one "
        "in_time_order, or declare takes_any_order if it compares times itself",
        spec.name, cause)};
  };
  if (const NodeSpec* reorderer = graph.reorderer_of(inputs))
    refuse(fmt::format("'{}' keeps rows back, with no repartition after it", reorderer->name));
  const std::set<std::size_t>& sources = blueprint.sources_of(node);
  const bool is_sorted = std::ranges::any_of(blueprint.edges(), [&](const EdgeSpec& edge) {
    return blueprint.nodes()[edge.from.node].row_order == RowOrder::sorted &&
           blueprint.time_graph().feeds_within_task(edge.from.node, node);
  });
  if (!is_sorted && !std::ranges::includes(ordering.sources, sources) &&
      (spec.max_disorder > Duration{0} || !need_no_store(blueprint, sources)))
    refuse("its task cannot hold them, since it also waits for what they lead to");
}

StoreSpec held_store(std::string name) {
  const auto key_of = [](std::string_view bytes) {
    return std::optional<std::string>{HeldKey::parse(bytes).key};
  };
  StoreSpec store{std::move(name),
                  StoreKind::key_value,
                  {codec_of(serde::string), codec_of(serde::string)},
                  {.partition_key = key_of}};
  store.holds_inputs = true;
  return store;
}

}  // namespace

Ordering plan_ordering(const Blueprint& blueprint, const Subtopology& part, Graph& graph) {
  Ordering ordering;
  // The least name, so that it does not change with the order of the program's lines.
  std::optional<std::pair<std::string, std::size_t>> first;
  for (const std::size_t node : part.nodes) {
    const auto name = name_of_order(blueprint, blueprint.nodes()[node]);
    if (!name) continue;
    if (!first || *name < first->first) first = {*name, node};
    ordering.delay = std::max(ordering.delay, blueprint.nodes()[node].max_disorder);
    ordering.sources.merge(std::set{blueprint.sources_of(node)});
  }
  if (!first) return ordering;
  // A record would wait for a watermark that waits for it.
  std::erase_if(ordering.sources, [&, all = ordering.sources](std::size_t source) {
    return feeds_any(blueprint, source, all);
  });
  add_tables(blueprint, ordering.sources);
  for (const std::size_t node : part.nodes) {
    if (name_of_order(blueprint, blueprint.nodes()[node]))
      check_order_reaches(blueprint, graph, ordering, node);
  }

  if (ordering.delay <= Duration{0} && need_no_store(blueprint, ordering.sources)) return ordering;
  const auto known = std::ranges::find_if(
      part.stores, [&](std::size_t store) { return blueprint.stores()[store].holds_inputs; });
  ordering.store = known != part.stores.end()
                       ? *known
                       : graph.add_store_to(first->second, held_store(first->first + "-held"));
  return ordering;
}

void check_order_is_stated(const Blueprint& blueprint, std::size_t node) {
  const NodeSpec& spec = blueprint.nodes()[node];
  // One that keeps windows or versions sorts its records into them.
  const auto expires = [&](std::size_t store) { return blueprint.stores()[store].expires(); };
  if (spec.takes_any_order || name_of_order(blueprint, spec) ||
      std::ranges::any_of(spec.stores, expires) ||
      need_no_store(blueprint, blueprint.sources_of(node)))
    return;
  throw UsageError{
      "a processor with a schedule on the watermark must declare `static constexpr bool "
      "goes_by_watermark = true`, so that its records are put in order with that schedule"};
}

HeldKey HeldKey::parse(std::string_view bytes) {
  Unpacker in{bytes};
  const Timestamp time = in.time();
  std::string_view topic = in.bytes().value_or("");
  const bool is_broadcast = topic.empty();
  if (is_broadcast) topic = in.bytes().value_or("");
  return {time, topic, in.number<std::int64_t>() ^ INT64_MIN, in.bytes(), is_broadcast};
}

std::string HeldKey::bytes() const {
  std::string all;
  pack(time, all);
  // No topic's name sorts before the empty one.
  if (is_broadcast) pack("", all);
  pack(topic, all);
  append_big_endian(offset ^ INT64_MIN, all);
  pack(key, all);
  return all;
}

}  // namespace weir::detail
