#include "maintenance/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cluster/versions.hpp"
#include "maintenance/cluster_probes.hpp"
#include "topics/shape.hpp"

namespace weir::detail::maintenance {
namespace {

/// Adds to the checks of every start those that a start leaves to its tasks.
class Check {
 public:
  explicit Check(Deployment& deployment) : deployment_{deployment} {}

  std::vector<Finding> run() {
    // With no manifest, only the offsets tell which topics were read.
    std::set<TopicPartition> earlier;
    if (deployment_.manifest.contents().inputs.empty()) {
      for (const auto& [place, offset] : committed_in(*deployment_.clients, deployment_.all_topics))
        earlier.insert(place);
    }
    BuildReport build = survey_.check_build(earlier);
    findings_ = std::move(build.findings);
    std::ranges::move(build.findings_of_tasks, std::back_inserter(findings_));
    check_topics();
    check_commits();
    check_keys();
    std::ranges::move(probe_cluster(deployment_), std::back_inserter(findings_));
    if (!will_roll_) {
      for (const std::string& topic : build.awaited_repartitions) {
        if (traces_.has_unread(topic)) report(true, unread_repartition(config_, topic));
      }
    }
    return std::move(findings_);
  }

 private:
  void report(bool is_problem, std::string text) {
    findings_.push_back({is_problem, std::move(text)});
  }

  void check_topics() {
    Partitioning partitioning;
    try {
      partitioning = deployment_.topics.set_up(TopicAdmin::Purpose::check);
    } catch (const Error& error) {
      return report(true, error.what());
    }
    std::set<std::string> seen;
    for (std::size_t node = 0; node < blueprint_.nodes().size(); ++node) {
      const NodeSpec& spec = blueprint_.nodes()[node];
      const std::string& topic = blueprint_.topic(node);
      if (spec.kind != NodeKind::sink || spec.pick_topic || !seen.insert(topic).second) continue;
      if (!deployment_.all_topics.contains(topic)) {
        report(false, spec.is_repartition ? fmt::format("the repartition {} is new", topic)
                                          : fmt::format("the output {} does not exist yet", topic));
      }
    }
    check_running(shape_of(blueprint_, partitioning));
  }

  void check_running(const cluster::Shape& shape) {
    std::set<std::string> members = deployment_.members();
    if (members.empty()) return;
    const cluster::LogView log = deployment_.coordination_log();
    const bool are_weirs = std::ranges::any_of(log.statuses(), [&](const auto& each) {
      return members.contains(each.second.status->process.name);
    });
    const auto why = !are_weirs   ? "they run an earlier release, or are not Weir's"
                     : log.plan() ? cluster::why_kept_out(log, shape)
                                  : std::nullopt;
    will_roll_ = !why;
    if (why)
      report(true, "the running processes must all stop before this build gets a task: " + *why);
  }

  void check_commits() {
    const Checkpoints tasks = checkpoints_of(blueprint_, traces_.committed);
    if (std::ranges::any_of(tasks | std::views::values, is_resharding))
      report(true, std::string{unfinished_reshard});
    for (const Subtopology& part : blueprint_.subtopologies()) {
      for (const std::size_t store : part.stores) {
        const StoreSpec& spec = blueprint_.stores()[store];
        const std::string& topic = blueprint_.changelog(store);
        if (!spec.options.logged || traces_.topics.contains(topic) ||
            committed_end(traces_.committed, topic).value_or(0) == 0)
          continue;
        const bool is_problem = config_.lost_state == LostStateAction::fail;
        report(is_problem,
               fmt::format("the changelog of store '{}' has been deleted{}", spec.name,
                           is_problem ? ". To accept that, set lost.state.action=skip" : ""));
      }
    }
    std::set<std::string> dropped;
    for (const auto& [place, offset] : traces_.committed) {
      if (!blueprint_.is_input(place.topic) && !place.topic.ends_with("-repartition") &&
          dropped.insert(place.topic).second)
        report(false, fmt::format("this build does not read {}", place.topic));
    }
  }

  /// Only a run shows whether a store goes by the input's key.
  void check_keys() try {
    KeyCensus census;
    std::set<std::string> said{""};
    for (const KeyCensus::Input& input : survey_.sample_keys(census)) {
      if (const auto [refusal, is_new] = said.insert(census.judge_samples(input).objection); is_new)
        report(false, "a store that goes by the input's key will fail, since " + *refusal);
    }
  } catch (const Error& refusal) {
    report(true, refusal.what());
  }

  Deployment& deployment_;
  const Config& config_ = deployment_.config;
  const Blueprint& blueprint_ = deployment_.blueprint;
  StartSurvey survey_{config_, blueprint_, *deployment_.clients, deployment_.topics,
                      deployment_.manifest};
  const Traces& traces_ = survey_.traces();
  bool will_roll_ = false;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> check(Deployment& deployment) { return Check{deployment}.run(); }

}  // namespace weir::detail::maintenance
