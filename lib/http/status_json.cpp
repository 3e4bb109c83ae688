#include <algorithm>
#include <cmath>

#include "http/routes.hpp"
#include "runtime/application.hpp"
#include "topology/describe.hpp"
#include "weir/json.hpp"

namespace weir::detail::http {
namespace {

struct NodeView {
  std::string kind, name, id;
  std::vector<std::size_t> next;
  std::vector<std::string> stores;
  static auto fields() {
    return weir::fields("kind", &NodeView::kind, "name", &NodeView::name, "id", &NodeView::id,
                        "next", &NodeView::next, "stores", &NodeView::stores);
  }
};

struct ProcessView {
  std::string name, endpoint;
  bool is_self = false;
  std::vector<std::string> active, standby;
  static auto fields() {
    return weir::fields("name", &ProcessView::name, "endpoint", &ProcessView::endpoint, "self",
                        &ProcessView::is_self, "active", &ProcessView::active, "standby",
                        &ProcessView::standby);
  }
};

struct MetricView : Metric {
  /// Of a histogram. A bound is left out if it is infinite.
  std::optional<std::int64_t> count = {};
  std::optional<double> median = {}, percentile_99 = {};
  static auto fields() {
    return weir::fields("name", &Metric::name, "labels", &Metric::labels, "value", &Metric::value,
                        "count", &MetricView::count, "median", &MetricView::median, "p99",
                        &MetricView::percentile_99);
  }
};

MetricView view_of(Metric metric) {
  MetricView view{std::move(metric)};
  if (view.buckets.empty()) return view;
  const std::int64_t count = view.count.emplace(view.buckets.back().count);
  const auto bound_of = [&](std::int64_t percent) {
    const double bound = std::ranges::find_if(view.buckets, [&](const Metric::Bucket& bucket) {
                           return bucket.count * 100 >= count * percent;
                         })->bound;
    return std::isfinite(bound) ? std::optional{bound} : std::nullopt;
  };
  view.median = bound_of(50);
  view.percentile_99 = bound_of(99);
  return view;
}

struct StatusView {
  std::string application, state;
  std::vector<NodeView> nodes;
  std::map<std::string, std::string> queryable;
  std::vector<ProcessView> processes;
  std::vector<MetricView> metrics;
  static auto fields() {
    return weir::fields("application", &StatusView::application, "state", &StatusView::state,
                        "nodes", &StatusView::nodes, "queryable", &StatusView::queryable,
                        "processes", &StatusView::processes, "metrics", &StatusView::metrics);
  }
};

void add_topology(const Blueprint& blueprint, StatusView& status) {
  for (const NodeSpec& spec : blueprint.nodes()) {
    NodeView node{name_of(spec.kind), spec.name, blueprint.topic(status.nodes.size())};
    for (const std::size_t store : spec.stores)
      node.stores.push_back(blueprint.stores()[store].name);
    status.nodes.push_back(std::move(node));
  }
  for (const auto& [from, to] : arrows(blueprint)) status.nodes[from].next.push_back(to);
  for (const StoreSpec& store : blueprint.stores()) {
    if (store.options.queryable) status.queryable[store.name] = name_of(store.kind);
  }
}

void add_processes(const TaskLocator::Placement& placement, StatusView& status) {
  if (!placement.plan) return;
  for (const auto& [incarnation, assignment] : placement.plan->assignments) {
    ProcessView process{assignment.process.name, assignment.process.endpoint,
                        incarnation == placement.own};
    for (const TaskId task : assignment.active) process.active.push_back(task.name());
    for (const TaskId task : assignment.standby) process.standby.push_back(task.name());
    status.processes.push_back(std::move(process));
  }
  std::ranges::sort(status.processes, {}, &ProcessView::name);
}

}  // namespace

std::string status_json(const Application& application) {
  const Services& services = ApplicationCore::of(application).services;
  StatusView status{services.config.application_id, std::string{name_of(application.state())}};
  add_topology(services.blueprint, status);
  add_processes(services.locator.placement.get(), status);
  for (Metric& metric : application.metrics()) {
    if (std::isfinite(metric.value)) status.metrics.push_back(view_of(std::move(metric)));
  }
  std::string text;
  json::write(status, text);
  return text;
}

}  // namespace weir::detail::http
