#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/handlers.hpp"
#include "weir/settings.hpp"
#include "weir/time.hpp"

namespace weir {

class Application;
class Topology;

/// One of a program's own command-line options. Each takes a value.
struct Option {
  std::string name;  ///< The name, such as "--size". It cannot be that of one of Weir's options.
  std::string value_name;  ///< What `--help` calls the value, such as "DURATION".
  std::string help;        ///< One line, for `--help`.
  /// Takes the value; throws to refuse it.
  std::function<void(const std::string&)> set;
};

/// What a program adds to `run_main`. Write this with designated initializers: it may grow at the
/// end.
struct Program {
  std::string description = {};      ///< What `--help` says that the program does.
  std::vector<Option> options = {};  ///< Options besides those that every program has.
  /// Default settings, which `--config` and the command line override.
  Settings settings = {};
  Handlers handlers = {};  ///< Callbacks for the application, or for the run on files.
  /// Starts something beside the application, such as `weir::serve_http`. On Kafka it is called
  /// before the application starts, and its result is kept until that has stopped.
  std::function<std::shared_ptr<void>(Application&)> service = {};
};

namespace detail {
/// `Program{}`, which each caller would otherwise compile.
const Program& plain_program();
}  // namespace detail

/// A whole `main`: reads the command line, then runs on Kafka or on files until the input ends or
/// SIGINT or SIGTERM arrives. `build` is called after the options are set. Returns 0, 1 after a
/// failure, or 2 for wrong usage.
///
/// Call it before starting any thread, which would otherwise take the signals. A second signal ends
/// the process at once, with no last commit and with status 128 plus the signal's number. It raises
/// the soft limit on open files to the hard one.
int run_main(const std::function<Topology()>& build, int argc, char** argv,
             const Program& program = detail::plain_program());
/// Runs a program that has settings of its own. `build` gets all settings, from the command line
/// and from `--config`, with the values of config providers filled in.
int run_main(const std::function<Topology(const Settings&)>& build, int argc, char** argv,
             const Program& program = detail::plain_program());
/// Runs a program whose topology needs no option's value.
int run_main(const Topology& topology, int argc, char** argv,
             const Program& program = detail::plain_program());

/// Reads "500ms", "30s", "5m", "24h" or "7d". Throws UsageError for anything else.
[[nodiscard]] Duration parse_duration(std::string_view text);

/// Reads "+09:00", "-0330", "+01" or "Z". Throws UsageError for anything else.
[[nodiscard]] Duration parse_utc_offset(std::string_view text);

}  // namespace weir
