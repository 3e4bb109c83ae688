#include "maintenance/reshard_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "maintenance/changelog_move.hpp"
#include "maintenance/stopped_application.hpp"

namespace weir::detail::maintenance {
namespace {

std::int32_t count_of(const Deployment& deployment, const std::string& topic) {
  const auto found = deployment.all_topics.find(topic);
  if (found != deployment.all_topics.end()) return found->second;
  throw Error{fmt::format(
      "the topic '{}' does not exist. Reshard with the build that ran last, and change the "
      "topology after that",
      topic)};
}

/// A repartition cannot shrink, so one that is larger than it need be stays as it is.
Partitioning plan_after(const Deployment& deployment) {
  const Blueprint& blueprint = deployment.blueprint;
  PartitionCounts inputs;
  PartitionCounts repartitions;
  for (const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      const std::string& topic = blueprint.topic(source);
      (blueprint.nodes()[source].is_repartition ? repartitions : inputs)[topic] =
          count_of(deployment, topic);
    }
  }
  const Partitioning afresh = plan_partitions(blueprint, inputs);
  std::erase_if(repartitions,
                [&](const auto& each) { return each.second <= afresh.topics.at(each.first); });
  inputs.merge(repartitions);
  Partitioning after = plan_partitions(blueprint, inputs);
  for (const auto& [topic, count] : after.topics) {
    if (count >= count_of(deployment, topic)) continue;
    throw Error{
        fmt::format("'{}' would have to shrink from {} to {} partitions, which Kafka cannot do",
                    topic, count_of(deployment, topic), count)};
  }
  return after;
}

/// The changelogs tell best, if all of the task's inputs meet in them. Otherwise the
/// manifest or the offsets do, since a task commits each of its inputs as it starts.
std::int32_t count_before(const Deployment& deployment, const Subtopology& part, std::size_t source,
                          const broker::CommittedOffsets& committed) {
  const Blueprint& blueprint = deployment.blueprint;
  const std::string& topic = blueprint.topic(source);
  const std::int32_t now = count_of(deployment, topic);
  if (blueprint.nodes()[source].is_repartition) return now;
  const auto after_last = committed.upper_bound({topic, INT32_MAX});
  const bool was_read = after_last != committed.lower_bound({topic, 0});
  const bool do_all_meet =
      std::ranges::count(blueprint.copartitioned(),
                         std::set<std::size_t>{part.sources.begin(), part.sources.end()}) > 0;
  for (const std::size_t store : part.stores) {
    if (blueprint.stores()[store].options.logged && (do_all_meet || !was_read))
      return std::min(now, count_of(deployment, blueprint.changelog(store)));
  }
  const std::int32_t started = deployment.manifest.contents().partition_counts[topic];
  std::int32_t known = started;
  for (auto each = committed.lower_bound({topic, 0}); each != after_last; ++each) {
    // A restore gives new partitions bare offsets.
    if (started == 0 || !each->second.metadata.empty())
      known = std::max(known, each->first.partition + 1);
  }
  return known > 0 ? std::min(known, now) : now;
}

/// Records would be moved by a count that did not place them.
void check_changelogs_agree(const Deployment& deployment, const Subtopology& part) {
  const Blueprint& blueprint = deployment.blueprint;
  std::map<std::int32_t, std::string> by_count;
  for (const std::size_t store : part.stores) {
    if (!blueprint.stores()[store].options.logged) continue;
    by_count[count_of(deployment, blueprint.changelog(store))] = blueprint.changelog(store);
  }
  if (by_count.size() < 2) return;
  throw Error{fmt::format(
      "{} has {} partitions and {} has {}, although their stores share a task. The first was left "
      "behind by an earlier reshard: delete it, or give its store a new name",
      by_count.begin()->second, by_count.begin()->first, by_count.rbegin()->second,
      by_count.rbegin()->first)};
}

}  // namespace

void check_changelogs_agree(const Deployment& deployment) {
  for (const Subtopology& part : deployment.blueprint.subtopologies())
    check_changelogs_agree(deployment, part);
}

ReshardJournal plan_counts(const Deployment& deployment,
                           const broker::CommittedOffsets& committed) {
  const Blueprint& blueprint = deployment.blueprint;
  const Partitioning after = plan_after(deployment);
  ReshardJournal journal;
  for (const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      const std::string& topic = blueprint.topic(source);
      journal.topics[topic] = {count_before(deployment, part, source, committed),
                               after.topics.at(topic)};
    }
  }
  return journal;
}

void plan_backlogs(Deployment& deployment, ReshardJournal& journal, Checkpoints& committed) {
  const Blueprint& blueprint = deployment.blueprint;
  broker::Clients& clients = *deployment.clients;
  for (std::int32_t index = 0; index < std::ssize(blueprint.subtopologies()); ++index) {
    if (!journal.runs(blueprint, index)) continue;
    for (const std::size_t source : blueprint.subtopology(index).sources) {
      const std::string& topic = blueprint.topic(source);
      const bool is_repartition = blueprint.nodes()[source].is_repartition;
      const auto places = places_of({{topic, count_of(deployment, topic)}});
      const broker::Offsets stable =
          retrying([&] { return clients.inputs().readable_ends(places, timeout); });
      for (InputFacts& input : facts_of_input(deployment, topic)) {
        const TopicPartition& place = input.place;
        // No record of a new partition may be passed over, whatever `auto.offset.reset` says.
        input.is_repartition = is_repartition || place.partition >= journal.topics.at(topic).before;
        auto& inputs = committed[{index, place.partition}].inputs;
        if (inputs.contains(topic)) input.committed = inputs.at(topic);
        retrying([&] { deployment.surveyor.complete(source, input); });
        const InputPosition start = inputs[topic] = choose_start(deployment.config, input).position;
        if (!is_repartition)
          journal.backlogs[place] = {start.offset, std::max(start.offset, stable.at(place))};
      }
    }
  }
}

void check_stores_can_move(Deployment& deployment, const ReshardJournal& journal,
                           const Checkpoints& committed) {
  const Blueprint& blueprint = deployment.blueprint;
  const Log& log = deployment.config.log;
  std::vector<std::string> losses;
  std::vector<std::string> misplaced;
  for (const Subtopology& part : blueprint.subtopologies()) {
    if (!journal.moves(blueprint, part)) continue;
    for (const std::size_t store : part.stores) {
      const StoreSpec& spec = blueprint.stores()[store];
      const ReshardJournal::Counts counts = journal.counts_of_store(blueprint, store);
      if (!spec.options.logged) {
        losses.push_back(
            fmt::format("store '{}' has no changelog, and would start empty", spec.name));
        continue;
      }
      if (!counts.grows()) continue;
      if (counts.before == 1 && !spec.options.partition_key) {
        log.warning("store {} is taken to have its input's keys, which one partition cannot show",
                    spec.name);
      } else if (const auto count =
                     ChangelogMove{deployment, journal, committed, store}.count_misplaced()) {
        misplaced.push_back(fmt::format("store '{}' has {}", spec.name, count));
      }
    }
  }
  if (!misplaced.empty()) {
    losses.push_back(fmt::format(
        "{} entries that are not in the partition of their key, and would stay where they are. "
        "Either the keys are not the input's (say so with StoreOptions::partition_key), or the "
        "input is not partitioned by Java's hash, or the application has run on records that were "
        "written under the new count",
        fmt::join(misplaced, ", and ")));
  }
  if (deployment.config.lost_state != LostStateAction::skip && !losses.empty()) {
    throw Error{
        fmt::format("{}. Nothing was changed. To accept the loss, set lost.state.action=skip",
                    fmt::join(losses, "; and "))};
  }
  for (const std::string& loss : losses) log.warning("{}", loss);
}

void check_history_can_move(const Deployment& deployment, const Subtopology& part,
                            const Checkpoints& tasks) {
  const Blueprint& blueprint = deployment.blueprint;
  Timestamp stream_time = no_time;
  for (const auto& [task, checkpoint] : tasks)
    stream_time = std::max(stream_time, checkpoint.times.stream_time);
  for (const std::size_t store : part.stores) {
    const StoreSpec& spec = blueprint.stores()[store];
    if (spec.kind != StoreKind::versioned || !spec.options.logged || stream_time == no_time)
      continue;
    const std::string& topic = blueprint.changelog(store);
    const auto lag = deployment.catalog.number(topic, "min.compaction.lag.ms");
    const Duration age = saturating_add(system_now(), spec.windows.retention) - stream_time;
    if (!lag || age.count() <= *lag) continue;
    const std::string loss =
        fmt::format("store '{}' is at {}, so compaction may take its earlier versions", spec.name,
                    format_time(stream_time));
    if (deployment.config.lost_state != LostStateAction::skip) {
      throw Error{fmt::format(
          "{}. To keep those that are left, raise min.compaction.lag.ms on {} well above {}. To "
          "accept the loss, set lost.state.action=skip",
          loss, topic, age.count())};
    }
    deployment.config.log.warn_once(loss);
  }
}

}  // namespace weir::detail::maintenance
