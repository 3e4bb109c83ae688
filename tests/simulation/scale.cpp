// Many processes with standbys, on two windowed stages and a trickle of input.

#include <list>
#include <span>

#include "process.hpp"
#include "scenario.hpp"
#include "weir/fluent.hpp"

namespace weir::simulation {
namespace {

using detail::millis;
using detail::timestamp;

constexpr std::int32_t partitions_a_process = 20;
constexpr Duration window = 1s;

/// Counts each key's records by the second, and then those of all keys.
Topology two_stages() {
  Topology topology;
  stream(topology, "in", serde::string, serde::string)
      .group_by_key()
      .windowed_by(Tumbling{window, 0s})
      .count("by-key", {.emit = Emit::on_close})
      .to_stream()
      .map([](const Windowed<std::string>& key, const auto& /*count*/) {
        return std::pair{std::to_string(millis(key.window.start)), std::string{}};
      })
      .with_key_serde(serde::string)
      .with_value_serde(serde::string)
      .repartition("seconds")
      .group_by_key()
      .windowed_by(Tumbling{window, 0s})
      .count("of-all", {.emit = Emit::on_close})
      .to_stream()
      .map([](const Windowed<std::string>& key, const auto& count) {
        return std::pair{key.key, std::to_string(count.value_or(0))};
      })
      .to("out", serde::string, serde::string);
  return topology;
}

class Scale final : private BrokerObserver {
 public:
  Scale(std::int32_t processes, bool is_logging)
      : time_{1, is_logging},
        partitions_{processes * partitions_a_process},
        machines_(static_cast<std::size_t>(processes)) {
    server_.create_topic({"in", partitions_});
    server_.create_topic({"out", 1});
    settings_.set("log.level", is_logging ? "info" : "error");
    time_.times_hosts = true;
  }

  Report run() {
    for (Machine& machine : machines_) start(machine);
    trickle();
    measure("start", [&] { settle(); });
    delays_.clear();
    // As long as the slowest thing that repeats.
    measure("steady", [&] { time_.run_for(30s); });
    std::ranges::sort(delays_);
    if (!delays_.empty()) counts_["steady_close_ms"] = delays_[delays_.size() / 2].count();
    measure("restart", [&] {
      const std::size_t batch = (machines_.size() + 9) / 10;
      for (std::span rest{machines_}; !rest.empty();) {
        const std::size_t size = std::min(batch, rest.size());
        restart(rest.first(size));
        rest = rest.subspan(size);
      }
      settle();
    });
    const auto last = std::prev(sent_.end());
    await("the last windows", [&] {
      return std::all_of(sent_.begin(), std::next(last),
                         [&](const auto& each) { return counted_.contains(each.first); });
    });
    for (const auto& [start, count] : std::ranges::subrange{sent_.begin(), std::next(last)}) {
      if (counted_[start] != count)
        fail(fmt::format("the window at {} has {} of {} records", start, counted_[start], count));
    }
    is_over_ = true;
    for (Process& process : processes_) process.kill();
    time_.run_until(
        [&] {
          return time_.threads() == 0 && std::ranges::all_of(processes_, &Process::has_ended);
        },
        120s);
    counts_["processes"] = std::ssize(machines_);
    counts_["partitions"] = partitions_;
    return {violation_, "exactly_once", counts_, time_.fingerprint()};
  }

 private:
  struct Machine {
    Disk disk;
    Process* process = nullptr;
  };

  void on_record(const TopicPartition& place, const LoggedRecord& record,
                 Sender /*sender*/) override {
    if (place.topic == "out") {
      const std::int64_t start = std::stoll(record.key.value_or(""));
      if (!counted_.emplace(start, std::stoll(record.value.value_or(""))).second)
        fail("a window has closed twice");
      delays_.push_back(detail::system_now() - timestamp(start) - window);
    } else if (place.topic.ends_with("-coordination")) {
      const auto decoded = detail::cluster::decode_log_record(record.value.value_or(""));
      if (const auto* plan =
              decoded ? std::get_if<detail::cluster::SharedPlan>(&*decoded) : nullptr)
        on_plan(*plan, record.offset);
    }
  }
  void on_offsets(const broker::CommittedOffsets& /*offsets*/, Sender /*sender*/) override {}

  void on_plan(const detail::cluster::SharedPlan& plan, std::int64_t offset) {
    if (log_.add(plan, offset) != detail::cluster::LogView::Verdict::wins) return;
    ++plans_;
    last_plan_ = time_.now();
  }

  /// Twenty records a second, each with a key of its own.
  void trickle() {
    if (is_over_) return;
    const std::string key = std::to_string(++keys_);
    const Timestamp now = detail::system_now();
    server_.append({"in", partition_of(key, partitions_)}, {key, "", now});
    ++sent_[millis(now) - (millis(now) % window.count())];
    time_.after(50ms, time_.outside(), [this] { trickle(); });
  }

  void start(Machine& machine) {
    machine.process = &processes_.emplace_back(
        fmt::format("p{}", processes_.size()), machine.disk,
        Process::Surroundings{topology_, settings_, server_, [](auto&&...) {}, false});
  }

  static bool all_run(std::span<const Machine> machines) {
    return std::ranges::all_of(machines, [](const Machine& machine) {
      return machine.process->state() == State::running;
    });
  }

  /// As an orchestrator does, which waits only for readiness.
  void restart(std::span<Machine> batch) {
    for (const Machine& machine : batch) machine.process->stop();
    for (const Machine& machine : batch)
      await("a stop", [&] { return machine.process->has_ended(); });
    if (!violation_.empty()) return;
    for (Machine& machine : batch) start(machine);
    await("a start", [&] { return all_run(batch); });
  }

  void settle() {
    await("an even plan", [&] {
      const auto& plan = log_.plan();
      const auto is_even = [](const auto& each) {
        return each.second.active.size() == std::size_t{2} * partitions_a_process &&
               each.second.standby.size() == each.second.active.size();
      };
      return plan && time_.now() - last_plan_ > 3s &&
             plan->assignments.size() == machines_.size() && plan->moves.empty() &&
             plan->revocations.empty() && std::ranges::all_of(plan->assignments, is_even) &&
             all_run(machines_);
    });
  }

  void await(const std::string& what, const std::function<bool()>& is_done) {
    if (violation_.empty() && !time_.run_until(is_done, 10min)) fail("waited in vain for " + what);
  }

  void fail(const std::string& why) {
    if (violation_.empty()) violation_ = why;
  }

  /// Notes rates by the simulated second. CPU is the real machine's, so it differs between runs.
  void measure(const std::string& phase, const std::function<void()>& work) {
    for (const Process& process : processes_) {
      process.host().traffic = {};
      process.host().cpu = {};
    }
    plans_ = 0;
    const Instant began = time_.now();
    work();
    const std::int64_t took = std::max<std::int64_t>((time_.now() - began) / 1ms, 1);
    std::map<std::string, std::int64_t> sums;
    Span busiest{};
    for (const Process& process : processes_) {
      busiest = std::max(busiest, process.host().cpu);
      for (const auto& [kind, sum] : process.host().traffic.by_kind) {
        sums["requests"] += sum.requests;
        sums["bytes"] += sum.bytes;
        if (phase == "steady") sums[fmt::format("{}_bytes", kind)] += sum.bytes;
      }
    }
    sums["busiest_cpu_us"] = busiest / 1us;
    for (const auto& [name, sum] : sums)
      counts_[fmt::format("{}_{}", phase, name)] = sum * 1000 / took;
    counts_[phase + "_seconds"] = took / 1000;
    counts_[phase + "_plans"] = plans_;
    fmt::print(stderr, "{}: {} s, {} plans, {} bytes a second\n", phase, took / 1000, plans_,
               counts_[phase + "_bytes"]);
  }

  Scheduler time_;
  std::int32_t partitions_;
  Topology topology_ = two_stages();
  Settings settings_{
      {"application.id", "app"}, {"bootstrap.servers", "memory"}, {"num.standby.replicas", "1"}};
  MemoryBroker server_{24h, this};
  std::vector<Machine> machines_;
  std::list<Process> processes_;
  detail::cluster::LogView log_;
  std::int64_t plans_ = 0;
  Instant last_plan_;
  std::int64_t keys_ = 0;
  /// By the window's start.
  std::map<std::int64_t, std::int64_t> sent_;
  std::map<std::int64_t, std::int64_t> counted_;
  std::vector<Duration> delays_;
  bool is_over_ = false;
  std::string violation_;
  std::map<std::string, std::int64_t> counts_;
};

}  // namespace

Report run_at_scale(std::int32_t processes, bool is_logging) {
  return Scale{processes, is_logging}.run();
}

}  // namespace weir::simulation
