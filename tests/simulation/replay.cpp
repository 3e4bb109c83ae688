#include <unistd.h>

#include <cstdio>
#include <list>

#include "commit/commit_metadata.hpp"
#include "job_run.hpp"
#include "maintenance/backups.hpp"
#include "pipeline.hpp"
#include "process.hpp"
#include "scenario.hpp"
#include "snapshot/snapshot_files.hpp"

namespace weir::simulation {
namespace {

/// Keeps what is committed to each topic.
class Recorder final : public BrokerObserver {
 public:
  void on_record(const TopicPartition& place, const LoggedRecord& record, Sender sender) override {
    if (place.topic.starts_with("replay-") || sender == resharder) return;
    const std::int64_t value =
        record.value ? Serde{serde::int64}.from_bytes(*record.value) : replay::Pipeline::erased;
    const std::int64_t time = detail::millis(record.time);
    scheduler().log(scheduler().outside(), "{}: {} = {} at {}", place.name(),
                    record.key.value_or(""), value, time);
    topics[place.topic].push_back({record.key.value_or(""), value, time});
    if (!record.transaction) early_topics.insert(place.topic);
  }
  void on_offsets(const broker::CommittedOffsets& offsets, Sender /*by*/) override {
    if (!keeps_commits) return;
    Commit& commit = commits_.emplace_back(Commit{offsets});
    for (const auto& [topic, events] : topics) commit.sizes[topic] = events.size();
  }

  /// Forgets what was committed after the snapshot. False if its offsets were never all in force.
  bool go_back_to(const format::Snapshot& snapshot) {
    std::map<TopicPartition, detail::Checkpoint> wanted;
    for (const auto& each : snapshot.offsets()) {
      const TopicPartition place{each.topic(), each.partition()};
      wanted[place] = detail::decode_checkpoint({{place, {each.offset(), each.metadata()}}});
    }
    std::map<TopicPartition, detail::Checkpoint> in_force;
    Commit last;
    for (auto commit = commits_.begin(); in_force != wanted; last = *commit++) {
      if (commit == commits_.end()) return false;
      for (const auto& each : commit->offsets)
        in_force[each.first] = detail::decode_checkpoint({each});
    }
    for (auto& [topic, events] : topics) events.resize(last.sizes[topic]);
    return true;
  }

  bool keeps_commits = false;
  std::map<std::string, replay::Events> topics;
  std::set<std::string> early_topics;

 private:
  struct Commit {
    broker::CommittedOffsets offsets;
    std::map<std::string, std::size_t> sizes = {};
  };

  std::vector<Commit> commits_;
};

/// Leaves each event as often as it is expected, or else once.
replay::Events without_repeats(const replay::Events& events, const replay::Events& expected) {
  std::map<replay::Event, std::int64_t> copies;
  replay::Events kept;
  for (const replay::Event& event : events) {
    const std::int64_t copy = ++copies[event];
    if (copy == 1 || copy <= std::ranges::count(expected, event)) kept.push_back(event);
  }
  return kept;
}

/// Processes that start at different times run the input to its end. It is a backlog, or comes in
/// order of time while they run, or a loader then fills one partition after another. Under
/// at-most-once a kill may lose records, so there they only pause.
class Replay {
 public:
  Replay(std::uint64_t seed, bool is_logging, bool restores)
      : time_{seed, is_logging},
        restores_{restores},
        pipeline_{replay::make_pipeline(seed, [this](std::int32_t partition) {
          time_.spend(time_.between(0ms, slowness_.at(static_cast<std::size_t>(partition))));
        })} {
    for (Span& slowness : slowness_) slowness = time_.percent(50) ? 0ms : time_.between(0ms, 16ms);
    for (const std::string& topic : pipeline_.topics)
      server_.create_topic({topic, pipeline_.partitions, -1, {{"retention.ms", "-1"}}});
    if (way_ == "live" && time_.percent(70)) settings_.set("idle.after.ms", "0");
    time_.log(time_.outside(), "{}", pipeline_.topology.describe());
  }

  Report run() {
    ++counts_[way_];
    if (restores_) plan_snapshot();
    if (way_ == "backlog") {
      for (const auto& each : pipeline_.input) append(each);
    } else {
      run_while_input_comes();
    }
    around_.until = Until::end_of_complete_input;
    start_and_strike();
    await_end();
    if (restores_) go_back_and_run_again();
    for (const std::string& step : pipeline_.steps) ++counts_[step];
    if (restores_) std::filesystem::remove_all(folder_);
    counts_["processes"] = std::ssize(machines_);
    return {violation(), guarantee_, counts_, time_.fingerprint()};
  }

 private:
  using Input = decltype(replay::Pipeline::input)::value_type;

  void append(const Input& input) {
    const auto& [topic, partition, event] = input;
    server_.append({topic, partition}, {event.key, Serde{serde::int64}.to_bytes(event.value),
                                        detail::timestamp(event.time)});
  }

  /// The job is killed or paused at random, and run again until it has succeeded.
  void run_job(const std::string& name, const JobRun::Job& job, std::int64_t faults) {
    const JobRun& run = jobs_.emplace_back(
        name, JobRun::Surroundings{pipeline_.topology, settings_, server_, scratch_.emplace_back()},
        job);
    Host& host = run.host();
    if (faults > 0) {
      host.steps_until_fault = time_.between(0, time_.percent(50) ? 150 : 600);
      host.fault = [this, &host, name] {
        const bool kills = time_.percent(60);
        ++counts_[name + (kills ? "_killed" : "_paused")];
        host.is_dead = kills;
        if (!kills) host.paused_until = time_.now() + time_.between(0ms, 3s);
      };
    }
    look_after(run, [=, this, &run] {
      if (!run.error() && !run.host().is_dead) return void(has_job_ = false);
      const bool is_too_early = run.error().value_or("").starts_with("no application");
      if (!run.host().is_dead && !is_too_early) {
        job_failure_ = name + " has failed: " + run.error().value_or("");
        return void(has_job_ = false);
      }
      run_job(name, job, faults - (is_too_early ? 0 : 1));
    });
  }

  void look_after(const JobRun& run, const Action& then) {
    time_.after(50ms, time_.outside(), [this, &run, then] {
      if (!run.has_ended()) return look_after(run, then);
      run.host().fault = {};
      then();
    });
  }

  void plan_snapshot() {
    recorder_.keeps_commits = has_job_ = true;
    settings_.set("state.dir", folder_ / "state");
    settings_.set("repartition.purge.interval.ms", "100");
    // A host that is dead still runs on this machine, and may have finished its files.
    const auto take = [this](auto& deployment) {
      if (std::filesystem::exists(folder_ / "snapshot/manifest"))
        std::filesystem::remove_all(folder_ / "snapshot");
      detail::maintenance::take_snapshot(deployment, folder_ / "snapshot");
    };
    time_.after(time_.between(500ms, way_ == "backlog" ? 2s : 6s), time_.outside(),
                [this, take] { run_job("snapshot", take, time_.between(0, 2)); });
  }

  void go_back_and_run_again() {
    const std::string fault = violation();
    if (!fault.empty()) return void(job_failure_ = fault);
    const format::Snapshot snapshot = detail::read_snapshot_manifest(folder_ / "snapshot").first;
    const std::size_t results = recorder_.topics["out"].size();
    if (!recorder_.go_back_to(snapshot)) return void(job_failure_ = "the snapshot is of no moment");
    counts_["results_undone"] =
        std::ssize(recorder_.topics["out"]) < static_cast<std::int64_t>(results) ? 1 : 0;
    RestoreOptions options{.replace_state = time_.percent(50)};
    for (const auto& part : snapshot.parts()) {
      if (part.topic().ends_with("-changelog")) continue;
      counts_["rows_on_their_way"] += static_cast<std::int64_t>(part.records());
      if (!part.topic().ends_with("-repartition") && part.partition() == 0)
        options.start_inputs_at.push_back(part.topic() + "=end");
    }
    if (!options.replace_state) {
      ++counts_["another_id"];
      settings_.set("application.id", "replay-2");
      for (Machine& machine : machines_) machine.disk = Disk{};
    }
    has_job_ = true;
    run_job(
        "restore",
        [this, options](auto& deployment) {
          if (detail::maintenance::restore(deployment, folder_ / "snapshot", options))
            throw Error{"it wants a reshard"};
        },
        time_.between(0, 3));
    await_end();
    if (!job_failure_.empty()) return;
    start_and_strike();
    await_end();
  }

  void start_and_strike() {
    for (Machine& machine : machines_) start_after(time_.between(0ms, 1s), machine);
    for (std::int64_t faults = time_.between(0, 5); faults > 0; --faults) {
      time_.run_for(time_.between(0ms, 1s));
      strike(time_.one_of(machines_));
    }
  }

  void run_while_input_comes() {
    std::vector<Input> input = pipeline_.input;
    std::ranges::stable_sort(input, {}, [&](const Input& each) {
      return way_ == "live" ? std::tuple{std::string{}, each.event.time / 4}
                            : std::tuple{each.topic, std::int64_t{each.partition}};
    });
    Span delay = time_.between(0ms, 3s);
    for (const Input& each : input) {
      delay += time_.between(1ms, 30ms);
      time_.after(delay, time_.outside(), [this, each] { append(each); });
    }
    start_and_strike();
    time_.run_for(delay);
    // What is well before the input's end must come out without that end.
    const replay::Events& expected = pipeline_.streams.at("out");
    const std::int64_t last =
        std::ranges::max(input, {}, [](const Input& each) { return each.event.time; }).event.time;
    const auto is_old = [&](const replay::Event& event) { return event.time < last - 600; };
    const auto has_caught_up = [&, wanted = std::ranges::count_if(expected, is_old)] {
      return starting_ == 0 && std::ranges::count_if(recorder_.topics["out"], is_old) >= wanted;
    };
    for (int seconds = 0; seconds < 90 && !has_caught_up(); ++seconds) time_.run_for(1s);
    has_stalled_ = !has_caught_up();
    for (Process& process : processes_) {
      if (process.state() != State::failed) process.stop();
    }
    await_end();
  }

  void await_end() {
    const auto have_ended = [&] {
      return starting_ == 0 && !has_job_ && time_.threads() == 0 &&
             std::ranges::all_of(processes_, &Process::has_ended);
    };
    if (!time_.run_until(have_ended, 120s)) {
      // Nothing can be destroyed while its actors live.
      fmt::print("FAILED: the replay does not end\n");
      static_cast<void>(std::fflush(stdout));
      std::_Exit(1);
    }
  }

  struct Machine {
    Disk disk;
    Process* process = nullptr;
  };

  void start_after(Span delay, Machine& machine, bool loses_disk = false) {
    ++starting_;
    time_.after(delay, time_.outside(), [this, &machine, loses_disk] {
      --starting_;
      if (loses_disk) machine.disk = Disk{};
      machine.process =
          &processes_.emplace_back(fmt::format("p{}", processes_.size()), machine.disk, around_);
    });
  }

  void strike(Machine& machine) {
    Process* process = machine.process;
    if (process == nullptr || !process->is_wanted() || process->has_ended()) return;
    const std::int64_t kind = guarantee_ == "at_most_once" ? 0 : time_.between(0, 2);
    const std::string name = kind == 0 ? "pause" : kind == 1 ? "kill" : "lost_disk";
    time_.log(time_.outside(), "FAULT {} on {}", name, process->host().name);
    ++counts_[name];
    if (kind == 0)
      return void(process->host().paused_until = time_.now() + time_.between(0ms, 400ms));
    process->kill();
    has_killed_ = true;
    start_after(time_.between(0ms, 3s), machine, kind == 2);
  }

  std::string violation() {
    if (!job_failure_.empty()) return job_failure_;
    for (const Process& process : processes_) {
      if (process.is_wanted() && process.state() == State::failed)
        return process.host().name + " has failed: " + process.error();
    }
    if (has_stalled_) return "results wait for the end of the input";
    return pipeline_.first_difference([&](const std::string& topic) {
      const replay::Events& events = recorder_.topics[topic];
      const bool may_repeat = guarantee_ == "at_least_once" && has_killed_ &&
                              recorder_.early_topics.contains(topic) &&
                              pipeline_.streams.contains(topic);
      return may_repeat ? without_repeats(events, pipeline_.streams.at(topic)) : events;
    });
  }

  Scheduler time_;
  bool restores_;
  std::array<Span, 4> slowness_{};
  replay::Pipeline pipeline_;
  std::string guarantee_ = restores_ || time_.percent(45) ? "exactly_once"
                           : time_.percent(70)            ? "at_least_once"
                                                          : "at_most_once";
  std::string way_ = time_.percent(50) ? "backlog" : time_.percent(70) ? "live" : "loaded";
  Settings settings_{{"application.id", "replay"},
                     {"bootstrap.servers", "memory"},
                     {"processing.guarantee", guarantee_},
                     {"num.standby.replicas", std::to_string(time_.between(0, 1))},
                     {"commit.interval.ms", time_.percent(50) ? "20" : "200"},
                     {"late.record.action", "fail"},
                     {"session.timeout.ms", "3000"},
                     {"heartbeat.interval.ms", "300"},
                     {"log.level", time_.is_logging() ? "debug" : "error"}};
  Recorder recorder_;
  MemoryBroker server_{24h, &recorder_};
  Process::Surroundings around_{pipeline_.topology, settings_, server_,
                                [](detail::TaskId, const Disk::Files&) {}, time_.percent(30)};
  std::vector<Machine> machines_{static_cast<std::size_t>(time_.between(1, 3))};
  std::list<Process> processes_;
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / fmt::format("weir-simulation-{}", getpid());
  std::list<Disk> scratch_;
  std::list<JobRun> jobs_;
  bool has_job_ = false;
  std::string job_failure_;
  int starting_ = 0;
  bool has_killed_ = false;
  bool has_stalled_ = false;
  std::map<std::string, std::int64_t> counts_;
};

}  // namespace

Report run_replay(std::uint64_t seed, bool is_logging) {
  return Replay{seed, is_logging, false}.run();
}

Report run_snapshot(std::uint64_t seed, bool is_logging) {
  return Replay{seed, is_logging, true}.run();
}

}  // namespace weir::simulation
