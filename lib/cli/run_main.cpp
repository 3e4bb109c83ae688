#include "weir/run_main.hpp"

#include <absl/strings/match.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/embedded_run.hpp"
#include "cli/progress_bar.hpp"
#include "cli/setting_options.hpp"
#include "cli/stop_signals.hpp"
#include "config/providers.hpp"
#include "kafka/clients.hpp"
#include "maintenance/check.hpp"
#include "maintenance/reshard.hpp"
#include "topology/describe.hpp"
#include "weir/application.hpp"
#include "weir/topology.hpp"

namespace weir {
namespace {

using detail::CommandLine;
using detail::StopSignals;

/// Each task keeps files open. The usual soft limit is low only for the sake of `select`.
void allow_many_files() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

std::string summary_of(const Totals& totals) {
  std::int64_t dropped = 0;
  std::string reasons;
  for (const auto& [reason, count] : totals.dropped) {
    dropped += count;
    reasons +=
        fmt::format("{}{} {}", reasons.empty() ? ": " : ", ", count, detail::printable(reason));
  }
  return fmt::format("read {}, written {}, dropped {}{}", totals.read, totals.written, dropped,
                     reasons);
}

bool logs_json(const Settings& settings) {
  return absl::EqualsIgnoreCase(settings.get("log.format").value_or(""), "json");
}

Totals run_embedded(const Topology& topology, const CommandLine& line, const Handlers& handlers) {
  const StopSignals signals;
  detail::EmbeddedRun run{topology, detail::make_config(line.settings, handlers), line.inputs,
                          line.path};
  run.run([&] { return signals.has_come(); });
  return run.totals();
}

Totals run_on_kafka(const Topology& topology, const CommandLine& line, const Program& program) {
  if (!line.settings.get("bootstrap.servers")) {
    throw UsageError{
        "give --bootstrap-servers HOST:PORT to run on Kafka, or --input FILE to run without a "
        "broker"};
  }
  StopSignals signals;
  detail::ProgressBar bar;
  Handlers handlers = program.handlers;
  const bool has_bar = isatty(STDERR_FILENO) != 0 && !handlers.on_log && !logs_json(line.settings);
  if (has_bar)
    handlers.on_log = [&](LogLevel level, std::string_view text) { bar.log(level, text); };
  Application application{topology, line.settings, handlers};
  std::jthread painter = has_bar ? bar.follow(application) : std::jthread{};
  const std::shared_ptr<void> service = program.service ? program.service(application) : nullptr;
  application.start(line.until);
  signals.on_signal([&] { application.stop(); });
  try {
    application.wait();
  } catch (...) {
    signals.on_signal({});
    throw;
  }
  signals.on_signal({});
  return application.totals();
}

void check(const std::string& name, const Topology& topology, const Settings& settings,
           const Handlers& handlers) {
  detail::maintenance::Deployment deployment{topology, detail::make_config(settings, handlers)};
  int problems = 0;
  for (const auto& [is_problem, text] : detail::maintenance::check(deployment)) {
    fmt::print("{}: {}\n", is_problem ? "problem" : "note", detail::printable(text));
    problems += is_problem ? 1 : 0;
  }
  if (problems > 0)
    throw Error{fmt::format("found {} problem{}", problems, problems > 1 ? "s" : "")};
  fmt::print("{}: no problem found\n", name);
}

void do_job(const std::string& name, const Topology& topology, const CommandLine& line,
            const Handlers& handlers) {
  using enum CommandLine::Job;
  const Settings& settings = line.settings;
  if (line.job == check) return weir::check(name, topology, settings, handlers);
  if (line.job == snapshot) return take_snapshot(topology, settings, line.path, handlers);
  if (line.job == restore)
    return restore_snapshot(topology, settings, line.path, line.restore, handlers);
  if (line.job == export_store)
    return weir::export_store(topology, settings, line.store, std::cout, handlers);
  weir::import_store(topology, settings, line.store, line.path, line.importing, handlers);
}

Totals reshard(const Topology& topology, const Settings& settings, const Handlers& handlers) {
  detail::maintenance::Deployment deployment{topology, detail::make_config(settings, handlers)};
  return detail::maintenance::reshard(deployment);
}

Settings with_provided_values(const Settings& settings) {
  const auto& given = detail::Access::inner(settings);
  detail::Properties values{given.begin(), given.end()};
  detail::apply_providers(values);
  Settings filled;
  for (const auto& [key, value] : values) filled.set(key, value);
  return filled;
}

int run(const std::function<const Topology&(const Settings&)>& build, int argc, char** argv,
        const Program& program) {
  const std::string name = argc > 0 ? std::filesystem::path{argv[0]}.filename() : "weir";
  allow_many_files();
  using detail::LogFormat;
  LogFormat format = LogFormat::text;
  const auto sum_up = [&](const Totals& totals) {
    const std::string text = summary_of(totals);
    fmt::print(stderr, "{}",
               format == LogFormat::json ? detail::log_line(LogLevel::info, {text}, format)
                                         : fmt::format("{}: {}\n", name, text));
  };
  const auto work = [&] {
    const auto line = detail::parse_command_line(name, program, argc, argv);
    if (!line) return;
    if (logs_json(line->settings)) format = LogFormat::json;
    const Topology& topology = build(line->settings);
    if (!line->describe.empty()) {
      const detail::Config config = detail::make_config(line->settings, program.handlers);
      detail::kafka::check_clients(config);
      const auto describe = line->describe == "dot"       ? detail::describe_as_dot
                            : line->describe == "mermaid" ? detail::describe_as_mermaid
                                                          : detail::describe;
      fmt::print("{}", describe(detail::Blueprint{topology, config.application_id}));
    } else if (line->job == CommandLine::Job::reshard) {
      sum_up(reshard(topology, line->settings, program.handlers));
    } else if (line->job != CommandLine::Job::run) {
      do_job(name, topology, *line, program.handlers);
    } else {
      sum_up(line->inputs.empty() ? run_on_kafka(topology, *line, program)
                                  : run_embedded(topology, *line, program.handlers));
    }
  };
  return detail::exit_status_of(name, work, format);
}

}  // namespace

const Program& detail::plain_program() {
  static const Program program;
  return program;
}

int run_main(const std::function<Topology()>& build, int argc, char** argv,
             const Program& program) {
  return run_main([&](const Settings& /*settings*/) { return build(); }, argc, argv, program);
}

int run_main(const std::function<Topology(const Settings&)>& build, int argc, char** argv,
             const Program& program) {
  std::optional<Topology> topology;
  const auto keep = [&](const Settings& settings) -> const Topology& {
    return topology.emplace(build(with_provided_values(settings)));
  };
  return run(keep, argc, argv, program);
}

int run_main(const Topology& topology, int argc, char** argv, const Program& program) {
  return run([kept = &topology](const Settings& /*settings*/) -> const Topology& { return *kept; },
             argc, argv, program);
}

}  // namespace weir
