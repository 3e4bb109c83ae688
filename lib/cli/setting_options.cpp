#include "cli/setting_options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/text.hpp"
#include "weir/errors.hpp"

namespace weir::detail {

SettingOptions::SettingOptions(CLI::App& parser) {
  const auto add_setting = [&](const char* flag, const char* key, const char* kind,
                               const char* help) {
    const auto set = [this, key](const std::string& value) { flagged_[key] = value; };
    parser.add_option_function<std::string>(flag, set, help)->type_name(kind);
  };
  const auto add_list = [&](const char* flag, auto& list, const char* kind, const char* help) {
    parser.add_option(flag, list, help)->type_name(kind)->allow_extra_args(false);
  };
  parser.get_formatter()->column_width(36);
  add_setting("-b,--bootstrap-servers", "bootstrap.servers", "HOST:PORT", "Kafka's address");
  add_setting("--application-id", "application.id", "ID",
              "Names the group, topics and state on Kafka");
  add_setting("--state-dir", "state.dir", "DIR", "Where stores are kept");
  add_list("--config", files_, "FILE", "Settings in a Java properties file");
  add_list("-X", assignments_, "KEY=VALUE", "One setting; wins over --config");
}

Settings SettingOptions::over(Settings defaults) const {
  for (const std::string& file : files_) defaults.load(file);
  for (const std::string& assignment : assignments_) {
    const std::size_t equals = assignment.find('=');
    // Not shown, because it may be a secret that lost its key.
    if (equals == std::string::npos) throw UsageError{"-X takes key=value, and one has no '='"};
    defaults.set(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  for (const auto& [key, value] : flagged_) defaults.set(key, value);
  return defaults;
}

int exit_status_of(const std::string& name, const std::function<void()>& body,
                   const LogFormat& format) {
  const auto say = [&](const std::string& advice) {
    const std::string text = printable(message_of(std::current_exception()));
    fmt::print(stderr, "{}",
               format == LogFormat::json ? log_line(LogLevel::error, {text}, format)
                                         : fmt::format("{}: error: {}\n{}", name, text, advice));
  };
  try {
    body();
    return 0;
  } catch (const UsageError&) {
    say(fmt::format("Try '{} --help'.\n", name));
    return 2;
  } catch (...) {
    say("");
    return 1;
  }
}

}  // namespace weir::detail
