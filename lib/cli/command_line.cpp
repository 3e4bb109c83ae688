#include "cli/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/text.hpp"
#include "cli/setting_options.hpp"
#include "config/config.hpp"
#include "kafka/clients.hpp"

namespace weir::detail {
namespace {

void add_own_options(CLI::App& parser, const Program& program) {
  for (const Option& option : program.options) {
    const auto set = [&option](const std::string& value) {
      try {
        option.set(value);
      } catch (const std::exception& error) {
        throw UsageError{fmt::format("{} {}: {}", option.name, in_quotes(value), error.what())};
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
  CLI::App parser{program.description, name};
  SettingOptions options{parser};
  try {
    parser
        .add_option(
            "--input", line.inputs,
            "Run with no broker on lines of `value` or `key<TAB>value`; - is standard input")
        ->type_name("[TOPIC=]FILE")
        ->allow_extra_args(false)
        ->excludes("--bootstrap-servers");
    const auto run_until = [&line](Until until) {
      return [&line, until](std::int64_t count) {
        if (count > 0) line.until = std::max(line.until, until);
      };
    };
    parser.add_flag_function("--until-end", run_until(Until::end_of_input),
                             "Process what the inputs hold now, then exit");
    parser
        .add_flag("--describe{text}", line.describe,
                  "Print the topology and exit; also --describe=dot or --describe=mermaid")
        ->check(CLI::IsMember({"text", "dot", "mermaid"}).description(""));
    const auto choose = [&line](CommandLine::Job job) {
      return [&line, job](std::int64_t count) {
        if (count <= 0) return;
        if (std::exchange(line.job, job) != CommandLine::Job::run)
          throw UsageError{"--check excludes --reshard"};
      };
    };
    parser.add_flag_function("--input-complete", run_until(Until::end_of_complete_input),
                             "As --until-end, and no more will come: close the last windows");
    parser.add_flag_function(
        "--check", choose(CommandLine::Job::check),
        "Compare this build with the brokers, change nothing, and fail on a problem");
    parser.add_flag_function(
        "--reshard", choose(CommandLine::Job::reshard),
        "Move the stopped application to its inputs' new partition count, then exit");
    add_own_options(parser, program);
    parser.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", parser.help());
    return std::nullopt;
  } catch (const CLI::Error& error) {
    throw UsageError{error.what()};
  }

  if (line.job != CommandLine::Job::run && !line.inputs.empty())
    throw UsageError{"--check and --reshard work on Kafka, and take no --input"};
  if (!line.inputs.empty() && parser.count("--state-dir") > 0)
    throw UsageError{"--input keeps its state only while it runs, and takes no --state-dir"};
  line.settings = options.over(line.settings);
  if (line.settings.get("application.id")) return line;
  line.settings.set("application.id", name);
  // Two programs with one file name would share their state and their offsets.
  if (line.inputs.empty() && line.describe.empty() && line.settings.get("bootstrap.servers")) {
    // Other mistakes in the settings come first, since this one may follow from them.
    kafka::check_clients(make_config(line.settings, program.handlers));
    throw UsageError{
        "give --application-id ID, which names this application's group, topics and state on "
        "Kafka"};
  }
  return line;
}

}  // namespace weir::detail
