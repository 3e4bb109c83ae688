#include "maintenance/changelog_move.hpp"

#include <xxhash.h>

#include <unordered_set>

#include "base/text.hpp"
#include "replica/changelog_records.hpp"
#include "state/timers.hpp"
#include "weir/serde.hpp"

namespace weir::detail::maintenance {
namespace {

using namespace std::chrono_literals;

std::size_t window_size_of(const Codec& key) { return key.traits().form.window_size; }

}  // namespace

ChangelogMove::ChangelogMove(Deployment& deployment, const ReshardJournal& journal,
                             const Checkpoints& committed, std::size_t store)
    : deployment_{deployment},
      index_{store},
      store_{deployment.blueprint.stores()[store]},
      topic_{deployment.blueprint.changelog(store)},
      layout_{store_},
      counts_{journal.counts_of_store(deployment.blueprint, store)},
      window_size_{window_size_of(*store_.codecs.key)} {
  const Blueprint& blueprint = deployment.blueprint;
  if (window_size_of(*blueprint.nodes()[source_of_store(blueprint, store)].codecs.key) > 0)
    window_size_ = 0;
  Feed feed = Feed::none;
  for (const auto& [task, checkpoint] : committed) {
    if (checkpoint.feeds.contains(hash_of(topic_)))
      feed = std::max(feed, checkpoint.feeds.at(hash_of(topic_)));
  }
  is_fed_by_broadcast_ = !store_.options.partition_key && feed == Feed::only_broadcasts;
}

bool ChangelogMove::is_of_broadcast(const InputRecord& record) const {
  return record.key &&
         (is_fed_by_broadcast_ ||
          (store_.holds_inputs && HeldKey::parse(entry_key_of(*record.key)).is_broadcast));
}

bool ChangelogMove::is_timer_index_mark(const InputRecord& record) const {
  if (store_.kind != StoreKind::timer) return false;
  const auto parts = layout_.parse_changelog(record.key.value_or(""), record.time);
  return parts && parts->time == millis(Timers::never);
}

std::optional<ChangelogMove::Homes> ChangelogMove::homes_of(const InputRecord& record) const {
  if (!record.key || is_timer_index_mark(record) || is_of_broadcast(record)) return std::nullopt;
  const auto parts = layout_.parse_changelog(entry_key_of(*record.key), record.time);
  if (!parts || parts->key.size() < window_size_) {
    throw Error{fmt::format("{} holds the key {}, which no store like '{}' writes", topic_,
                            in_quotes(*record.key), store_.name)};
  }
  const auto by_hash = [&](std::string_view key) {
    return Homes{partition_of(key, counts_.before), partition_of(key, counts_.after)};
  };
  const std::string_view key = parts->key.substr(0, parts->key.size() - window_size_);
  if (!store_.options.partition_key) return by_hash(key);
  const auto declared = store_.options.partition_key(key);
  return declared ? std::optional{by_hash(*declared)} : std::nullopt;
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
  std::int64_t done = 0;
  Instant next_notice = steady_now() + 1s;
  // All at once, so that none waits for its first fetch.
  std::map<TopicPartition, PartitionScan> scans;
  for (const TopicPartition& place : places)
    scans.try_emplace(place, clients.logs(), place, starts.at(place), ends.at(place),
                      broker::on_damaged_changelog(deployment_.config));
  for (auto& [place, scan] : scans) {
    for (InputBatch batch = scan.next(); !batch.records.empty(); batch = scan.next()) {
      use(place.partition, batch);
      if (steady_now() < next_notice) continue;
      next_notice = steady_now() + 1s;
      log.info("{} store {}: {}%", doing, store_.name,
               100 * (done + scan.position() - starts.at(place)) / total);
    }
    done += ends.at(place) - starts.at(place);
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

void ChangelogMove::copy(ReshardWriter& writer) {
  read("copying", [&](std::int32_t partition, const InputBatch& batch) {
    std::map<std::int32_t, RecordBuffer> moving;
    for (const InputRecord& record : batch.records) {
      const auto homes = homes_of(record);
      if (homes && homes->before == partition && homes->after != partition)
        add_change(store_, record, moving[homes->after]);
      for (std::int32_t to = partition + counts_.before;
           to < counts_.after && is_of_broadcast(record); to += counts_.before)
        add_change(store_, record, moving[to]);
    }
    for (auto& [to, records] : moving)
      writer.transactions().write_changelog(
          index_, to, std::make_shared<RecordBuffer>(std::move(records)), ignored_end_);
    writer.commit_if_due();
  });
  writer.transactions().commit({});
}

void ChangelogMove::erase(ReshardWriter& writer) {
  read("clearing up", [&](std::int32_t partition, const InputBatch& batch) {
    RecordBuffer erasures;
    for (const InputRecord& record : batch.records) {
      const auto homes = homes_of(record);
      const bool has_moved = homes && homes->before == partition && homes->after != partition;
      // Timers that have come from a task with no index are in none, so it must be made again.
      if (record.value && (has_moved || is_timer_index_mark(record)))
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
