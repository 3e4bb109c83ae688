#include <ostream>

#include "base/progress_notes.hpp"
#include "maintenance/backups.hpp"
#include "maintenance/reshard_journal.hpp"
#include "maintenance/store_entries.hpp"

namespace weir::detail::maintenance {

void export_store(Deployment& deployment, std::string_view name, std::ostream& out) {
  const Blueprint& blueprint = deployment.blueprint;
  const Config& config = deployment.config;
  const std::size_t store = find_logged_store(blueprint, name);
  // That the store does not fit this build may be the very reason for looking at it.
  const StartSurvey survey{config, blueprint, *deployment.clients, deployment.topics,
                           deployment.manifest};
  if (const auto job = deployment.manifest.unfinished_job()) throw Error{*job};
  if (!deployment.all_topics.contains(blueprint.changelog(store))) {
    throw Error{
        fmt::format("store '{}' has no changelog {} on this cluster. Either the application has "
                    "not run yet, or application.id is wrong",
                    name, blueprint.changelog(store))};
  }
  StoreEntries entries{deployment, store};
  const auto input = deployment.all_topics.find(blueprint.topic(source_of_store(blueprint, store)));
  const Partitioner partitioner = entries.known_partitioner().value_or(
      Partitioner{Partitioner::Hash::murmur2,
                  std::min(entries.partitions(),
                           input != deployment.all_topics.end() ? input->second : INT32_MAX)});

  const EntryLines lines{blueprint.stores()[store], blueprint.serde_topic(store)};
  ProgressNotes progress{config.log, "exporting entries", 0};
  std::int64_t count = 0;
  for (std::int32_t partition = 0; partition < entries.partitions(); ++partition) {
    entries.for_each(partition, [&](Entry& entry) {
      if (entries.placement().is_of_broadcast(entry.key)) {
        if (partition > 0) return;
        entry.partition = Entry::all_partitions;
      } else if (entries.home_of(entry.key, partitioner) != partition) {
        entry.partition = partition;
      }
      if (!(out << lines.print(entry))) throw Error{"cannot write the entries"};
      progress.add(1);
      ++count;
    });
  }
  if (!out.flush()) throw Error{"cannot write the entries"};
  config.log.info("exported {} entries of store {}", count, name);
}

}  // namespace weir::detail::maintenance
