#include "base/progress_notes.hpp"
#include "commit/commit_metadata.hpp"
#include "maintenance/backups.hpp"
#include "maintenance/cut.hpp"
#include "snapshot/snapshot_files.hpp"
#include "topics/compaction.hpp"
#include "weir/detail/headers_serde.hpp"

namespace weir::detail::maintenance {
namespace {

/// Throws Error unless the build has all that the application keeps.
void check_build_sees_all(Deployment& deployment) {
  const Config& config = deployment.config;
  StartSurvey survey{config, deployment.blueprint, *deployment.clients, deployment.topics,
                     deployment.manifest};
  const Manifest::Contents manifest = deployment.manifest.contents();
  if (manifest.builds.empty() && !manifest.job) {
    throw Error{fmt::format("no application '{}' has run on this cluster with this release of Weir",
                            config.application_id)};
  }
  survey.check_build({});
  check_build_has_all(deployment.blueprint, config, manifest, survey.traces())
      .refuse_problems(config.log);
}

std::set<std::size_t> stores_to_save(const Deployment& deployment) {
  std::set<std::size_t> stores;
  for (const Subtopology& part : deployment.blueprint.subtopologies()) {
    for (const std::size_t store : part.stores) {
      const StoreSpec& spec = deployment.blueprint.stores()[store];
      if (spec.options.logged) stores.insert(store);
      if (spec.options.logged || spec.options.in_memory) continue;
      const std::string loss = fmt::format(
          "store '{}' has no changelog, so it would start empty after a restore", spec.name);
      if (deployment.config.lost_state != LostStateAction::skip)
        throw Error{loss + ". To accept that, set lost.state.action=skip"};
      deployment.config.log.warning("{}", loss);
    }
  }
  return stores;
}

void check_histories(Deployment& deployment, const ScratchCopies& copies, const Cut& cut) {
  for (const std::size_t store : copies.stores()) {
    const std::string& topic = deployment.blueprint.changelog(store);
    if (cut.ids().contains(topic)) deployment.topics.describe(topic);
  }
  check_histories_are_whole(deployment.config, deployment.blueprint, deployment.catalog,
                            cut.tasks(), {});
}

void describe_cut(const Deployment& deployment, const Cut& cut, format::Snapshot& snapshot) {
  snapshot.set_application_id(deployment.config.application_id);
  snapshot.set_taken_at_millis(millis(system_now()));
  const Manifest::Contents manifest = deployment.manifest.contents();
  for (const auto& [topic, history] : manifest.histories)
    *snapshot.mutable_manifest()->add_histories() = history;
  for (const std::uint64_t build : manifest.builds) snapshot.mutable_manifest()->add_builds(build);
  // An input may have grown, and wait for a reshard.
  auto& counts = *snapshot.mutable_partition_counts();
  const PartitionCounts inputs = deployment.input_topics();
  for (const auto& [topic, count] : manifest.partition_counts) {
    if (inputs.contains(topic)) counts[topic] = count;
  }
  for (const auto& [place, end] : cut.ends()) {
    if (manifest.histories.contains(place.topic)) counts[place.topic] = place.partition + 1;
  }
  for (auto [task, checkpoint] : cut.tasks()) {
    for (auto& [topic, input] : checkpoint.inputs) {
      counts[topic] = std::max(counts[topic], task.partition + 1);
      if (input.topic_id == TopicId::unknown) input.topic_id = cut.ids().at(topic);
    }
    for (const auto& [place, committed] : encode(checkpoint, task.partition)) {
      format::Snapshot::Offset& added = *snapshot.add_offsets();
      added.set_topic(place.topic);
      added.set_partition(place.partition);
      added.set_offset(committed.offset);
      added.set_metadata(committed.metadata);
    }
  }
}

}  // namespace

void take_snapshot(Deployment& deployment, const std::filesystem::path& folder) {
  const Blueprint& blueprint = deployment.blueprint;
  check_build_sees_all(deployment);
  ScratchCopies copies{deployment, stores_to_save(deployment)};
  SnapshotWriter writer{folder};
  const PartitionCounts inputs = deployment.input_topics();
  const Cut cut{deployment, copies, Cut::Rows::copied};
  deployment.review_topics();
  if (deployment.input_topics() != inputs) throw Error{"the inputs have changed; run this again"};
  // Another build may have been rolled out meanwhile.
  check_build_sees_all(deployment);
  check_histories(deployment, copies, cut);
  describe_cut(deployment, cut, writer.manifest());

  ProgressNotes progress{deployment.config.log, "writing the snapshot's records", 0};
  std::int64_t entries = 0;
  std::int64_t rows = 0;
  for (const auto& [place, end] : cut.ends()) {
    const auto store = std::ranges::find(
        copies.stores(), place.topic, [&](std::size_t each) { return blueprint.changelog(each); });
    if (store == copies.stores().end()) {
      writer.begin_part(place, end, true);
      cut.for_each_row(place, [&](const InputRecord& row) {
        writer.add({row.key, row.value, row.time}, row.headers);
        progress.add(1);
        ++rows;
      });
      continue;
    }
    const StoreSpec& spec = blueprint.stores()[*store];
    const KeyLayout layout{spec};
    const std::int64_t floor = millis(cut.floor(*store, place.partition));
    writer.begin_part(place, end, spec.keeps_headers());
    std::string key;
    Headers headers;
    copies.for_each(*store, place.partition, [&](const KeyLayout::Parts& parts, Stored stored) {
      if (spec.has_windows() && parts.time < floor) return;
      key.clear();
      layout.append_changelog(parts, key);
      RecordBuffer::View entry{key, stored.value, stored.time};
      headers.clear();
      if (layout.is_versioned() && stored.time == erasure_time) {
        entry = {key, std::nullopt, timestamp(parts.time)};
      } else if (spec.keeps_headers()) {
        entry.value = split_headers(stored.value, headers);
      }
      writer.add(entry, headers);
      progress.add(1);
      ++entries;
    });
  }
  writer.finish();
  deployment.config.log.info(
      "the snapshot in {} has {} entries, and {} rows that were on their way", folder.string(),
      entries, rows);
}

}  // namespace weir::detail::maintenance
