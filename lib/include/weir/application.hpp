#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "weir/handlers.hpp"
#include "weir/settings.hpp"

namespace weir {

class Topology;

namespace detail {
struct ApplicationCore;
}

/// What one process has done since it started, whether committed or not.
struct Totals {
  std::int64_t read = 0;     ///< Records read from sources, not counting repartitions.
  std::int64_t written = 0;  ///< Records written to sinks, not counting repartitions.
  std::map<std::string, std::int64_t> dropped;  ///< Records dropped, by reason.
};

/// When an Application stops by itself.
enum class Until {
  /// Never: run until `Application::stop`.
  stopped,
  /// Process what the inputs hold now, repartitions included; commit and stop. The last windows
  /// stay open for the next run.
  end_of_input,
  /// As `end_of_input`, and no more input will come. Timers on the watermark fire, and the `at_end`
  /// callbacks close the last windows. Give it to every process.
  end_of_complete_input,
};

/// Runs a topology on Kafka, on threads of its own. It installs no signal handler and never exits
/// the process. All members may be called from any thread.
///
/// Each task keeps three files open. Unlike `run_main`, this does not raise the limit on open
/// files.
class Application {
 public:
  /// Takes a copy of the topology, and makes no connection yet. Throws UsageError for a wrong
  /// topology or setting.
  Application(const Topology& topology, const Settings& settings, Handlers handlers = {});
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  /// Stops the application, and waits until it has stopped.
  ~Application();

  /// Starts the application, and returns at once. Call it only once. `wait` reports any failure.
  void start(Until until = Until::stopped);

  /// Asks for a clean stop: hand the tasks over, commit and close. Returns at once.
  void stop();

  /// Until `resume`, this process's tasks take no records and fire no punctuators. They still
  /// commit and answer queries, and stay in this process. Both return at once.
  void pause();
  /// Ends a `pause`.
  void resume();

  /// Blocks until the application has stopped. Throws what made it fail, if it did.
  void wait();

  /// Returns the present state; see also `Handlers::on_state_change`.
  [[nodiscard]] State state() const;
  /// Returns this process's totals, which trail its tasks by a few milliseconds.
  [[nodiscard]] Totals totals() const;
  /// Returns a reading of every metric, in order of name.
  [[nodiscard]] std::vector<Metric> metrics() const;

 private:
  friend struct detail::Access;

  std::unique_ptr<detail::ApplicationCore> inner_;
};

}  // namespace weir
