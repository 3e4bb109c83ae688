#include "runtime/time_sampler.hpp"

#include <condition_variable>
#include <random>

#include "topology/describe.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

/// False if all tasks are idle.
bool sample(Services& services, Seconds weight) {
  std::vector<std::pair<TaskId, std::size_t>> busy;
  {
    const auto [lock, gauges] = services.gauges.lock();
    for (const auto& [task, gauge] : gauges) {
      if (gauge->busy_since.load() != Instant::max()) busy.emplace_back(task, gauge->marker.get());
    }
  }
  const Blueprint& blueprint = services.blueprint;
  for (const auto& [task, node] : busy) {
    const bool is_in_node = node != NodeMarker::none;
    services.meter.add(metric::task_time, {{"task", task.name()}}, weight.count());
    services.meter.add(metric::node_time,
                       {{"kind", is_in_node ? name_of(blueprint.nodes()[node].kind) : "weir"},
                        {"node", is_in_node ? blueprint.topic(node) : "fetching and committing"}},
                       weight.count());
  }
  return !busy.empty();
}

}  // namespace

std::jthread start_time_sampler(Services& services) {
  return std::jthread{[&services](const std::stop_token& stop) {
    std::mutex unshared;
    std::condition_variable_any never;
    // At even intervals it would keep step with the commits.
    std::minstd_rand chance{static_cast<std::uint32_t>(random_id())};
    std::uniform_real_distribution<double> spread{0.5, 1.5};
    std::unique_lock lock{unshared};
    for (int idle_samples = 0; !services.stop.has_stopped;) {
      const Seconds pause = (idle_samples < 50 ? 20ms : 200ms) * spread(chance);
      never.wait_for(lock, stop, pause, [] { return false; });
      if (stop.stop_requested()) return;
      idle_samples = sample(services, pause) ? 0 : std::min(idle_samples + 1, 50);
    }
  }};
}

}  // namespace weir::detail
