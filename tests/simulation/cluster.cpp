#include "cluster.hpp"

#include <cstdio>

namespace weir::simulation {
namespace {

constexpr std::array guarantees{std::pair{"exactly_once", detail::Guarantee::exactly_once},
                                std::pair{"at_least_once", detail::Guarantee::at_least_once},
                                std::pair{"at_most_once", detail::Guarantee::at_most_once}};

}  // namespace

Cluster::Cluster(Scheduler& time, Options options, std::function<const Topology&()> pick_topology)
    : time_{time},
      options_{options},
      pick_topology_{std::move(pick_topology)},
      guarantee_{time.one_of(guarantees)} {
  const auto pick = [&](auto... values) {
    const std::array all{values...};
    return std::to_string(time_.one_of(all));
  };
  const std::map<std::string, std::string> chosen{
      {"application.id", application_id},
      {"bootstrap.servers", "memory"},
      {"session.timeout.ms", std::to_string(session_timeout_.count())},
      {"heartbeat.interval.ms", "300"},
      {"metadata.max.age.ms", "2000"},
      {"startup.timeout.ms", "30000"},
      {"log.level", time_.is_logging() ? "debug" : "error"},
      {"processing.guarantee", guarantee_.first},
      {"num.standby.replicas", std::to_string(standbys_)},
      {"commit.interval.ms", pick(100, 200, 500)},
      {"acceptable.recovery.lag", pick(0, 10'000)},
      {"state.cleanup.delay.ms", pick(300, 600'000)},
      {"repartition.purge.interval.ms", pick(300, 1000)},
      {"transaction.timeout.ms", pick(2000, 10'000)}};
  time_.log(time_.outside(), "{} processes", machines_.size());
  for (const auto& [key, value] : chosen) {
    settings_.set(key, value);
    time_.log(time_.outside(), "{}={}", key, value);
  }
}

void Cluster::start_all() {
  for (Machine& machine : machines_) start_after(time_.between(0ms, 300ms), machine);
}

void Cluster::restart(Machine& machine) {
  machine.process->stop();
  start_after(0ms, machine);
}

void Cluster::start_after(Span delay, Machine& machine) {
  disturb_until(time_.now() + delay);
  time_.after(delay, time_.outside(), [this, &machine, stops = stops_] {
    if (stops != stops_) return;
    // The last one still has the lock on the disk.
    if (machine.process != nullptr && !machine.process->host().is_dead &&
        !machine.process->has_ended())
      return start_after(100ms, machine);
    const std::string name = fmt::format(
        "{}{}", static_cast<char>('a' + (&machine - machines_.data())), processes_.size());
    machine.topology = &pick_topology_();
    machine.process = &processes_.emplace_back(
        name, machine.disk,
        Process::Surroundings{*machine.topology, settings_, server_,
                              std::bind_front(&Audit::on_disk_write, &audit_), is_overloaded_});
  });
}

void Cluster::begin_stop(std::int64_t kill_percent) {
  ++stops_;
  for (Process& process : processes_) {
    if (process.is_wanted() && process.state() == State::failed) judge_failure(process);
    process.host().fault = {};
    time_.percent(kill_percent) ? process.kill() : process.stop();
  }
}

void Cluster::await_stop() {
  const auto have_ended = [&] {
    return time_.threads() == 0 && std::ranges::all_of(processes_, &Process::has_ended);
  };
  if (time_.run_until(have_ended, 120s)) return;
  // Nothing can be destroyed while its actors live.
  fmt::print("FAILED: a process does not end. {}\n", audit_.violation());
  static_cast<void>(std::fflush(stdout));
  std::_Exit(1);
}

void Cluster::finish() {
  const bool is_clean = audit_.violation().empty() && !has_refused_;
  begin_stop(is_clean ? 0 : 100);
  await_stop();
  for (const Machine& machine : machines_) {
    if (is_clean && machine.process != nullptr && machine.process->state() == State::failed)
      judge_failure(*machine.process);
  }
}

Instant Cluster::note_fault(const std::string& kind, const Host& host, Span length) {
  time_.log(time_.outside(), "FAULT {} on {}, for {} ms", kind, host.name, length / 1ms);
  ++counts_[kind];
  ++counts_["faults"];
  disturb_until(time_.now() + length);
  return time_.now() + length;
}

Span Cluster::pick_fault_length() {
  return time_.between(0ms, time_.percent(60) ? 800ms : 2 * session_timeout_);
}

void Cluster::strike() {
  Machine& machine = time_.one_of(machines_);
  const Span length = pick_fault_length();
  Process* process = machine.process;
  if (process == nullptr || !process->is_wanted() || process->has_ended() ||
      process->host().fault || time_.percent(12))
    return strike_broker(length);
  Host& host = process->host();
  host.steps_until_fault = time_.between(0, 60);
  host.fault = [this, &machine, length] { strike_process(machine, length); };
  disturb_until(time_.now() + 300ms);
  time_.after(300ms, time_.outside(), [&host] {
    if (host.fault) std::exchange(host.fault, {})();
  });
}

void Cluster::strike_broker(Span length) {
  // A process fails, and says why, if an internal topic vanishes while it sets them up.
  const bool is_any_starting = std::ranges::any_of(processes_, [](const Process& each) {
    return !each.has_ended() && each.host().incarnation() == 0;
  });
  if (is_any_starting || time_.percent(70)) {
    Host& host = server_.host();
    host.paused_until = std::max(host.paused_until, note_fault("stalled_broker", host, length));
    return;
  }
  if (time_.percent(25)) {
    note_fault("lost_heartbeats", server_.host(), session_timeout_);
    if (server_.find(heartbeat_topic) != nullptr) server_.delete_topic(heartbeat_topic);
    return;
  }
  // It lasts until the processes have noticed, and dropped their work.
  note_fault("lost_coordination_log", server_.host(), session_timeout_);
  server_.delete_topic(coordination_topic);
  audit_.on_coordination_log_deleted();
  server_.group(application_id).begin_rebalance("the topic has changed");
}

void Cluster::hinder(Host& host, Span length) {
  const std::int64_t kind = time_.between(0, 4);
  Instant& end = kind < 2    ? host.paused_until
                 : kind == 2 ? host.cut_off_until
                             : host.unreliable_until;
  const char* name = kind < 2 ? "pause" : kind == 2 ? "cut_off" : "lost_and_late_replies";
  end = std::max(end, note_fault(name, host, length));
}

void Cluster::strike_process(Machine& machine, Span length) {
  Host& host = machine.process->host();
  const Disk older = std::exchange(machine.older, machine.disk);
  if (time_.percent(50)) return hinder(host, length);
  if (time_.percent(6)) {
    Instant& end = machine.disk.busy_until;
    end = std::max(end, note_fault("busy_disk", host, length));
    return;
  }
  if (time_.percent(15)) {
    note_fault("stop", host, length);
    machine.process->stop();
    return start_after(length, machine);
  }
  // Long enough for tombstones to come and go.
  if (tombstone_life_ < 1min && time_.percent(15)) length = tombstone_life_ + 3s;
  const std::int64_t fate = options_.keeps_disks ? 2 : time_.between(0, 3);
  note_fault(fate == 0 ? "lost_disk" : fate == 1 ? "stale_disk" : "kill", host, length);
  machine.process->kill();
  // Later, since the kill may have struck within a write.
  if (fate < 2)
    time_.after(0ms, time_.outside(),
                [&machine, disk = fate == 0 ? Disk{} : older] { machine.disk = disk; });
  start_after(length, machine);
}

std::string Cluster::unrest(std::size_t tasks) {
  if (!is_calm_for(500ms)) return "the faults go on";
  const auto& plan = audit_.plan();
  if (!plan || plan->assignments.size() != machines_.size()) return "the plan names others";
  if (!plan->revocations.empty() || !plan->moves.empty()) return "tasks are still moving";
  if (!plan->versions.empty()) return "several versions run";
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
  if (standbys != tasks * std::min(standbys_, machines_.size() - 1)) return "standbys are missing";
  if (!server_.group(application_id).describe().has_assignment) return "the group has no leader";
  return {};
}

void Cluster::judge_failure(const Process& process) {
  if (allowed_refusal_ && process.error().find(*allowed_refusal_) != std::string::npos) {
    has_refused_ = true;
  } else {
    audit_.fail(process.host().name + " has failed: " + process.error());
  }
}

void Cluster::await(const Complaint& complaint) {
  const auto is_done = [&] {
    for (const Process& process : processes_) {
      if (process.is_wanted() && process.state() == State::failed) judge_failure(process);
    }
    return !audit_.violation().empty() || has_refused_ || complaint().empty();
  };
  if (!time_.run_until(is_done, 60s)) audit_.fail("work does not end: " + complaint());
}

Report Cluster::report() {
  counts_["processes"] = std::ssize(machines_);
  counts_["standbys"] = static_cast<std::int64_t>(standbys_);
  counts_["suspects"] = audit_.suspects();
  counts_["mixed_plans"] = audit_.mixed_plans();
  counts_["stale_output"] = audit_.stale_output();
  counts_["events"] = time_.events();
  return {audit_.violation(), guarantee_.first, counts_, time_.fingerprint()};
}

}  // namespace weir::simulation
