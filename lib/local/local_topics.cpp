// A LocalCluster's topics: how a record that is written reaches the tasks that read it.

#include <algorithm>

#include "base/text.hpp"
#include "commit/commit_metadata.hpp"
#include "local/local_cluster.hpp"
#include "replica/changelog_records.hpp"

namespace weir::detail {
namespace {

RawRecord to_raw(const RecordBuffer::View& record, Headers headers, std::int32_t partition) {
  return {std::optional<std::string>{record.key}, std::optional<std::string>{record.value},
          record.time, std::move(headers),
          partition == any_partition ? std::nullopt : std::optional{partition}};
}

}  // namespace

void LocalCluster::take_rows(const Snapshot& snapshot) {
  for (const auto& reader : readers_) {
    const TopicPartition& place = reader.first;
    snapshot.read(place, [&](const InputBatch& batch) {
      for (const InputRecord& row : batch.records)
        deliver(place.topic, to_raw({row.key, row.value, row.time}, row.headers, place.partition),
                {});
      return true;
    });
  }
}

void LocalCluster::subscribe(const std::string& topic) {
  if (readers_.contains({topic, 0})) return;
  const auto source = blueprint_.pattern_for(topic);
  for (auto& [id, slot] : slots_) {
    if (!source ||
        std::ranges::count(blueprint_.subtopology(id.subtopology).sources, *source) == 0 ||
        id.partition >= partition_count(topic)) {
      continue;
    }
    const auto committed = remains_.committed.find({topic, id.partition});
    const InputPosition start = committed == remains_.committed.end()
                                    ? InputPosition{}
                                    : decode_checkpoint({*committed}).inputs.at(topic);
    readers_[{topic, id.partition}] = {id, start.offset};
    slot.task->add_input(*source, topic, start);
    slot.task->inputs().back().set_finished();
  }
}

std::int32_t LocalCluster::partition_count(const std::string& topic) const {
  const auto known = partitioning_.topics.find(topic);
  if (known != partitioning_.topics.end()) return known->second;
  const auto pattern = blueprint_.has_patterns() ? blueprint_.pattern_for(topic) : std::nullopt;
  return pattern ? partitioning_.topics.at(blueprint_.topic(*pattern)) : options_.partitions;
}

InputQueue& LocalCluster::queue(const Reader& reader, const std::string& topic) {
  return *std::ranges::find(slots_.at(reader.task).task->inputs(), topic, &InputQueue::topic);
}

bool LocalCluster::is_used(const std::string& topic) const {
  for (std::size_t node = 0; node < blueprint_.nodes().size(); ++node) {
    const NodeSpec& spec = blueprint_.nodes()[node];
    if (spec.kind == NodeKind::sink && (spec.pick_topic || blueprint_.topic(node) == topic)) {
      return true;
    }
  }
  for (std::size_t store = 0; store < blueprint_.stores().size(); ++store) {
    if (blueprint_.changelog(store) == topic) return true;
  }
  return blueprint_.is_input(topic) || topic == config_.dead_letter_topic ||
         topic == config_.late_topic();
}

bool LocalCluster::is_stocked(const std::string& topic) {
  std::size_t waiting = 0;
  for (auto reader = readers_.find({topic, 0});
       reader != readers_.end() && reader->first.topic == topic; ++reader) {
    const InputQueue& input = queue(reader->second, topic);
    waiting += input.batch_count();
    if (waiting > (input.source().extract_time ? LeapJudge::witnesses : 0)) return true;
  }
  return false;
}

void LocalCluster::write(const std::string& topic, RawRecord record,
                         std::optional<std::int64_t> offset) {
  const std::int32_t count = partition_count(topic);
  const auto known = partitioners_.find(topic);
  const Partitioner partitioner =
      known != partitioners_.end() ? known->second : Partitioner{.partitions = count};
  const std::int32_t partition = record.partition ? *record.partition
                                 : record.key     ? partitioner.partition_of(*record.key)
                                                  : next_unkeyed_[topic]++ % count;
  if (partition < 0 || partition >= count) {
    throw UsageError{fmt::format("{} has no partition {}: it has {}", topic, partition, count)};
  }
  const Timestamp time = record.time ? *record.time : options_.wall_clock();
  record.partition = partition;
  record.time = time;
  options_.observer(topic, record);
  if (!blueprint_.global_stores().empty() &&
      globals_.write({topic, partition},
                     {record.key, record.value, time, 0, true, record.headers})) {
    for (auto& [id, slot] : slots_) slot.task->stores().release();
  }
  if (blueprint_.has_patterns()) subscribe(topic);
  deliver(topic, std::move(record), offset);
}

/// The record has its partition and its time.
void LocalCluster::deliver(const std::string& topic, RawRecord record,
                           std::optional<std::int64_t> offset) {
  const Timestamp time = record.time.value_or(no_time);
  const auto found = readers_.find({topic, record.partition.value_or(0)});
  if (found == readers_.end()) return;
  Reader& reader = found->second;
  reader.next_offset = offset.value_or(reader.next_offset);
  if (config_.idle_after) reader.last_write = options_.wall_clock();
  has_input_ended_ = has_input_ended_ && blueprint_.is_fed_from_within(queue(reader, topic).node());
  const auto owner = std::make_shared<RawRecord>(std::move(record));
  InputBatch batch{{}, owner};
  batch.records.push_back(
      {owner->key, owner->value, time, reader.next_offset++, true, std::move(owner->headers)});
  queue(reader, topic).add(std::move(batch));
}

void LocalCluster::route(const OutputBatch& output) {
  for (std::size_t i = 0; i < output.size(); ++i) {
    const OutputBatch::Route& route = output.route(i);
    write(output.topics()[route.topic],
          to_raw(output.record(i), output.headers(route), route.partition));
  }
}

void LocalCluster::log_changes(std::size_t store, std::int32_t partition, const Changes& changes) {
  if (!options_.is_test) return;
  remains_.changelogs[{blueprint_.changelog(store), partition}].push_back(changes);
  for (std::size_t i = 0; i < changes->size(); ++i) {
    Headers headers;
    const RecordBuffer::View logged = to_logged(blueprint_.stores()[store], (*changes)[i], headers);
    options_.observer(blueprint_.changelog(store), to_raw(logged, std::move(headers), partition));
  }
}

}  // namespace weir::detail
