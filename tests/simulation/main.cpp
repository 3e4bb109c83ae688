#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <functional>

#include "scenario.hpp"

int main(int argc, char** argv) try {
  std::uint64_t first = 0;
  std::uint64_t seeds = 1;
  bool is_logging = false;
  bool stops_early = false;
  std::function<weir::simulation::Report(std::uint64_t, bool)> scenario =
      weir::simulation::run_faults;
  CLI::App command{"Runs Weir's actors through faults on a simulated clock, broker and disks."};
  command.add_option("--seed", first, "the first seed (0)");
  command.add_option("--seeds", seeds, "how many to run (1)");
  command.add_flag("--log", is_logging, "prints all that happens");
  auto* others = command.add_option_group("Other scenarios")->require_option(0, 1);
  others->add_flag_callback(
      "--replay", [&] { scenario = weir::simulation::run_replay; },
      "runs random topologies of timed steps on a backlog");
  others->add_flag_callback(
      "--snapshot", [&] { scenario = weir::simulation::run_snapshot; },
      "as --replay, and then again from a snapshot that was taken on the way");
  others->add_flag_callback(
      "--reshard", [&] { scenario = weir::simulation::run_reshard; },
      "adds partitions to the input, and reshards");
  others->add_flag_callback(
      "--recreate", [&] { scenario = weir::simulation::run_recreation; },
      "deletes inputs or a changelog, and creates them again");
  others
      ->add_option_function<std::int32_t>(
          "--scale",
          [&](std::int32_t processes) {
            scenario = [processes](std::uint64_t /*seed*/, bool logs) {
              return weir::simulation::run_at_scale(processes, logs);
            };
          },
          "measures the coordination of that many processes, with 20 partitions each")
      ->check(CLI::PositiveNumber);
  command.add_flag("--stop-at-failure", stops_early);
  CLI11_PARSE(command, argc, argv);

  const auto began = std::chrono::steady_clock::now();
  std::uint64_t run = 0;
  std::uint64_t failed = 0;
  for (; run < seeds && (failed == 0 || !stops_early); ++run) {
    // First, so that a crash shows its seed.
    fmt::print("seed={}{}", first + run, is_logging ? "\n" : " ");
    static_cast<void>(std::fflush(stdout));
    const auto report = scenario(first + run, is_logging);
    fmt::print("{}", report.guarantee);
    for (const auto& [name, count] : report.counts) fmt::print(" {}={}", name, count);
    fmt::print(" fingerprint={:016x} {}\n", report.fingerprint,
               report.violation.empty() ? "passed" : "FAILED: " + report.violation);
    if (!report.violation.empty()) ++failed;
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  fmt::print(stderr, "{} of {} seeds failed; {:.1f} seeds a second\n", failed, run,
             static_cast<double>(run) / took.count());
  return failed == 0 ? 0 : 1;
} catch (const std::exception& error) {
  static_cast<void>(std::puts(error.what()));
  return 2;
}
