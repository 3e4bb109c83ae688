#pragma once

#include "actors.hpp"
#include "base/text.hpp"
#include "disk.hpp"
#include "memory_clients.hpp"
#include "runtime/application.hpp"

namespace weir::simulation {

/// One life of an Application, on the simulation's actors, broker and disk.
class Process {
 public:
  struct Surroundings {
    std::reference_wrapper<const Topology> topology;
    const Settings& settings;
    MemoryBroker& server;
    DiskObserver on_disk_write;
    bool is_overloaded;
    Until until = Until::stopped;
  };

  Process(const std::string& name, Disk& disk, const Surroundings& around)
      : host_{scheduler().add_host(name)},
        application_{
            around.topology, around.settings, {.on_log = [this](LogLevel, std::string_view line) {
              if (!host_.is_dead) scheduler().log(host_, "{}", line);
            }}} {
    detail::ApplicationCore& core = detail::ApplicationCore::of(application_);
    const DiskObserver observer = around.on_disk_write;
    core.platform = {[this, around](std::int32_t) {
                       return std::make_unique<Actors>(host_, actors_, around.is_overloaded);
                     },
                     [this, around](const detail::Config& config) {
                       return connect(around.server, host_, config);
                     },
                     [this, &disk, observer](const auto&) { return mount(disk, host_, observer); }};
    host_.incarnation = [&core] {
      return static_cast<Sender>(core.services.locator.placement.get().own);
    };
    application_.start(around.until);
  }

  [[nodiscard]] Host& host() const { return host_; }
  [[nodiscard]] State state() const { return application_.state(); }
  [[nodiscard]] bool is_wanted() const { return is_wanted_; }
  [[nodiscard]] bool has_ended() const { return actors_ == 0; }
  /// Only once it has failed.
  [[nodiscard]] std::string error() const {
    return detail::message_of(detail::ApplicationCore::of(application_).lifecycle.wait().error);
  }

  void stop() {
    is_wanted_ = false;
    application_.stop();
  }

  /// Its actors still run until they have ended, to free their memory, but nobody hears them.
  void kill() {
    host_.is_dead = true;
    stop();
  }

 private:
  Host& host_;
  std::size_t actors_ = 0;
  bool is_wanted_ = true;
  Application application_;
};

}  // namespace weir::simulation
