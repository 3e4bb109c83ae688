#pragma once

#include "config/config.hpp"
#include "manifest/manifest.hpp"
#include "manifest/traces.hpp"

namespace weir::detail {

struct Finding {
  /// Whether it stands in the way of starting the build.
  bool is_problem;
  std::string text;
};

struct BuildReport {
  /// Throws Error with the problems, if there are any. Otherwise it warns of the accepted losses.
  void refuse_problems(const Log& log) const;

  std::vector<Finding> findings;
  /// Those findings that would be problems, but for a setting.
  std::vector<std::string> accepted_losses;
  /// While processes run, another version may have some tasks. These would stop only those tasks.
  std::vector<Finding> findings_of_tasks;
  /// What the manifest must be told before the build runs.
  std::vector<Manifest::Record> news;
  /// Repartitions that the build lacks, and that running processes are to empty before they stop.
  std::set<std::string> awaited_repartitions;
};

/// Compares a build with what earlier ones have left. Every start does so, as do `--check`,
/// `--reshard` and `TestDriver::restart`.
BuildReport check_build(const Blueprint& blueprint, const Config& config,
                        const Manifest::Contents& manifest, const Traces& traces);

/// The same where the data that the build lacks would not stay behind, so that a rollback is no
/// excuse.
BuildReport check_build_has_all(const Blueprint& blueprint, const Config& config,
                                Manifest::Contents manifest, Traces traces);

/// The refusal for a repartition that has left the topology with records in it.
std::string unread_repartition(const Config& config, const std::string& topic);

}  // namespace weir::detail
