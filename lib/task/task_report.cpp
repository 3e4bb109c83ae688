// What a Task has counted, for the totals and the metrics.

#include "base/clock.hpp"
#include "task/task.hpp"
#include "topology/describe.hpp"

namespace weir::detail {

Totals Task::take_totals() {
  if (const auto expired = std::exchange(core_.stores.environment().expired_writes, 0)) {
    core_.totals.dropped["expired window"] += expired;
  }
  return std::exchange(core_.totals, {});
}

bool Task::report(Meter& meter, const void* owner) {
  const Blueprint& blueprint = core_.environment.blueprint;
  for (const std::size_t node : blueprint.subtopology(core_.id.subtopology).nodes) {
    const NodeSpec& spec = blueprint.nodes()[node];
    meter.add(metric::records, {{"kind", name_of(spec.kind)}, {"node", blueprint.topic(node)}},
              static_cast<double>(std::exchange(core_.node_records[node], 0)));
  }
  const Meter::Labels task{{"task", core_.id.name()}};
  meter.set(metric::cache, task, static_cast<double>(stores().environment().ledger.bytes), owner);
  if (stream_time() != no_time) {
    meter.set(metric::stream_time, task, static_cast<double>(millis(stream_time())) / 1000, owner);
  }
  if (held_.is_used())
    meter.add(metric::out_of_order, task, static_cast<double>(held_.take_out_of_order()));
  bool has_timers = false;
  for (const std::size_t store : blueprint.stores_of(core_.id)) {
    const auto pending = stores().at(store).pending_timers();
    if (!pending) continue;
    const Meter::Labels labels{{"task", core_.id.name()},
                               {"store", blueprint.stores()[store].name}};
    const auto [count, earliest] = *pending;
    has_timers = has_timers || count > 0;
    const Duration overdue = std::max(core_.environment.wall_clock() - earliest, Duration{0});
    meter.set(metric::timers, labels, static_cast<double>(count), owner);
    meter.set(metric::timer_overdue, labels, static_cast<double>(overdue.count()) / 1000, owner);
  }
  stores().release();
  dataflow_.warn_of_lateness(false);
  if (watermark() != no_time) {
    meter.set(metric::watermark, task, static_cast<double>(millis(watermark())) / 1000, owner);
  }
  for (const InputQueue& input : inputs_) {
    meter.set(metric::watermark_held_by, {{"task", core_.id.name()}, {"topic", input.topic()}},
              &input == &slowest_input() ? 1 : 0, owner);
  }
  constexpr std::string_view help = "One of the application's own";
  for (auto& [name, amount] : core_.counters) {
    meter.add({"weir_app_" + name + "_total", help}, {}, std::exchange(amount, 0));
  }
  for (const auto& [name, value] : core_.gauges) {
    meter.set({"weir_app_" + name, help}, task, value, owner);
  }
  for (auto& [name, values] : core_.histograms)
    meter.add({"weir_observed_" + name, help}, {}, values);
  return has_timers;
}

}  // namespace weir::detail
