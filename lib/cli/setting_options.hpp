#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/log.hpp"
#include "weir/settings.hpp"

namespace CLI {
class App;
}

namespace weir::detail {

/// The options by which every program takes settings.
class SettingOptions {
 public:
  explicit SettingOptions(CLI::App& parser);
  SettingOptions(const SettingOptions&) = delete;
  SettingOptions& operator=(const SettingOptions&) = delete;
  ~SettingOptions() = default;

  /// After parsing. Throws UsageError.
  [[nodiscard]] Settings over(Settings defaults) const;

 private:
  std::vector<std::string> files_;
  std::vector<std::string> assignments_;
  std::map<std::string, std::string> flagged_;
};

/// Runs a program's body, and prints what it throws. Gives 0, 1, or 2 for a UsageError.
/// `format` is read only then.
int exit_status_of(const std::string& name, const std::function<void()>& body,
                   const LogFormat& format = LogFormat::text);

}  // namespace weir::detail
