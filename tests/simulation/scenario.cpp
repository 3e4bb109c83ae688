#include "scenario.hpp"

#include <cstdio>
#include <list>

#include "audit.hpp"
#include "payments.hpp"
#include "process.hpp"

namespace weir::simulation {
namespace {

constexpr std::array guarantees{std::pair{"exactly_once", detail::Guarantee::exactly_once},
                                std::pair{"at_least_once", detail::Guarantee::at_least_once},
                                std::pair{"at_most_once", detail::Guarantee::at_most_once}};

class Scenario {
 public:
  Scenario(std::uint64_t seed, bool is_logging) : time_{seed, is_logging} {
    const auto pick = [&](auto... values) {
      const std::array all{values...};
      return std::to_string(time_.one_of(all));
    };
    const std::map<std::string, std::string> chosen{
        {"processing.guarantee", guarantee_.first},
        {"num.standby.replicas", std::to_string(standbys_)},
        {"commit.interval.ms", pick(100, 200, 500)},
        {"acceptable.recovery.lag", pick(0, 10'000)},
        {"state.cleanup.delay.ms", pick(300, 600'000)},
        {"repartition.purge.interval.ms", pick(300, 1000)},
        {"transaction.timeout.ms", pick(2000, 10'000)}};
    for (const auto& [key, value] : chosen) settings_.set(key, value);
    time_.log(time_.outside(), "seed {}: {} processes, {} partitions", seed, machines_.size(),
              partitions_);
    for (const auto& [key, value] : chosen) time_.log(time_.outside(), "{}={}", key, value);
    for (const char* topic : {"payments", "receipts", "notes"})
      server_.create_topic({topic, partitions_});
    for (const char* topic : {"credits", "reminders"})
      server_.create_topic({topic, 1, -1, {{"retention.ms", "5000"}}});
    server_.create_topic({"rates", 2, -1, {{"cleanup.policy", "compact"}}});
    for (std::int64_t id = 0; id < payees; ++id) change_rate(id);
  }

  Report run() {
    for (Machine& machine : machines_) start_after(time_.between(0ms, 300ms), machine);
    const std::int64_t faults = time_.between(3, 7);
    const std::int64_t records = time_.between(200, 260);
    for (std::int64_t round = 0; round <= faults; ++round) {
      if (round > 0) strike();
      for (std::int64_t left = (records + faults) / (faults + 1); left > 0;) {
        for (std::int64_t burst = time_.between(1, 14); burst > 0 && left > 0; --burst, --left)
          pay(time_.between(0, payers - 1));
        if (time_.percent(30)) change_rate(time_.between(0, payees - 1));
        time_.run_for(time_.between(0ms, 250ms));
      }
    }
    if (changes_versions_) finish_rollout();
    await([&] { return time_.now() < calm_from_ + 500ms ? "the faults go on" : unrest(); });
    // Every key's state is shown once more.
    const std::int64_t first_calm = next_id_;
    for (std::int64_t payer = 0; payer < payers; ++payer) pay(payer);
    await([&] { return unrest(); });
    // Timers leave no lag to wait for.
    time_.run_for(450ms);
    stop_all();
    if (const auto broken = find_broken_promise(audit_.history(), guarantee_.second, first_calm))
      audit_.fail(*broken);
    return report();
  }

 private:
  struct Machine {
    Disk disk;
    /// As it was at the last fault, or at the start.
    Disk older = disk;
    Process* process = nullptr;
    std::size_t version = 0;
  };

  /// One process at a time, while payments go on.
  void finish_rollout() {
    last_version_ = static_cast<std::size_t>(time_.between(0, 1));
    for (Machine& machine : machines_) {
      await([&] { return time_.now() < calm_from_ + 10ms ? "the faults go on" : ""; });
      if (machine.version == last_version_) continue;
      machine.process->stop();
      start_after(0ms, machine);
      pay(time_.between(0, payers - 1));
      time_.run_for(time_.between(0ms, 500ms));
    }
  }

  void pay(std::int64_t payer) {
    const std::string key = fmt::format("payer-{}", payer);
    server_.append({"payments", partition_of(key, partitions_)},
                   {key, std::to_string(next_id_++), detail::system_now()});
  }

  void change_rate(std::int64_t id) {
    calm_from_ = std::max(calm_from_, time_.now());
    server_.append({"rates", partition_of(payee_of(id), 2)},
                   {payee_of(id), std::to_string(++rate_), detail::system_now()});
  }

  void start_after(Span delay, Machine& machine) {
    calm_from_ = std::max(calm_from_, time_.now() + delay);
    time_.after(delay, time_.outside(), [this, &machine] {
      if (is_over_) return;
      // The last one still has the lock on the disk.
      if (machine.process != nullptr && !machine.process->host().is_dead &&
          !machine.process->has_ended())
        return start_after(100ms, machine);
      const std::string name = fmt::format(
          "{}{}", static_cast<char>('a' + (&machine - machines_.data())), processes_.size());
      if (changes_versions_)
        machine.version = last_version_.value_or(static_cast<std::size_t>(time_.between(0, 1)));
      around_.topology = versions_.at(machine.version);
      machine.process = &processes_.emplace_back(name, machine.disk, around_);
    });
  }

  /// Gives the time at which it ends.
  Instant note_fault(const std::string& kind, const Host& host, Span length) {
    time_.log(time_.outside(), "FAULT {} on {}, for {} ms", kind, host.name, length / 1ms);
    ++counts_[kind];
    ++counts_["faults"];
    calm_from_ = std::max(calm_from_, time_.now() + length);
    return time_.now() + length;
  }

  void strike() {
    Machine& machine = time_.one_of(machines_);
    const Span length = time_.between(0ms, time_.percent(60) ? 800ms : 2 * session_timeout_);
    Process* process = machine.process;
    if (process == nullptr || !process->is_wanted() || process->host().fault || time_.percent(12))
      return strike_broker(length);
    Host& host = process->host();
    host.steps_until_fault = time_.between(0, 60);
    host.fault = [this, &machine, length] { strike_process(machine, length); };
    calm_from_ = std::max(calm_from_, time_.now() + 300ms);
    time_.after(300ms, time_.outside(), [&host] {
      if (host.fault) std::exchange(host.fault, {})();
    });
  }

  void strike_broker(Span length) {
    // A process fails, and says why, if an internal topic vanishes while it sets them up.
    const bool is_any_starting = std::ranges::any_of(processes_, [](const Process& each) {
      return !each.has_ended() && each.host().incarnation() == 0;
    });
    if (is_any_starting || time_.percent(70)) {
      Host& host = server_.host();
      host.paused_until = std::max(host.paused_until, note_fault("stalled_broker", host, length));
      return;
    }
    // It lasts until the processes have noticed, and dropped their work.
    note_fault("lost_coordination_log", server_.host(), session_timeout_);
    server_.delete_topic(coordination_topic);
    audit_.on_coordination_log_deleted();
    server_.group(application_id).begin_rebalance("the topic has changed");
  }

  void strike_process(Machine& machine, Span length) {
    Host& host = machine.process->host();
    const auto prolong = [&](Instant& end, const std::string& kind) {
      end = std::max(end, note_fault(kind, host, length));
    };
    const Disk older = std::exchange(machine.older, machine.disk);
    switch (time_.between(0, 9)) {
      case 0:
      case 1: return prolong(host.paused_until, "pause");
      case 2: return prolong(host.cut_off_until, "cut_off");
      case 3:
      case 4: return prolong(host.unreliable_until, "lost_and_late_replies");
      case 5:
        if (time_.percent(30)) return prolong(machine.disk.busy_until, "busy_disk");
        note_fault("stop", host, length);
        machine.process->stop();
        return start_after(length, machine);
      default: break;
    }
    // Long enough for tombstones to come and go.
    if (tombstone_life_ < 1min && time_.percent(15)) length = tombstone_life_ + 3s;
    const std::int64_t fate = time_.between(0, 3);
    note_fault(fate == 0 ? "lost_disk" : fate == 1 ? "stale_disk" : "kill", host, length);
    machine.process->kill();
    // Later, since the kill may have struck within a write.
    if (fate < 2)
      time_.after(0ms, time_.outside(),
                  [&machine, disk = fate == 0 ? Disk{} : older] { machine.disk = disk; });
    start_after(length, machine);
  }

  /// What is still wrong; empty once the cluster is at rest and has committed all its input.
  std::string unrest() {
    const auto& plan = audit_.plan();
    if (!plan || plan->assignments.size() != machines_.size()) return "the plan names others";
    if (!plan->revocations.empty() || !plan->moves.empty()) return "tasks are still moving";
    if (!plan->versions.empty()) return "several versions run";
    const auto tasks = (last_version_ == 1U ? 4 : 2) * static_cast<std::size_t>(partitions_);
    std::size_t standbys = 0;
    for (const Machine& machine : machines_) {
      const Host& host = machine.process->host();
      const auto own = plan->assignments.find(detail::cluster::Incarnation{host.incarnation()});
      if (machine.process->state() != State::running) return host.name + " is not running";
      if (own == plan->assignments.end()) return host.name + " is left out";
      const auto& [process, active, standby] = own->second;
      if (std::ranges::find_first_of(active, standby) != active.end()) return "two copies meet";
      if (active.size() - (tasks / machines_.size()) > 1) return "the load is uneven";
      standbys += standby.size();
    }
    if (standbys != tasks * std::min(standbys_, machines_.size() - 1))
      return "standbys are missing";
    if (!server_.group(application_id).describe().has_assignment) return "the group has no leader";
    for (const auto& [place, records] : audit_.history().records) {
      const bool is_input = place.topic == "payments" || place.topic == debits_topic;
      if (is_input && audit_.processed(place) <= records.rbegin()->first)
        return place.name() + " lags";
    }
    return {};
  }

  void await(const std::function<std::string()>& complaint) {
    const auto is_done = [&] {
      for (const Process& process : processes_) {
        if (process.is_wanted() && process.state() == State::failed)
          audit_.fail(process.host().name + " has failed: " + process.error());
      }
      return !audit_.violation().empty() || complaint().empty();
    };
    if (!time_.run_until(is_done, 60s)) audit_.fail("work does not end: " + complaint());
  }

  void stop_all() {
    is_over_ = true;
    for (Process& process : processes_)
      audit_.violation().empty() ? process.stop() : process.kill();
    const auto have_ended = [&] {
      return time_.threads() == 0 && std::ranges::all_of(processes_, &Process::has_ended);
    };
    if (!time_.run_until(have_ended, 120s)) {
      // Nothing can be destroyed while its actors live.
      fmt::print("FAILED: a process does not end. {}\n", audit_.violation());
      static_cast<void>(std::fflush(stdout));
      std::_Exit(1);
    }
    for (const Machine& machine : machines_) {
      if (machine.process != nullptr && machine.process->state() == State::failed)
        audit_.fail(machine.process->host().name +
                    " has failed to stop: " + machine.process->error());
    }
  }

  Report report() {
    counts_["processes"] = std::ssize(machines_);
    counts_["standbys"] = static_cast<std::int64_t>(standbys_);
    counts_["records"] = next_id_ - 1;
    counts_["suspects"] = audit_.suspects();
    counts_["mixed_plans"] = audit_.mixed_plans();
    counts_["events"] = time_.events();
    counts_["zombie_output"] = audit_.history().has_zombie_output ? 1 : 0;
    return {audit_.violation(), guarantee_.first, counts_, time_.fingerprint()};
  }

  Scheduler time_;
  std::pair<const char*, detail::Guarantee> guarantee_ = time_.one_of(guarantees);
  std::int32_t partitions_ = static_cast<std::int32_t>(time_.between(1, 3));
  std::size_t standbys_ = static_cast<std::size_t>(time_.between(0, 2));
  bool is_slow_ = time_.percent(40);
  bool has_memory_store_ = time_.percent(20);
  std::array<Topology, 2> versions_{payments_topology(is_slow_, has_memory_store_, false),
                                    payments_topology(is_slow_, has_memory_store_, true)};
  /// Then each start picks one, until all are brought to the last.
  bool changes_versions_ = time_.percent(25);
  std::optional<std::size_t> last_version_;
  /// The longer one leaves time to suspect a process before the group misses it.
  Duration session_timeout_ = standbys_ > 0 && time_.percent(70) ? 3000ms : 1500ms;
  Settings settings_{{"application.id", application_id},
                     {"bootstrap.servers", "memory"},
                     {"session.timeout.ms", std::to_string(session_timeout_.count())},
                     {"heartbeat.interval.ms", "300"},
                     {"metadata.max.age.ms", "2000"},
                     {"startup.timeout.ms", "30000"},
                     {"log.level", time_.is_logging() ? "debug" : "error"}};
  Audit audit_{guarantee_.second, session_timeout_};
  Duration tombstone_life_ = time_.percent(50) ? Duration{24h} : Duration{6s};
  MemoryBroker server_{tombstone_life_, &audit_};
  Process::Surroundings around_{versions_.front(), settings_, server_,
                                std::bind_front(&Audit::on_disk_write, &audit_), time_.percent(30)};
  std::vector<Machine> machines_{static_cast<std::size_t>(time_.between(1, 5))};
  std::list<Process> processes_;
  std::int64_t next_id_ = 1;
  std::int64_t rate_ = 0;
  Instant calm_from_;
  bool is_over_ = false;
  std::map<std::string, std::int64_t> counts_;
};

}  // namespace

Report run_scenario(std::uint64_t seed, bool is_logging) {
  return Scenario{seed, is_logging}.run();
}

}  // namespace weir::simulation
