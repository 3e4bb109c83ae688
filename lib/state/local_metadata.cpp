#include "state/local_metadata.hpp"

#include <xxhash.h>

#include "base/clock.hpp"
#include "base/format_version.hpp"
#include "local_state.pb.h"
#include "state/storage.hpp"

namespace weir::detail {
namespace {

constexpr std::uint32_t state_format = 2;

}  // namespace

Fingerprint Fingerprint::of(std::int64_t offset, NullableBytes key, NullableBytes value) {
  const std::uint64_t seed = XXH64(key.value_or("").data(), size_of(key), value ? 1 : 0);
  return {offset, XXH64(value.value_or("").data(), size_of(value), seed), value.has_value()};
}

std::string encode(const LocalMetadata& metadata) {
  format::LocalState state;
  state.set_format(state_format);
  state.set_lineage(static_cast<std::int64_t>(metadata.lineage));
  state.mutable_input_offsets()->insert(metadata.input_offsets.begin(),
                                        metadata.input_offsets.end());
  state.set_manifest_id(static_cast<std::uint64_t>(metadata.manifest_id));
  for (const auto& [topic, commit] : metadata.last_commit) {
    auto& out = (*state.mutable_last_commit())[topic];
    out.set_offset(commit.first);
    out.set_metadata(commit.second);
  }
  for (const auto& [name, store] : metadata.stores) {
    auto& out = (*state.mutable_stores())[name];
    out.set_layout(store.layout);
    out.mutable_positions()->insert(store.positions.begin(), store.positions.end());
    out.set_clock(store.clock);
    out.set_sequence(store.sequence);
    out.set_caught_up_at(millis(store.caught_up_at));
    for (const auto& [partition, last] : store.last_records) {
      auto& added = (*out.mutable_last_records())[partition];
      added.set_offset(last.offset);
      added.set_hash(last.hash);
      added.set_has_value(last.has_value);
    }
    for (const auto& [key, parts] : store.large_values) {
      auto& added = *out.add_large_values();
      added.set_key(key);
      added.set_parts(parts);
    }
    if (store.key_fit) {
      out.mutable_key_fit()->set_partitions(store.key_fit->partitions);
      out.mutable_key_fit()->set_hashes(store.key_fit->hashes);
      out.mutable_key_fit()->set_keys(store.key_fit->keys);
    }
    for (const TrimMark& mark : store.trim_marks) {
      auto& added = *out.add_trim_marks();
      added.set_clock(mark.clock);
      added.set_offset(mark.offset);
    }
  }
  return state.SerializeAsString();
}

LocalMetadata decode_local_metadata(std::string_view bytes, std::string_view place) {
  format::LocalState state;
  if (!state.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw DamagedFiles{
        fmt::format("the local state in {} is damaged: its metadata is unsound", place)};
  }
  check_format(fmt::format("the local state in {}", place), state.format(), state_format);
  LocalMetadata metadata;
  metadata.lineage = Lineage{state.lineage()};
  metadata.input_offsets.insert(state.input_offsets().begin(), state.input_offsets().end());
  metadata.manifest_id = TopicId{state.manifest_id()};
  for (const auto& [topic, commit] : state.last_commit())
    metadata.last_commit[topic] = {commit.offset(), commit.metadata()};
  for (const auto& [name, in] : state.stores()) {
    StoreMetadata& store = metadata.stores[name];
    store = {in.layout(),
             {in.positions().begin(), in.positions().end()},
             in.clock(),
             in.sequence(),
             timestamp(in.caught_up_at())};
    for (const auto& [partition, last] : in.last_records()) {
      store.last_records[partition] = {last.offset(), last.hash(), last.has_value()};
    }
    for (const auto& large : in.large_values()) store.large_values[large.key()] = large.parts();
    if (const auto& fit = in.key_fit(); fit.partitions() > 0)
      store.key_fit = {fit.partitions(), fit.hashes() & KeyFit::all_hashes, fit.keys()};
    for (const auto& mark : in.trim_marks()) {
      store.trim_marks.push_back({mark.clock(), mark.offset()});
    }
  }
  return metadata;
}

}  // namespace weir::detail
