#include "reshard.hpp"

#include "job_run.hpp"
#include "maintenance/reshard.hpp"

namespace weir::simulation {
namespace {

void kill(Cluster& cluster, Host& host) {
  constexpr std::array stages{"outside", "processing", "copying", "erasing"};
  const auto phase = cluster.audit().reshard_phase();
  cluster.note_fault(
      fmt::format("reshard_killed_{}", stages.at(phase ? static_cast<std::size_t>(*phase) : 0)),
      host, 0ms);
  host.is_dead = true;
}

/// Most requests are made before the first commit, so faults are also aimed by counting commits.
void plan_fault(Cluster& cluster, Host& host) {
  Scheduler& time = scheduler();
  const auto arm = [&cluster, &host](std::int64_t most_steps) {
    host.steps_until_fault = scheduler().between(0, most_steps);
    host.fault = [&cluster, &host] {
      scheduler().percent(70) ? kill(cluster, host)
                              : cluster.hinder(host, cluster.pick_fault_length());
    };
  };
  if (time.percent(30)) return arm(500);
  cluster.audit().on_reshard_commit = [arm, left = time.between(0, 6)]() mutable {
    if (left-- == 0) arm(scheduler().percent(50) ? 20 : 200);
  };
}

}  // namespace

void reshard_until_done(Cluster& cluster, const Topology& topology, const Action& meanwhile) {
  Scheduler& time = scheduler();
  Audit& audit = cluster.audit();
  Disk spare;
  for (std::int64_t faults = time.between(0, 4); audit.violation().empty(); --faults) {
    if (faults < 0) cluster.await_calm();
    const bool was_calm = cluster.is_calm_for(0ms);
    const std::int64_t faults_before = cluster.count("faults");
    ++cluster.count("reshard_runs");
    const JobRun run{"reshard",
                     {topology, cluster.settings(), cluster.server(),
                      time.percent(30) ? spare : time.one_of(cluster.machines()).disk,
                      std::bind_front(&Audit::on_disk_write, &audit)},
                     detail::maintenance::reshard};
    if (faults > 0) plan_fault(cluster, run.host());
    time.run_for(time.between(0ms, 300ms));
    meanwhile();
    if (!time.run_until([&] { return time.threads() == 0; }, 60s)) {
      audit.fail("the reshard does not end");
      run.host().is_dead = true;
      cluster.await_stop();
    }
    run.host().fault = {};
    audit.on_reshard_commit = {};
    if (!run.error() && !run.host().is_dead) return;
    if (was_calm && cluster.count("faults") == faults_before)
      audit.fail("the reshard has failed: " + run.error().value_or(""));
    run.host().is_dead = true;
  }
}

}  // namespace weir::simulation
