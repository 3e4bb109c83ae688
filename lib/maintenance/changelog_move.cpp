#include "maintenance/changelog_move.hpp"

#include <xxhash.h>

#include <unordered_set>

#include "base/progress_notes.hpp"
#include "replica/changelog_records.hpp"
#include "state/value_parts.hpp"
#include "weir/serde.hpp"

namespace weir::detail::maintenance {

ChangelogMove::ChangelogMove(Deployment& deployment, const ReshardJournal& journal,
                             const Checkpoints& committed, std::size_t store)
    : deployment_{deployment},
      index_{store},
      store_{deployment.blueprint.stores()[store]},
      topic_{deployment.blueprint.changelog(store)},
      placement_{deployment.blueprint, store, committed},
      counts_{journal.counts_of_store(deployment.blueprint, store)} {}

std::optional<ChangelogMove::Homes> ChangelogMove::homes_of(const InputRecord& record) const {
  const auto key = placement_.placing_key(record);
  if (!key) return std::nullopt;
  return Homes{partition_of(*key, counts_.before), partition_of(*key, counts_.after)};
}

void ChangelogMove::read(std::string_view doing,
                         const std::function<void(std::int32_t, const InputBatch&)>& use) {
  broker::Clients& clients = *deployment_.clients;
  const auto places = places_of({{topic_, counts_.before}});
  const broker::Offsets starts = edges_of(clients, places, broker::Edge::start);
  const broker::Offsets ends = edges_of(clients, places, broker::Edge::end);
  std::int64_t total = 0;
  for (const TopicPartition& place : places) total += ends.at(place) - starts.at(place);
  const Log& log = deployment_.config.log;
  log.info("{} store {}: {} offsets", doing, store_.name, total);
  ProgressNotes progress{log, fmt::format("{} store {}", doing, store_.name), total};
  // All at once, so that none waits for its first fetch.
  std::map<TopicPartition, PartitionScan> scans;
  for (const TopicPartition& place : places)
    scans.try_emplace(place, clients.logs(), place, starts.at(place), ends.at(place),
                      broker::on_damaged_changelog(deployment_.config));
  for (auto& [place, scan] : scans) {
    std::int64_t position = starts.at(place);
    for (InputBatch batch = scan.next(); !batch.records.empty(); batch = scan.next()) {
      use(place.partition, batch);
      progress.add(scan.position() - position);
      position = scan.position();
    }
  }
}

std::size_t ChangelogMove::count_misplaced() {
  // An earlier reshard leaves such keys too, until compaction, but follows them with erasures.
  std::unordered_set<std::uint64_t> live;
  read("checking", [&](std::int32_t partition, const InputBatch& batch) {
    for (const InputRecord& record : batch.records) {
      const auto homes = homes_of(record);
      if (!homes || homes->before == partition) continue;
      const std::string_view key = record.key.value_or("");
      const std::uint64_t hash =
          XXH64(key.data(), key.size(), static_cast<std::uint64_t>(partition));
      record.value ? void(live.insert(hash)) : void(live.erase(hash));
    }
  });
  return live.size();
}

void ChangelogMove::copy(JobWriter& writer) {
  read("copying", [&](std::int32_t partition, const InputBatch& batch) {
    std::map<std::int32_t, RecordBuffer> moving;
    for (const InputRecord& record : batch.records) {
      const auto homes = homes_of(record);
      if (homes && homes->before == partition && homes->after != partition)
        add_change(store_, record, moving[homes->after]);
      if (!record.key || !placement_.is_of_broadcast(entry_key_of(*record.key))) continue;
      for (std::int32_t to = partition + counts_.before; to < counts_.after; to += counts_.before)
        add_change(store_, record, moving[to]);
    }
    for (auto& [to, records] : moving)
      writer.transactions().write_changelog(
          index_, to, std::make_shared<RecordBuffer>(std::move(records)), ignored_end_);
    writer.commit_if_due();
  });
  writer.transactions().commit({});
}

void ChangelogMove::erase(JobWriter& writer) {
  read("clearing up", [&](std::int32_t partition, const InputBatch& batch) {
    RecordBuffer erasures;
    for (const InputRecord& record : batch.records) {
      const auto homes = homes_of(record);
      const bool has_moved = homes && homes->before == partition && homes->after != partition;
      // Timers that have come from a task with no index are in none, so it must be made again.
      if (record.value && (has_moved || placement_.is_timer_index_mark(record)))
        erasures.add(record.key, std::nullopt, record.time);
    }
    if (!erasures.empty())
      writer.transactions().write_changelog(
          index_, partition, std::make_shared<RecordBuffer>(std::move(erasures)), ignored_end_);
    writer.commit_if_due();
  });
  writer.transactions().commit({});
}

}  // namespace weir::detail::maintenance
