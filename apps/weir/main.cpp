// The operator's tool. Unlike the other apps it reads Weir's own records, and so looks inside.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/text.hpp"
#include "cli/setting_options.hpp"
#include "commands.hpp"

namespace weir::detail::tool {
namespace {

void add_format_options(CLI::App& command, Formats& formats) {
  command.add_option("--key-format", formats.key, "string, hex, int32, int64 or float64");
  command.add_option("--value-format", formats.value, "The same choices (string)");
}

void run(int argc, char** argv) {
  CLI::App parser{"Begins a Weir project, looks at an application, or starts it over.", "weir"};
  parser.require_subcommand(1)->fallthrough();
  SettingOptions options{parser};

  std::string project;
  CLI::App* new_command = parser.add_subcommand("new", "Write a small project to start from");
  new_command->add_option("name", project, "Of its folder and its program")->required();

  const CLI::App* status =
      parser.add_subcommand("status", "Show the processes, their tasks and the lag");

  ResetRequest reset_request;
  CLI::App* reset_command = parser.add_subcommand(
      "reset", "Move the offsets of a stopped application, and delete its internal topics");
  reset_command->add_option("--to", reset_request.to, "start (the default), end, or a time")
      ->type_name("PLACE");
  reset_command->add_option("--input-topic", reset_request.inputs, "One that has no offsets yet")
      ->type_name("TOPIC");
  reset_command->add_flag("--execute", reset_request.execute,
                          "Without this, only say what would be done");

  StateRequest state_request;
  CLI::App* state =
      parser.add_subcommand("state", "List or print the local stores, which may be out of date");
  state->add_option("store", state_request.store, "The store to print");
  state->add_option("--task", state_request.task, "Only this one, such as 0_1");
  add_format_options(*state, state_request.formats);

  HistoryRequest history_request;
  CLI::App* history = parser.add_subcommand("history", "Print one key's changes from a changelog");
  history->add_option("store", history_request.store, "The store's name")->required();
  history->add_option("key", history_request.key, "In the --key-format")->required();
  add_format_options(*history, history_request.formats);

  try {
    parser.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return fmt::print("{}", parser.help());
  } catch (const CLI::Error& error) {
    throw UsageError{error.what()};
  }
  if (*new_command) return new_project(project);
  const Config config = make_config(options.over({}), {});
  if (*state) return show_state(config, state_request);
  if (config.bootstrap_servers.empty()) throw UsageError{"give --bootstrap-servers HOST:PORT"};
  if (*history) return show_history(config, history_request);
  *status ? show_status(config) : reset(config, reset_request);
}

}  // namespace
}  // namespace weir::detail::tool

int main(int argc, char** argv) {
  return weir::detail::exit_status_of("weir", [&] { weir::detail::tool::run(argc, argv); });
}
