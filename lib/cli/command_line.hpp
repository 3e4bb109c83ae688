#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/application.hpp"
#include "weir/backups.hpp"
#include "weir/run_main.hpp"

namespace weir::detail {

struct CommandLine {
  enum class Job { run, check, reshard, snapshot, restore, export_store, import_store };

  Settings settings;
  /// Each as it was given: `FILE` or `TOPIC=FILE`.
  std::vector<std::string> inputs;
  Until until = Until::stopped;
  /// "text", "dot" or "mermaid". Empty unless that is all that is wanted.
  std::string describe = {};
  Job job = Job::run;
  /// Of a snapshot, or the file of an import. A run on files may start from a snapshot too.
  std::string path = {};
  std::string store = {};
  RestoreOptions restore = {};
  ImportOptions importing = {};
};

/// Also sets the program's own options. Empty if help was asked for, which it has then printed.
/// Throws UsageError.
std::optional<CommandLine> parse_command_line(const std::string& name, const Program& program,
                                              int argc, char** argv);

}  // namespace weir::detail
