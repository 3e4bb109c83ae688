#include <cstdio>
#include <list>

#include "pipeline.hpp"
#include "process.hpp"
#include "scenario.hpp"

namespace weir::simulation {
namespace {

/// Keeps what is committed to each topic.
class Recorder final : public BrokerObserver {
 public:
  void on_record(const TopicPartition& place, const LoggedRecord& record, Sender /*by*/) override {
    if (place.topic.starts_with("replay-")) return;
    const std::int64_t value =
        record.value ? Serde{serde::int64}.from_bytes(*record.value) : replay::Pipeline::erased;
    const std::int64_t time = detail::millis(record.time);
    scheduler().log(scheduler().outside(), "{}: {} = {} at {}", place.name(),
                    record.key.value_or(""), value, time);
    topics[place.topic].push_back({record.key.value_or(""), value, time});
    if (!record.transaction) early_topics.insert(place.topic);
  }
  void on_offsets(const broker::CommittedOffsets& /*offsets*/, Sender /*by*/) override {}

  std::map<std::string, replay::Events> topics;
  std::set<std::string> early_topics;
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
  Replay(std::uint64_t seed, bool is_logging)
      : time_{seed, is_logging},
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
    if (way_ == "backlog") {
      for (const auto& each : pipeline_.input) append(each);
    } else {
      run_while_input_comes();
    }
    around_.until = Until::end_of_complete_input;
    start_and_strike();
    await_end();
    for (const std::string& step : pipeline_.steps) ++counts_[step];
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
      return starting_ == 0 && time_.threads() == 0 &&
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
  std::array<Span, 4> slowness_{};
  replay::Pipeline pipeline_;
  std::string guarantee_ = time_.percent(45)   ? "exactly_once"
                           : time_.percent(70) ? "at_least_once"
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
  int starting_ = 0;
  bool has_killed_ = false;
  bool has_stalled_ = false;
  std::map<std::string, std::int64_t> counts_;
};

}  // namespace

Report run_replay(std::uint64_t seed, bool is_logging) { return Replay{seed, is_logging}.run(); }

}  // namespace weir::simulation
