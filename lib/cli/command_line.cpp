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

void add_jobs(CLI::App& parser, CommandLine& line) {
  using enum CommandLine::Job;
  std::vector<CLI::Option*> jobs;
  const auto add_flag = [&](const char* name, CommandLine::Job job, const char* help) {
    jobs.push_back(parser.add_flag_callback(name, [&line, job] { line.job = job; }, help));
  };
  const auto add = [&](const char* name, const char* value_name, CommandLine::Job job,
                       std::string& value, const char* help) {
    const auto take = [&line, &value, job, name, value_name](const std::string& text) {
      const std::size_t equals = job == import_store ? text.find('=') : std::string::npos;
      line.job = job;
      value = text.substr(equals + 1);
      if (job == import_store) line.store = text.substr(0, equals);
      if (value.empty() || (job == import_store && equals == std::string::npos))
        throw UsageError{fmt::format("{} takes {}", name, value_name)};
    };
    jobs.push_back(
        parser.add_option_function<std::string>(name, take, help)->type_name(value_name));
  };
  add_flag("--check", check,
           "Compare this build with the brokers, change nothing, and fail on a problem");
  add_flag("--reshard", reshard,
           "Move the stopped application to its inputs' new partition count, then exit");
  add("--snapshot", "DIR", snapshot, line.path,
      "Save the application's state in a new folder, then exit");
  add("--restore", "DIR", restore, line.path,
      "Make that snapshot the state of the stopped application, or of the run on --input");
  parser
      .add_flag("--replace-state", line.restore.replace_state,
                "Let --restore throw the present state away")
      ->needs(jobs.back())
      ->excludes("--input");
  parser
      .add_option(
          "--start-inputs-at", line.restore.start_inputs_at,
          "For --restore on other topics: start, end, snapshot, a time or PARTITION:OFFSET,...")
      ->type_name("[TOPIC=]WHERE")
      ->allow_extra_args(false)
      ->needs(jobs.back())
      ->excludes("--input");
  add("--export", "STORE", export_store, line.store,
      "Print each entry as `key<TAB>value<TAB>time`, then exit");
  add("--import", "STORE=FILE", import_store, line.path,
      "Read such lines into the stopped application, then exit");
  parser
      .add_option_function<std::string>(
          "--import-partition",
          [&line](const std::string& text) {
            using enum ImportOptions::Partition;
            line.importing.partition = text == "all" ? all : key;
          },
          "For a new store behind a broadcast: give each entry to its key's task, or to all")
      ->type_name("key|all")
      ->transform(CLI::IsMember({"key", "all"}, CLI::ignore_case).description(""))
      ->needs(jobs.back());
  parser.final_callback([jobs] {
    std::vector<std::string> given;
    for (const CLI::Option* job : jobs) {
      if (job->count() > 0) given.push_back(job->get_name());
    }
    if (given.size() > 1) throw UsageError{fmt::format("{} excludes {}", given[0], given[1])};
  });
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
    parser.add_flag_function("--input-complete", run_until(Until::end_of_complete_input),
                             "As --until-end, and no more will come: close the last windows");
    add_jobs(parser, line);
    add_own_options(parser, program);
    parser.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", parser.help());
    return std::nullopt;
  } catch (const CLI::Error& error) {
    throw UsageError{error.what()};
  }

  if (!line.inputs.empty() && line.job == CommandLine::Job::restore)
    line.job = CommandLine::Job::run;
  if (!line.inputs.empty() && line.job != CommandLine::Job::run) {
    throw UsageError{
        "--check, --reshard, --snapshot, --export and --import work on Kafka, and take no --input"};
  }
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
