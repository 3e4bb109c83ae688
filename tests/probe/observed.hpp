#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

#include "processors.hpp"
#include "weir/weir.hpp"

// Processors and handlers that tell a test, on standard output, what happens in which process.

namespace probe {

inline void announce(const std::string& event) { std::cout << event + '\n' << std::flush; }

/// Counts like Count, and announces "init P" and "close P" for its partition. A record whose value
/// is "fail" or "block" first announces that, and throws or waits, as long as the working directory
/// has a file of that name.
class SteeredCount final : public weir::Processor<std::string, std::string> {
 public:
  weir::Output<std::string, std::int64_t> out;

  explicit SteeredCount(Numbers counts) : counts_{counts} {}

  void init(weir::Context& context) override {
    partition_ = std::to_string(context.partition());
    announce("init " + partition_);
  }

  void process(const Record& record) override {
    std::int64_t count = 0;
    counts_.update(record.key(), [&](std::int64_t& stored) { count = ++stored; });
    if (!record.value().empty()) obey(record.value());
    out.forward(record.key(), count);
  }

  void close() override { announce("close " + partition_); }

 private:
  void obey(const std::string& command) const {
    if (!std::filesystem::exists(command)) return;
    announce(command + " " + partition_);
    if (command == "fail") throw std::runtime_error{"told to fail"};
    while (std::filesystem::exists(command)) {
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
  }

  Numbers counts_;
  std::string partition_;
};

inline weir::Handlers announcing_handlers() {
  const auto on_state_change = [](weir::State from, weir::State to) {
    static const std::array<std::string, 6> names{"created",  "rebalancing", "running",
                                                  "stopping", "stopped",     "failed"};
    announce("state " + names.at(static_cast<std::size_t>(from)) + " " +
             names.at(static_cast<std::size_t>(to)));
  };
  const auto on_restore = [](const weir::RestoreProgress& progress) {
    announce("restore " + progress.store + " " + progress.topic + " " +
             std::to_string(progress.partition) + " " + std::to_string(progress.start) + " " +
             std::to_string(progress.position) + " " + std::to_string(progress.end));
  };
  const auto on_metrics = [](const std::vector<weir::Metric>& metrics) {
    for (const weir::Metric& metric : metrics) {
      if (metric.name.starts_with("weir_app"))
        announce("metric " + metric.name + " " + std::to_string(metric.value));
    }
  };
  return {.on_state_change = on_state_change, .on_restore = on_restore, .on_metrics = on_metrics};
}

/// A failure handler that restarts a task that many times, and then stops the process.
inline auto restarting(int times) {
  const auto left = std::make_shared<int>(times);
  return [left](const std::exception& error) {
    announce(std::string{"failure "} + error.what());
    return (*left)-- > 0 ? weir::TaskFailureAction::restart_task
                         : weir::TaskFailureAction::stop_process;
  };
}

}  // namespace probe
