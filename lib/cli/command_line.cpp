#include "cli/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>

namespace weir::detail {
namespace {

void add_own_options(CLI::App& parser, const Program& program) {
  for (const Option& option : program.options) {
    const auto set = [&option](const std::string& value) {
      try {
        option.set(value);
      } catch (const std::exception& error) {
        throw UsageError{fmt::format("{}: {}", option.name, error.what())};
      }
    };
    parser.add_option_function<std::string>(option.name, set, option.help)
        ->type_name(option.value_name)
        ->group("This program's options");
  }
}

}  // namespace

std::optional<CommandLine> parse_command_line(const std::string& name, const Program& program,
                                              int argc, char** argv) {
  CommandLine line{program.settings, {}};
  std::vector<std::string> files;
  std::vector<std::string> assignments;
  std::map<std::string, std::string> flagged;
  CLI::App parser{program.description, name};
  const auto add_setting = [&](const char* flag, const char* key, const char* kind,
                               const char* help) {
    const auto set = [&flagged, key](const std::string& value) { flagged[key] = value; };
    return parser.add_option_function<std::string>(flag, set, help)->type_name(kind);
  };
  const auto add_list = [&](const char* flag, auto& list, const char* kind, const char* help) {
    return parser.add_option(flag, list, help)->type_name(kind)->allow_extra_args(false);
  };
  try {
    parser.get_formatter()->column_width(36);
    auto* brokers =
        add_setting("-b,--bootstrap-servers", "bootstrap.servers", "HOST:PORT", "Run on Kafka");
    add_list("--input", line.inputs, "[TOPIC=]FILE",
             "Run with no broker on lines of `value` or `key<TAB>value`; - is standard input")
        ->excludes(brokers);
    add_setting("--application-id", "application.id", "ID", "Default: the program's name");
    add_setting("--state-dir", "state.dir", "DIR", "Where stores are kept");
    add_list("--config", files, "FILE", "Settings in a Java properties file");
    add_list("-X", assignments, "KEY=VALUE", "One setting; wins over --config");
    parser.add_flag("--until-end", line.until_end, "Process what the inputs hold now, then exit");
    parser.add_flag("--describe", line.describe, "Print the topology and exit");
    add_own_options(parser, program);
    parser.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", parser.help());
    return std::nullopt;
  } catch (const CLI::Error& error) {
    throw UsageError{error.what()};
  }

  if (!line.settings.get("application.id")) line.settings.set("application.id", name);
  for (const std::string& file : files) line.settings.load(file);
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    // Not shown, because it may be a secret that lost its key.
    if (equals == std::string::npos) throw UsageError{"-X takes key=value, and one has no '='"};
    line.settings.set(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  for (const auto& [key, value] : flagged) line.settings.set(key, value);
  return line;
}

}  // namespace weir::detail
