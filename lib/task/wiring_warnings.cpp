#include "task/wiring_warnings.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weir::detail {
namespace {

thread_local std::vector<DeclaredOutput>* outputs_being_declared = nullptr;

/// Whether anything but this node can read one of its stores.
bool shows_a_store(const Blueprint& blueprint, std::size_t node) {
  return std::ranges::any_of(blueprint.nodes()[node].stores, [&](std::size_t store) {
    const StoreSpec& spec = blueprint.stores()[store];
    const auto users = std::ranges::count_if(blueprint.nodes(), [&](const NodeSpec& each) {
      return std::ranges::count(each.stores, store) > 0;
    });
    return !spec.global_topic && (spec.options.queryable || users > 1);
  });
}

}  // namespace

void declare_output(Port* const* port, bool may_be_unwired) {
  if (outputs_being_declared != nullptr) outputs_being_declared->push_back({port, may_be_unwired});
}

std::unique_ptr<ProcessorBase> build_processor(const NodeSpec& spec, const StoreFinder& find_store,
                                               std::vector<DeclaredOutput>& outputs) {
  const absl::Cleanup restore = [outer = std::exchange(outputs_being_declared, &outputs)] {
    outputs_being_declared = outer;
  };
  return std::unique_ptr<ProcessorBase>{spec.build(find_store)};
}

std::vector<std::string> wiring_warnings(const Blueprint& blueprint, std::size_t node,
                                         ProcessorBase* processor,
                                         const std::vector<DeclaredOutput>& outputs) {
  std::set<Port* const*> taken;
  const auto take = [&](const Outlet& outlet) {
    if (outlet.node == node) taken.insert(outlet.port ? &outlet.port(*processor) : nullptr);
  };
  for (const EdgeSpec& edge : blueprint.edges()) take(edge.from);
  std::ranges::for_each(blueprint.discarded(), take);

  const NodeSpec& spec = blueprint.nodes()[node];
  std::vector<std::string> warnings;
  const auto warn_unwired = [&](std::string_view what) {
    warnings.push_back(
        fmt::format("nothing is connected to {} '{}', so its records go nowhere. If that is "
                    "meant, give the flow to Topology::discard",
                    what, spec.name));
  };
  if (processor == nullptr && taken.empty()) warn_unwired("the source");
  for (std::size_t place = 0; place < outputs.size(); ++place) {
    if (outputs[place].may_be_unwired || taken.contains(outputs[place].port)) continue;
    warn_unwired(outputs.size() == 1
                     ? "the output of"
                     : fmt::format("output {} of the {} declared in", place + 1, outputs.size()));
  }
  if (warnings.empty() && taken.empty() && !outputs.empty() && !shows_a_store(blueprint, node)) {
    warn_unwired("any output of");
  }
  const auto is_local = [&](std::size_t store) { return !blueprint.stores()[store].global_topic; };
  if (spec.follows_new_key && std::ranges::any_of(spec.stores, is_local)) {
    warnings.push_back(fmt::format(
        "'{}' has a store, but the key may have changed since its input was partitioned, so one "
        "key's state may be split among tasks. Call repartition before it, or "
        "mark_as_partitioned if equal keys already share a task",
        spec.name));
  }
  return warnings;
}

}  // namespace weir::detail
