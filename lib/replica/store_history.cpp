#include "replica/store_history.hpp"

#include <fmt/core.h>

#include <algorithm>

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

std::string disowned_files(TaskId task) {
  return fmt::format(
      "the local files of task {} hold state that this cluster knows nothing of, and may be its "
      "last copy. They are kept. Check bootstrap.servers. If the cluster or its topics were lost, "
      "set lost.state.action=rewrite to write the changelogs again from the files. To throw the "
      "state away, delete the state directory or set lost.state.action=skip",
      task.name());
}

}  // namespace weir::detail
