#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"

// Each prints its result, and throws Error or UsageError.

namespace weir::detail::tool {

/// Writes a folder of that name in the current one.
void new_project(const std::string& name);

void show_status(const Config& config);

struct ResetRequest {
  std::string to = "start";
  /// Besides those for which offsets are committed.
  std::vector<std::string> inputs;
  bool execute = false;
};
void reset(const Config& config, const ResetRequest& request);

struct Formats {
  std::string key = "string";
  std::string value = "string";
};

struct StateRequest {
  /// Without one, the stores are listed.
  std::string store;
  std::string task;
  Formats formats;
};
void show_state(const Config& config, const StateRequest& request);

struct HistoryRequest {
  std::string store;
  std::string key;
  Formats formats;
};
void show_history(const Config& config, const HistoryRequest& request);

}  // namespace weir::detail::tool
