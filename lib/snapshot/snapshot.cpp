#include "snapshot/snapshot.hpp"

#include "base/progress_notes.hpp"
#include "base/record_blocks.hpp"
#include "commit/commit_metadata.hpp"
#include "state/value_parts.hpp"
#include "weir/detail/headers_serde.hpp"
#include "weir/detail/packing.hpp"

namespace weir::detail {
namespace {

using NewHashes = std::map<NameHash, NameHash>;

void rename_topics_in(Checkpoint& checkpoint, const NewHashes& hashes) {
  const auto renamed = [&](NameHash name) {
    return hashes.contains(name) ? hashes.at(name) : name;
  };
  const auto rename_keys = [&](auto& map) {
    for (const auto& [name, value] : std::exchange(map, {})) map[renamed(name)] = value;
  };
  rename_keys(checkpoint.changelogs);
  rename_keys(checkpoint.value_versions);
  rename_keys(checkpoint.feeds);
  for (auto* names : {&checkpoint.fed_stores, &checkpoint.missed_stores}) {
    for (const NameHash name : std::exchange(*names, {})) names->insert(renamed(name));
  }
  for (const auto& [key, time] : std::exchange(checkpoint.times.named, {}))
    checkpoint.times.named[{key.first, renamed(key.second)}] = time;
}

}  // namespace

Snapshot::Snapshot(std::filesystem::path folder, const Config& config)
    : folder_{std::move(folder)}, config_{config} {
  std::tie(contents_, id_) = read_snapshot_manifest(folder_);
  std::uint64_t bytes = 0;
  for (const auto& part : contents_.parts()) bytes += part.bytes();
  ProgressNotes progress{config.log, "checking the snapshot", static_cast<std::int64_t>(bytes)};
  for (int part = 0; part < contents_.parts_size(); ++part) {
    read_snapshot_part(folder_, contents_, part, [&](std::string_view block) {
      progress.add(std::ssize(block));
      return true;
    });
  }
  for (const format::History& history : contents_.manifest().histories()) {
    new_names_[history.topic()] =
        config.application_id + history.topic().substr(contents_.application_id().size());
  }
  for (const auto& [topic, count] : contents_.partition_counts())
    partitions_[renamed(topic)] = count;
  for (int index = 0; const auto& part : contents_.parts())
    parts_[{renamed(part.topic()), part.partition()}] = index++;
  take_offsets();
  take_manifest();
}

std::string Snapshot::renamed(const std::string& topic) const {
  return new_names_.contains(topic) ? new_names_.at(topic) : topic;
}

void Snapshot::take_offsets() {
  NewHashes hashes;
  for (const auto& [old_name, name] : new_names_) hashes[hash_of(old_name)] = hash_of(name);
  for (const auto& each : contents_.offsets()) {
    Checkpoint checkpoint = decode_checkpoint(
        {{{renamed(each.topic()), each.partition()}, {each.offset(), each.metadata()}}});
    rename_topics_in(checkpoint, hashes);
    committed_.merge(encode(checkpoint, each.partition()));
  }
}

void Snapshot::take_manifest() {
  for (format::History history : contents_.manifest().histories()) {
    history.set_topic(renamed(history.topic()));
    for (format::Definition& definition : *history.mutable_definitions()) {
      for (auto* topics : {definition.mutable_inputs(), definition.mutable_destinations()}) {
        for (std::string& topic : *topics) topic = renamed(topic);
        std::sort(topics->begin(), topics->end());
      }
    }
    manifest_.push_back(Manifest::Record::of(history));
  }
  for (const std::uint64_t build : contents_.manifest().builds())
    manifest_.push_back(Manifest::Record::of_build(build));
}

const format::Snapshot::Part* Snapshot::part(const TopicPartition& place) const {
  return parts_.contains(place) ? &contents_.parts(parts_.at(place)) : nullptr;
}

std::int64_t Snapshot::records() const {
  std::uint64_t sum = 0;
  for (const auto& part : contents_.parts()) sum += part.records();
  return static_cast<std::int64_t>(sum);
}

std::vector<Manifest::Record> Snapshot::admit(const Blueprint& blueprint) const {
  std::set<std::string> filled;
  for (const auto& [place, index] : parts_) {
    if (contents_.parts(index).records() > 0) filled.insert(place.topic);
  }
  Traces traces{partitions_, filled, committed_};
  std::erase_if(traces.filled, [](const auto& topic) { return !topic.ends_with("-changelog"); });
  traces.has_unread = [&](const std::string& topic) { return filled.contains(topic); };
  traces.sample = [&](const std::string& topic, const Traces::Visit& visit) {
    for (TopicPartition place{topic, 0}; parts_.contains(place); ++place.partition) {
      read(place, [&](const InputBatch& batch) {
        constexpr std::size_t sample_size = 200;
        for (std::size_t i = 0; i < std::min(batch.records.size(), sample_size); ++i)
          visit(place, batch.records[i]);
        return false;
      });
    }
  };
  Manifest manifest{config_.manifest_topic()};
  for (const auto& [key, value] : manifest_) manifest.take(value);
  BuildReport report = check_build_has_all(blueprint, config_, manifest.contents(), traces);
  report.refuse_problems(config_.log);
  return std::move(report.news);
}

void Snapshot::check_fits(const Partitioning& partitioning) const {
  for (const auto& [place, index] : parts_) {
    const auto planned = partitioning.topics.find(place.topic);
    if (planned == partitioning.topics.end() || contents_.parts(index).records() == 0 ||
        planned->second == partitions_.at(place.topic))
      continue;
    throw Error{fmt::format(
        "{} has {} partitions in the snapshot, but this build gives it {}. Restore with the build "
        "that took the snapshot, and then run --reshard with this one",
        place.topic, partitions_.at(place.topic), planned->second)};
  }
}

Checkpoints Snapshot::checkpoints(const Blueprint& blueprint) const {
  Checkpoints tasks = checkpoints_of(blueprint, committed_);
  for (auto& [task, checkpoint] : tasks) {
    checkpoint.lineage = Lineage::none;
    checkpoint.ancestors.clear();
    checkpoint.is_outdated = false;
    const auto ends = std::exchange(checkpoint.changelogs, {});
    for (const std::size_t store : blueprint.stores_of(task)) {
      const NameHash name = hash_of(blueprint.changelog(store));
      if (ends.contains(name)) checkpoint.changelogs[name] = {};
    }
  }
  return tasks;
}

void Snapshot::read(const TopicPartition& place,
                    const std::function<bool(InputBatch&)>& use) const {
  if (!parts_.contains(place)) return;
  const bool has_headers = part(place)->has_headers();
  InputBatch batch;
  read_snapshot_part(folder_, contents_, parts_.at(place), [&](std::string_view block) {
    batch.records.clear();
    for (VarintReader rest{block}; !rest.empty();) {
      const auto [key, value, time] = take_record(rest);
      InputRecord& record = batch.records.emplace_back(InputRecord{key, value, time});
      if (!has_headers || !value) continue;
      Unpacker parts{*value};
      record.value = parts.bytes();
      record.headers = parts.headers();
    }
    return use(batch);
  });
}

void Snapshot::read_store(const Blueprint& blueprint, std::size_t store, std::int32_t partition,
                          const std::set<std::string>& unmoved, std::size_t max_record_bytes,
                          const std::function<void(Changes)>& use) const {
  const StoreSpec& spec = blueprint.stores()[store];
  ValueSplitter splitter;
  std::int64_t earlier_offset = INT64_MIN;
  read({blueprint.changelog(store), partition}, [&](InputBatch& batch) {
    auto changes = std::make_shared<RecordBuffer>();
    std::string key;
    std::string value;
    for (InputRecord& record : batch.records) {
      if (spec.holds_inputs) {
        HeldKey held = HeldKey::parse(record.key.value_or(""));
        const std::string topic = renamed(std::string{held.topic});
        held.topic = topic;
        if (!unmoved.contains(topic)) held.offset = earlier_offset++;
        record.key = key = held.bytes();
      }
      if (spec.keeps_headers() && record.value)
        record.value = value = join_headers(record.headers, *record.value);
      splitter.add({record.key, record.value, record.time}, max_record_bytes, *changes);
    }
    use(std::move(changes));
    return true;
  });
}

}  // namespace weir::detail
