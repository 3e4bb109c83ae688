#include "topology/describe.hpp"

#include <fmt/format.h>

#include <array>

namespace weir::detail {
namespace {

std::string describe_store(const Blueprint& blueprint, std::size_t index) {
  constexpr std::array kinds{"key-value", "window", "session", "timer"};
  const StoreSpec& store = blueprint.stores()[index];
  const std::string& topic = blueprint.changelog(index);
  std::string log = store.options.logged ? "logged to " + topic : "not logged";
  if (store.global_topic) log = "filled from " + topic;
  return fmt::format("  store {}: {}, {}, {}\n", store.name,
                     kinds.at(static_cast<std::size_t>(store.kind)),
                     store.options.in_memory ? "in memory" : "on LMDB", log);
}

std::string describe_node(const Blueprint& blueprint, std::size_t index) {
  constexpr std::array kinds{"source", "processor", "sink"};
  const NodeSpec& node = blueprint.nodes()[index];
  std::string line =
      fmt::format("  {} {}", kinds.at(static_cast<std::size_t>(node.kind)), node.name);
  if (node.is_repartition) line += fmt::format(" (topic {})", blueprint.topic(index));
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

}  // namespace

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
