// Runs the cluster protocol on a simulated clock, network and broker. Prints a line for each seed.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "scenario.hpp"
#include "world.hpp"

int main(int argc, char** argv) try {
  using namespace weir::simulation;
  Scenario scenario;
  std::uint64_t count = 1;
  CLI::App parser{"Simulates a cluster under faults. A seed always gives the same run."};
  parser.add_option("--seed", scenario.seed, "The first seed (0)");
  parser.add_option("--seeds", count, "How many to run (1)");
  parser.add_flag("--large", scenario.is_large, "200 processes and 2,000 tasks");
  parser.add_flag("!--no-fencing", scenario.can_fence, "Let fencing do nothing, which must fail");
  CLI11_PARSE(parser, argc, argv);

  int status = 0;
  for (; count > 0; --count, ++scenario.seed) {
    try {
      const Report report = run(scenario);
      fmt::print("seed={} faults={} plans={} rival_plans={} trimmed={} fingerprint={}\n",
                 scenario.seed, report.faults, report.plans, report.rival_plans,
                 report.trimmed_records, report.fingerprint);
    } catch (const Violation& violation) {
      fmt::print("seed={} FAILED: {}\n", scenario.seed, violation.what());
      status = 1;
    }
  }
  return status;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
