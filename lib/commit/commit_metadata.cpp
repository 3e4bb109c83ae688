#include "commit/commit_metadata.hpp"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/format_version.hpp"
#include "checkpoint.pb.h"
#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

constexpr std::uint8_t streams_format = 2;
constexpr std::uint32_t checkpoint_format = 1;

struct Metadata {
  Timestamp partition_time = no_time;
  SavedNumbers saved = {};
  /// Its format is 0 if there was none.
  format::Checkpoint checkpoint = {};
};

template <class Number>
std::optional<Number> take(std::string_view& bytes) {
  if (bytes.size() < sizeof(Number)) return std::nullopt;
  const auto number = load_big_endian<Number>(bytes);
  bytes.remove_prefix(sizeof(Number));
  return number;
}

Metadata parse_metadata(std::string_view text) {
  // Offsets that were copied with Confluent's Python client have gained a terminator.
  if (text.ends_with('\0')) text.remove_suffix(1);
  std::string decoded;
  if (!absl::Base64Unescape({text.data(), text.size()}, &decoded)) return {};
  std::string_view bytes = decoded;
  const auto version = take<std::uint8_t>(bytes);
  const auto time = take<std::int64_t>(bytes);
  // Other consumers leave host names and the like here, which may happen to be Base64.
  constexpr std::uint8_t plausible_formats = 16;
  if (!version || !time || *version == 0 || *version >= plausible_formats) return {};
  check_format("the metadata of a committed offset", *version, streams_format);

  Metadata metadata{timestamp(*time)};
  for (auto count = take<std::uint32_t>(bytes).value_or(0); count > 0; --count) {
    const auto length = take<std::uint32_t>(bytes);
    if (!length || *length > bytes.size()) return {};
    const std::string name{bytes.substr(0, *length)};
    bytes.remove_prefix(*length);
    const auto number = take<std::int64_t>(bytes);
    if (!number) return {};
    metadata.saved[name] = *number;
  }
  if (!metadata.checkpoint.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    metadata.checkpoint.Clear();
  check_format("the checkpoint of a committed offset", metadata.checkpoint.format(),
               checkpoint_format);
  return metadata;
}

std::string streams_fields(Timestamp partition_time, const SavedNumbers& saved) {
  std::string bytes;
  append_big_endian(streams_format, bytes);
  append_big_endian(millis(partition_time), bytes);
  append_big_endian(static_cast<std::uint32_t>(saved.size()), bytes);
  for (const auto& [name, number] : saved) {
    append_big_endian(static_cast<std::uint32_t>(name.size()), bytes);
    bytes += name;
    append_big_endian(number, bytes);
  }
  return bytes;
}

format::Checkpoint::Input to_message(const InputPosition& input) {
  format::Checkpoint::Input out;
  out.set_offset(input.offset);
  out.set_rows_taken(input.rows_taken);
  out.set_has_had_packs(input.has_had_packs);
  out.set_topic_id(static_cast<std::uint64_t>(input.topic_id));
  if (input.lost_from) out.set_lost_from(*input.lost_from);
  if (input.partitioner) {
    out.mutable_partitioner()->set_hash(
        static_cast<format::Checkpoint::Partitioner::Hash>(input.partitioner->hash));
    out.mutable_partitioner()->set_partitions(input.partitioner->partitions);
  }
  if (!input.reshard) return out;
  auto& mark = *out.mutable_reshard();
  mark.set_phase(static_cast<std::int32_t>(input.reshard->phase));
  mark.set_before(input.reshard->before);
  mark.set_after(input.reshard->after);
  if (const auto& backlog = input.reshard->backlog) {
    mark.set_next(backlog->next);
    mark.set_end(backlog->end);
  }
  return out;
}

InputPosition position_of(std::int64_t offset, const Metadata& metadata) {
  const format::Checkpoint::Input& in = metadata.checkpoint.input();
  InputPosition input{offset, metadata.partition_time, TopicId{in.topic_id()}};
  input.rows_taken = in.offset() == offset ? in.rows_taken() : 0;
  input.has_had_packs = in.has_had_packs();
  if (in.has_lost_from()) input.lost_from = in.lost_from();
  if (in.partitioner().partitions() > 0)
    input.partitioner = {static_cast<Partitioner::Hash>(in.partitioner().hash()),
                         in.partitioner().partitions()};
  if (!in.has_reshard()) return input;
  const auto& mark = in.reshard();
  input.reshard = {ReshardMark::Phase{mark.phase()}, mark.before(), mark.after()};
  if (mark.has_next()) input.reshard->backlog = {mark.next(), mark.end()};
  return input;
}

format::Checkpoint to_message(const Checkpoint& checkpoint) {
  format::Checkpoint out;
  out.set_format(checkpoint_format);
  out.set_lineage(static_cast<std::int64_t>(checkpoint.lineage));
  for (const auto& [name, end] : checkpoint.changelogs) {
    auto& added = *out.add_changelogs();
    added.set_name(static_cast<std::uint32_t>(name));
    added.set_end(end.offset);
    added.set_topic_id(static_cast<std::uint64_t>(end.topic_id));
    added.set_is_void_after(end.is_void_after);
  }
  for (const auto& [name, version] : checkpoint.value_versions)
    (*out.mutable_value_versions())[static_cast<std::uint32_t>(name)] = version;
  for (const auto& [name, feed] : checkpoint.feeds)
    (*out.mutable_feeds())[static_cast<std::uint32_t>(name)] = static_cast<std::int32_t>(feed);
  for (const auto& [key, time] : checkpoint.times.named) {
    auto& added = *out.add_times();
    added.set_kind(static_cast<format::Checkpoint::Time::Kind>(key.first));
    added.set_name(static_cast<std::uint32_t>(key.second));
    added.set_millis(millis(time));
  }
  out.set_has_claimed(checkpoint.times.has_claimed);
  out.set_has_pending_work(checkpoint.times.has_pending_work);
  out.set_ended_tiers(checkpoint.times.ended_tiers);
  out.set_is_outdated(checkpoint.is_outdated);
  for (const NameHash name : checkpoint.fed_stores) {
    if (!checkpoint.changelogs.contains(name)) out.add_fed_stores(static_cast<std::uint32_t>(name));
  }
  for (const NameHash name : checkpoint.missed_stores)
    out.add_missed_stores(static_cast<std::uint32_t>(name));
  return out;
}

/// Where two inputs differ, the later commit is taken to be the one with the higher number.
void merge_into(Checkpoint& all, const format::Checkpoint& in) {
  all.is_outdated = all.is_outdated || in.is_outdated() || in.format() == 0;
  all.lineage = std::max(all.lineage, Lineage{in.lineage()});
  if (in.lineage() != 0) all.ancestors.insert(Lineage{in.lineage()});
  for (const auto& each : in.changelogs()) {
    const ChangelogEnd end{each.end(), TopicId{each.topic_id()}, each.is_void_after()};
    ChangelogEnd& latest = all.changelogs.try_emplace(NameHash{each.name()}, end).first->second;
    if (end.offset > latest.offset) latest = end;
  }
  for (const auto& [name, version] : in.value_versions())
    keep_highest(all.value_versions, NameHash{name}, version);
  for (const auto& [name, feed] : in.feeds()) keep_highest(all.feeds, NameHash{name}, Feed{feed});
  for (const std::uint32_t name : in.fed_stores()) all.fed_stores.insert(NameHash{name});
  for (const std::uint32_t name : in.missed_stores()) all.missed_stores.insert(NameHash{name});
  CommittedTimes& times = all.times;
  for (const auto& each : in.times()) {
    times.named.try_emplace({static_cast<CommittedTimes::Kind>(each.kind()), NameHash{each.name()}},
                            timestamp(each.millis()));
  }
  times.has_claimed = times.has_claimed || in.has_claimed();
  times.has_pending_work = times.has_pending_work || in.has_pending_work();
  times.ended_tiers = std::max(times.ended_tiers, in.ended_tiers());
}

}  // namespace

broker::CommittedOffsets encode(const Checkpoint& checkpoint, std::int32_t partition) {
  broker::CommittedOffsets offsets;
  format::Checkpoint message = to_message(checkpoint);
  for (const auto& [topic, input] : checkpoint.inputs) {
    *message.mutable_input() = to_message(input);
    std::string bytes = streams_fields(input.partition_time, checkpoint.saved);
    message.AppendToString(&bytes);
    offsets[{topic, partition}] = {input.offset, absl::Base64Escape(bytes)};
  }
  return offsets;
}

Checkpoint decode_checkpoint(const broker::CommittedOffsets& offsets) {
  Checkpoint all;
  for (const auto& [place, committed] : offsets) {
    const Metadata metadata = parse_metadata(committed.metadata);
    all.inputs[place.topic] = position_of(committed.offset, metadata);
    all.times.stream_time = std::max(all.times.stream_time, metadata.partition_time);
    for (const auto& [name, number] : metadata.saved) keep_highest(all.saved, name, number);
    merge_into(all, metadata.checkpoint);
    all.is_outdated = all.is_outdated || metadata.checkpoint.input().offset() != committed.offset;
  }
  return all;
}

}  // namespace weir::detail
