#include "scenario.hpp"

#include <fmt/format.h>

#include <deque>

#include "process.hpp"

namespace weir::simulation {
namespace {

using namespace std::chrono_literals;
namespace cluster = detail::cluster;

class Run {
 public:
  explicit Run(const Scenario& scenario)
      : site_{scenario.seed, scenario.can_fence}, world_{site_.world} {
    const bool is_large = scenario.is_large;
    for (auto parts = is_large ? 4 : world_.between(1, 3); parts > 0; --parts) {
      const auto tasks = static_cast<std::int32_t>(is_large ? 500 : world_.between(1, 8));
      shape_.parts.push_back({tasks, true});
    }
    const auto standbys = static_cast<std::size_t>(world_.between(0, 2));
    settings_ = {{standbys, is_large ? 500U : 2U, 2}, 8s, 2 * session_timeout};
    machines_.resize(static_cast<std::size_t>(is_large ? 200 : world_.between(1, 6)));
    for (Machine& machine : machines_) {
      world_.after(world_.between(0ms, 2s), [this, &machine] { start(machine); });
    }
    tick_group();
  }

  Report run() {
    world_.run_for(3s);
    for (auto rounds = world_.between(5, 20); rounds > 0; --rounds) {
      site_.percent_lost = world_.percent(40) ? world_.between(1, 25) : 0;
      for (std::size_t i = 0; i <= machines_.size() / 20; ++i) strike();
      world_.run_for(world_.between(0ms, 5s));
    }
    site_.percent_lost = 0;
    world_.run_for(longest_fault + 10s);
    settle();
    return report();
  }

 private:
  static constexpr Duration longest_fault = 25s;

  struct Machine {
    std::shared_ptr<Disk> disk;
    Process* process = nullptr;
  };

  void tick_group() {
    site_.group.tick();
    world_.after(100ms, [this] { tick_group(); });
  }

  void start(Machine& machine) {
    if (machine.process != nullptr && !machine.process->link().is_dead) {
      return world_.after(500ms, [this, &machine] { start(machine); });
    }
    if (!machine.disk || world_.percent(25)) {
      machine.disk = std::make_shared<Disk>(Disk{world_.between(1, INT64_MAX - 1)});
    }
    machine.process = &lives_.emplace_back(site_, machine.disk, shape_, settings_);
  }

  void strike() {
    Machine& machine = pick(machines_);
    Process& process = *machine.process;
    Link& link = process.link();
    if (link.is_dead || !busy_.insert(&process).second) return;
    ++faults_;
    const Duration length = world_.between(0ms, world_.percent(80) ? 8s : longest_fault);
    switch (world_.between(0, 4)) {
      case 0: process.crash(); break;
      case 1: process.stop(); break;
      case 2: link.pause(); return heal_after(length, process);
      case 3: link.is_cut = true; return heal_after(length, process);
      default:
        for (const TaskId task : process.held()) site_.broker.trim_changelog(task);
        return heal_after(0ms, process);
    }
    world_.after(length, [this, &machine] { start(machine); });
  }

  void heal_after(Duration length, Process& process) {
    world_.after(length, [this, &process] {
      busy_.erase(&process);
      process.link().is_cut = false;
      process.link().resume();
    });
  }

  template <class T>
  T& pick(std::vector<T>& items) {
    return items[static_cast<std::size_t>(world_.between(0, std::ssize(items) - 1))];
  }

  /// What is still wrong; empty once the cluster is at rest and has caught up with `input`.
  std::string unrest(std::int64_t input) {
    std::size_t tasks = 0;
    for (std::int32_t number = 0; const auto& part : shape_.parts) {
      for (TaskId task{number++, 0}; task.partition < part.tasks; ++task.partition, ++tasks) {
        if (site_.broker.committed_offset(task) < input) return "task " + task.name() + " lags";
      }
    }
    const cluster::SharedPlan plan = machines_[0].process->member().log().plan();
    if (!plan || plan->assignments.size() != machines_.size()) return "the plan names others";
    if (!plan->releases.empty() || !plan->moves.empty()) return "tasks are still moving";
    std::size_t standbys = 0;
    for (const Machine& machine : machines_) {
      const auto own = plan->assignments.find(machine.process->member().incarnation());
      if (own == plan->assignments.end()) return "a process is left out";
      const auto& [process, active, standby] = own->second;
      if (active != machine.process->held()) return "a process does not run what it was given";
      if (std::ranges::find_first_of(active, standby) != active.end()) return "two copies meet";
      if (active.size() - (tasks / machines_.size()) > 1) return "the load is uneven";
      standbys += standby.size();
    }
    const std::size_t wanted = std::min(settings_.policy.standby_replicas, machines_.size() - 1);
    return standbys == tasks * wanted ? "" : "the number of standbys is wrong";
  }

  void settle() {
    const std::int64_t input = site_.input_end();
    for (const Instant deadline = world_.now() + 120s; !unrest(input).empty(); world_.run_for(1s)) {
      if (world_.now() > deadline) throw Violation{"after healing, " + unrest(input)};
    }
  }

  Report report() {
    Report report{faults_, 0, 0, site_.broker.coordination_start, world_.fingerprint()};
    cluster::Epoch epoch = 0;
    for (const cluster::LogRecord& record : site_.broker.coordination) {
      const auto* plan = std::get_if<cluster::SharedPlan>(&record);
      if (plan == nullptr) continue;
      ++((*plan)->epoch > epoch ? report.plans : report.rival_plans);
      epoch = std::max(epoch, (*plan)->epoch);
    }
    return report;
  }

  Site site_;
  World& world_;
  cluster::Shape shape_;
  cluster::LeaderSettings settings_;
  std::vector<Machine> machines_;
  std::deque<Process> lives_;
  std::set<const Process*> busy_;
  std::int64_t faults_ = 0;
};

}  // namespace

Report run(const Scenario& scenario) { return Run{scenario}.run(); }

}  // namespace weir::simulation
