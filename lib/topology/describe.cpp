#include "topology/describe.hpp"

#include <fmt/format.h>

#include <array>

namespace weir::detail {
namespace {

std::string describe_store(const Blueprint& blueprint, std::size_t index) {
  const StoreSpec& store = blueprint.stores()[index];
  const std::string& topic = blueprint.changelog(index);
  std::string log = store.options.logged ? "logged to " + topic : "not logged";
  if (store.global_topic) log = "filled from " + topic + (store.feed ? " by a processor" : "");
  return fmt::format("  store {}: {}, {}, {}\n", store.name, name_of(store.kind),
                     store.options.in_memory ? "in memory" : "on LMDB", log);
}

std::string describe_node(const Blueprint& blueprint, std::size_t index) {
  const NodeSpec& node = blueprint.nodes()[index];
  std::string line = fmt::format("  {} {}", name_of(node.kind), node.name);
  if (node.is_repartition)
    line += fmt::format(" ({} {})", node.is_broadcast ? "broadcast by topic" : "topic",
                        blueprint.topic(index));
  if (node.pick_topic) line += " (topic picked per record)";

  std::vector<std::string_view> stores;
  stores.reserve(node.stores.size());
  for (const std::size_t store : node.stores) stores.emplace_back(blueprint.stores()[store].name);
  if (!stores.empty()) line += fmt::format(" (stores: {})", fmt::join(stores, ", "));

  std::vector<std::string_view> children;
  for (const EdgeSpec& edge : blueprint.edges()) {
    if (edge.from.node == index) children.emplace_back(blueprint.nodes()[edge.to].name);
  }
  if (!children.empty()) line += fmt::format(" -> {}", fmt::join(children, ", "));
  return line + '\n';
}

/// Names hold no character that either language would refuse.
struct Notation {
  std::string_view start, group, end_of_group, processor, topic, store, flow, use, end;
};

std::string draw(const Blueprint& blueprint, const Notation& notation) {
  std::string text{notation.start};
  const auto add = [&](std::string_view pattern, const auto&... parts) {
    text += fmt::format(fmt::runtime(pattern), parts...);
  };
  for (int number = 0; const Subtopology& part : blueprint.subtopologies()) {
    add(notation.group, number++);
    for (const std::size_t node : part.nodes) {
      const NodeSpec& spec = blueprint.nodes()[node];
      add(spec.kind == NodeKind::processor ? notation.processor : notation.topic, node, spec.name);
    }
    for (const std::size_t store : part.stores)
      add(notation.store, store, blueprint.stores()[store].name);
    text += notation.end_of_group;
  }
  for (const std::size_t store : blueprint.global_stores()) {
    add(notation.store, store, blueprint.stores()[store].name);
  }
  for (const auto& [from, to] : arrows(blueprint)) add(notation.flow, from, to);
  for (std::size_t node = 0; node < blueprint.nodes().size(); ++node) {
    for (const std::size_t store : blueprint.nodes()[node].stores) add(notation.use, node, store);
  }
  return text += notation.end;
}

}  // namespace

const char* name_of(NodeKind kind) {
  return std::array{"source", "processor", "sink"}.at(static_cast<std::size_t>(kind));
}

const char* name_of(StoreKind kind) {
  constexpr std::array names{"key-value", "window", "session", "timer", "versioned", "map", "list"};
  return names.at(static_cast<std::size_t>(kind));
}

std::vector<std::pair<std::size_t, std::size_t>> arrows(const Blueprint& blueprint) {
  std::vector<std::pair<std::size_t, std::size_t>> arrows;
  for (const EdgeSpec& edge : blueprint.edges()) arrows.emplace_back(edge.from.node, edge.to);
  const auto& nodes = blueprint.nodes();
  for (std::size_t sink = 0; sink < nodes.size(); ++sink) {
    for (std::size_t source = 0; source < nodes.size(); ++source) {
      if (nodes[sink].kind == NodeKind::sink && nodes[source].kind == NodeKind::source &&
          blueprint.topic(sink) == blueprint.topic(source)) {
        arrows.emplace_back(sink, source);
      }
    }
  }
  return arrows;
}

std::string describe_as_dot(const Blueprint& blueprint) {
  return draw(blueprint, {"digraph topology {\n",
                          "  subgraph cluster_{0} {{\n    label=\"sub-topology {0}\"\n", "  }\n",
                          "    n{} [label=\"{}\"]\n", "    n{} [label=\"{}\" shape=box]\n",
                          "    s{} [label=\"{}\" shape=cylinder]\n", "  n{} -> n{}\n",
                          "  n{} -> s{} [style=dashed dir=none]\n", "}\n"});
}

std::string describe_as_mermaid(const Blueprint& blueprint) {
  return draw(blueprint, {"flowchart TD\n", "  subgraph t{0} [sub-topology {0}]\n", "  end\n",
                          "    n{}([\"{}\"])\n", "    n{}[\"{}\"]\n", "    s{}[(\"{}\")]\n",
                          "  n{} --> n{}\n", "  n{} -.- s{}\n", ""});
}

std::string describe(const Blueprint& blueprint) {
  std::string text;
  int number = 0;
  for (const Subtopology& part : blueprint.subtopologies()) {
    text += fmt::format("sub-topology {}\n", number++);
    for (const std::size_t node : part.nodes) text += describe_node(blueprint, node);
    for (const std::size_t store : part.stores) text += describe_store(blueprint, store);
  }
  if (!blueprint.global_stores().empty()) text += "global\n";
  for (const std::size_t store : blueprint.global_stores())
    text += describe_store(blueprint, store);
  return text;
}

}  // namespace weir::detail
