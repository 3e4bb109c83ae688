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

/// What one process has done since it started, committed or not.
struct Totals {
  std::int64_t read = 0;                        ///< From sources, not counting repartitions.
  std::int64_t written = 0;                     ///< To sinks, not counting repartitions.
  std::map<std::string, std::int64_t> dropped;  ///< By reason.
};

/// When an Application stops by itself.
enum class Until {
  stopped,
  end_of_input,  ///< Process what the inputs hold now, repartitions included; commit and stop.
  /// As `end_of_input`, and no more will come: the `at_end` callbacks close the last windows.
  end_of_complete_input,
};

/// Runs a topology on Kafka, on threads of its own. It installs no signal handler and never exits
/// the process. All members may be called from any thread.
class Application {
 public:
  /// Throws UsageError for a wrong topology or setting. Makes no connection.
  Application(const Topology& topology, const Settings& settings, Handlers handlers = {});
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  /// Stops, and waits for that.
  ~Application();

  /// Returns at once; call it only once. Failures are reported by `wait`.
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

  /// As of now; see also `Handlers::on_state_change`.
  [[nodiscard]] State state() const;
  /// They trail the tasks by a few milliseconds.
  [[nodiscard]] Totals totals() const;
  /// In order of name.
  [[nodiscard]] std::vector<Metric> metrics() const;

 private:
  friend struct detail::Access;

  std::unique_ptr<detail::ApplicationCore> inner_;
};

}  // namespace weir
