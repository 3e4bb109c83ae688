#pragma once

#include <list>

#include "audit.hpp"
#include "process.hpp"
#include "scenario.hpp"

namespace weir::simulation {

/// The machines, the broker and the settings that a seed picks, and the faults that strike them.
class Cluster {
 public:
  struct Options {
    std::int64_t most_machines = 5;
    /// Otherwise they may last only seconds.
    bool keeps_tombstones = false;
    bool keeps_disks = false;
  };

  struct Machine {
    Disk disk;
    /// As it was at the last fault, or at the start.
    Disk older = disk;
    Process* process = nullptr;
    const Topology* topology = nullptr;
  };

  /// Says what is still wrong, and nothing once all is well.
  using Complaint = std::function<std::string()>;

  /// `pick_topology` is asked at each start.
  Cluster(Scheduler& time, Options options, std::function<const Topology&()> pick_topology);

  [[nodiscard]] detail::Guarantee guarantee() const { return guarantee_.second; }
  [[nodiscard]] Settings& settings() { return settings_; }
  [[nodiscard]] MemoryBroker& server() { return server_; }
  [[nodiscard]] Audit& audit() { return audit_; }
  [[nodiscard]] std::vector<Machine>& machines() { return machines_; }

  void start_all();
  void restart(Machine& machine);
  /// Stops each process, or with that chance kills it, and lets none start.
  void begin_stop(std::int64_t kill_percent);
  void await_stop();
  /// The end of a run, at which each process must stop cleanly.
  void finish();

  /// Has one fault strike a process or the broker, within a moment.
  void strike();
  /// Gives the time at which it ends.
  Instant note_fault(const std::string& kind, const Host& host, Span length);
  /// A pause, a cut link or an unreliable one.
  void hinder(Host& host, Span length);
  [[nodiscard]] Span pick_fault_length();
  void disturb_until(Instant time) { calm_from_ = std::max(calm_from_, time); }
  [[nodiscard]] bool is_calm_for(Span time) const { return time_.now() >= calm_from_ + time; }

  /// Empty once the plan is settled and even, and all its tasks run.
  [[nodiscard]] std::string unrest(std::size_t tasks);
  /// It is a violation if that takes too long, or if a process fails.
  void await(const Complaint& complaint);
  void await_calm() {
    await([&] { return is_calm_for(10ms) ? "" : "the faults go on"; });
  }
  /// From now on, an error with these words ends every wait, and is no violation.
  void allow_refusal(std::string words) { allowed_refusal_ = std::move(words); }
  void forbid_refusal() { allowed_refusal_.reset(); }
  [[nodiscard]] bool has_refused() const { return has_refused_; }

  [[nodiscard]] std::int64_t& count(const std::string& name) { return counts_[name]; }
  [[nodiscard]] Report report();

 private:
  void start_after(Span delay, Machine& machine);
  void strike_broker(Span length);
  void strike_process(Machine& machine, Span length);
  void judge_failure(const Process& process);

  Scheduler& time_;
  Options options_;
  std::function<const Topology&()> pick_topology_;
  std::pair<const char*, detail::Guarantee> guarantee_;
  std::size_t standbys_ = static_cast<std::size_t>(time_.between(0, 2));
  /// The longer one leaves time to suspect a process before the group misses it.
  Duration session_timeout_ = standbys_ > 0 && time_.percent(70) ? 3000ms : 1500ms;
  Settings settings_;
  Audit audit_{guarantee_.second, session_timeout_};
  Duration tombstone_life_ =
      options_.keeps_tombstones || time_.percent(50) ? Duration{24h} : Duration{6s};
  MemoryBroker server_{tombstone_life_, &audit_};
  bool is_overloaded_ = time_.percent(30);
  std::vector<Machine> machines_{
      static_cast<std::size_t>(time_.between(1, options_.most_machines))};
  std::list<Process> processes_;
  Instant calm_from_;
  /// Starts that were planned before the last stop come to nothing.
  std::int64_t stops_ = 0;
  std::optional<std::string> allowed_refusal_;
  bool has_refused_ = false;
  std::map<std::string, std::int64_t> counts_;
};

}  // namespace weir::simulation
