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
  std::string name;        ///< Such as "--size".
  std::string value_name;  ///< Such as "DURATION".
  std::string help;        ///< One line, for `--help`.
  /// Takes the value; throws to refuse it.
  std::function<void(const std::string&)> set;
};

/// Write this with designated initializers: it may grow at the end.
struct Program {
  std::string description = {};      ///< For `--help`.
  std::vector<Option> options = {};  ///< Besides those that every program has.
  /// Defaults, which `--config` and the command line override.
  Settings settings = {};
  Handlers handlers = {};  ///< For the application, or for the run on files.
  /// Such as `weir::serve_http`. On Kafka it is called before the application starts, and its
  /// result is kept until that has stopped.
  std::function<std::shared_ptr<void>(Application&)> service = {};
};

namespace detail {
/// `Program{}`, which each caller would otherwise compile.
const Program& plain_program();
}  // namespace detail

/// A whole `main`: reads the command line, then runs on Kafka or on files until the input ends or
/// SIGINT or SIGTERM arrives. `build` is called after the options are set. Returns 0, 1 after a
/// failure, or 2 for wrong usage. Call it before starting any thread.
int run_main(const std::function<Topology()>& build, int argc, char** argv,
             const Program& program = detail::plain_program());
/// As above, for a program with keys of its own. `build` gets all settings, from the command line
/// and from `--config`, with the values of config providers filled in.
int run_main(const std::function<Topology(const Settings&)>& build, int argc, char** argv,
             const Program& program = detail::plain_program());
/// As above, for a topology that needs no option's value.
int run_main(const Topology& topology, int argc, char** argv,
             const Program& program = detail::plain_program());

/// Reads "500ms", "30s", "5m", "24h" or "7d". Throws UsageError for anything else.
[[nodiscard]] Duration parse_duration(std::string_view text);

/// Reads "+09:00", "-0330", "+01" or "Z". Throws UsageError for anything else.
[[nodiscard]] Duration parse_utc_offset(std::string_view text);

}  // namespace weir
