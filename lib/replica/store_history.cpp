#include "replica/store_history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "commit/commit_metadata.hpp"

namespace weir::detail {

bool StartFacts::disowns(const LocalMetadata& files, bool are_changelogs_empty) const {
  const auto is_past_start = [](const auto& position) { return position.second > 0; };
  const bool has_logged_data = std::ranges::any_of(files.stores, [&](const auto& store) {
    return std::ranges::any_of(store.second.positions, is_past_start);
  });
  if (files.manifest_id == TopicId::unknown || manifest_id == TopicId::unknown)
    return has_logged_data && are_changelogs_empty && !was_reset;
  return files.manifest_id != manifest_id &&
         (has_logged_data || std::ranges::any_of(files.input_offsets, is_past_start));
}

Checkpoint last_commit_of(const LocalMetadata& files, TaskId task) {
  broker::CommittedOffsets last;
  for (const auto& [topic, commit] : files.last_commit)
    last[{topic, task.partition}] = {commit.first, commit.second};
  return decode_checkpoint(last);
}

bool is_resharding(const Checkpoint& committed) {
  return std::ranges::any_of(committed.inputs,
                             [](const auto& input) { return input.second.reshard.has_value(); });
}

std::optional<std::string> why_unreadable(const Blueprint& blueprint, std::size_t store,
                                          const Checkpoint& committed) {
  const StoreSpec& spec = blueprint.stores()[store];
  const auto written = committed.value_versions.find(hash_of(blueprint.changelog(store)));
  if (written == committed.value_versions.end() || written->second <= spec.value_version())
    return std::nullopt;
  return fmt::format(
      "store '{}' may hold values of version {}, but its serde knows only version {}. To go back "
      "to the earlier type, give that a higher version with serde::upgraded",
      spec.name, written->second, spec.value_version());
}

bool lacks(const Checkpoint& committed, const std::string& changelog) {
  return committed.lineage != Lineage::none && !committed.end_of(changelog);
}

std::string missed_input(const StoreSpec& store) {
  return fmt::format(
      "store '{}' has missed input, which a build that lacks it has processed. To start it "
      "empty, give it a new name and retire this one",
      store.name);
}

std::string disowned_files(TaskId task, const Checkpoint& committed) {
  if (committed.lineage != Lineage::none) {
    return fmt::format(
        "the local files of task {} belong to another cluster, or to topics that are gone, and the "
        "task has since run on this one. They are kept. Check bootstrap.servers. If the state in "
        "this cluster is right, delete the state directory or set lost.state.action=skip",
        task.name());
  }
  return fmt::format(
      "the local files of task {} hold state that this cluster knows nothing of, and may be its "
      "last copy. They are kept. Check bootstrap.servers. If the cluster or its topics were lost, "
      "set lost.state.action=rewrite to write the changelogs again from the files. To throw the "
      "state away, delete the state directory or set lost.state.action=skip",
      task.name());
}

}  // namespace weir::detail
