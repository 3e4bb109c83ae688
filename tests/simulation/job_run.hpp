#pragma once

#include "disk.hpp"
#include "maintenance/deployment.hpp"
#include "memory_clients.hpp"

namespace weir::simulation {

/// One life of a program that works on an application from outside its group.
class JobRun {
 public:
  using Job = std::function<void(detail::maintenance::Deployment&)>;
  struct Surroundings {
    const Topology& topology;
    const Settings& settings;
    MemoryBroker& server;
    Disk& disk;
    DiskObserver on_disk_write = [](detail::TaskId, const Disk::Files&) {};
  };

  JobRun(const std::string& name, Surroundings around, Job job)
      : around_{std::move(around)}, job_{std::move(job)}, host_{scheduler().add_host(name)} {
    scheduler().start_thread(host_, [this] {
      work();
      has_ended_ = true;
    });
  }

  [[nodiscard]] Host& host() const { return host_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Empty if it has succeeded, or is under way.
  [[nodiscard]] const std::optional<std::string>& error() const { return error_; }

 private:
  void work() try {
    const auto log = [this](LogLevel, std::string_view line) {
      if (!host_.is_dead) scheduler().log(host_, "{}", line);
    };
    const detail::Platform platform{
        {},
        [this](const detail::Config& config) { return connect(around_.server, host_, config); },
        [this](const auto&) { return mount(around_.disk, host_, around_.on_disk_write); }};
    detail::maintenance::Deployment deployment{
        around_.topology, detail::make_config(around_.settings, {.on_log = log}), platform};
    job_(deployment);
  } catch (const std::exception& error) {
    error_ = error.what();
    if (!host_.is_dead) scheduler().log(host_, "fails: {}", *error_);
  }

  Surroundings around_;
  Job job_;
  Host& host_;
  bool has_ended_ = false;
  std::optional<std::string> error_;
};

}  // namespace weir::simulation
