#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "weir/detail/packing.hpp"
#include "weir/topology.hpp"

// What the library must know of the stock steps' own stores: the version of their values, and where
// their keys have the input's, so that `--reshard` can move them. docs/formats.md has the layouts.

namespace weir::detail {

/// For the serde of bytes that hold another's values, and so change their version with it.
struct OfBufferedValues {
  [[nodiscard]] ByteForm byte_form() const { return {version}; }
  [[nodiscard]] Structure structure() const { return {"buffer", values}; }

  std::int32_t version;
  Structure values;
};

template <class Value>
OfBufferedValues of_buffered(const Serde<Value>& values) {
  return {form_of(values).version, structure_of(values)};
}

struct BufferSerde : TextSerde<std::string>, OfBufferedValues {
  using OfBufferedValues::structure;
};

template <class Value>
Store<ByteStore> buffer_of(Topology& topology, std::string name, const Serde<Value>& values,
                           StoreOptions options) {
  return topology.key_value_store(std::move(name), serde::string,
                                  BufferSerde{{}, of_buffered(values)}, std::move(options));
}

/// For a store's definition. Numbers are whole milliseconds.
std::string words_for(const Structure& structure);
std::string words_for(std::string_view kind, std::initializer_list<Duration> spans);
StoreOptions defined_as(std::string_view definition, StoreOptions options);

StoreOptions record_queue_options();
StoreOptions unmatched_options();

/// The input's keys may be windows, which lie with their inner key unless they were repartitioned.
template <class Key, class FlowKey, class FlowValue>
StoreOptions by_input_key(const Topology& topology, const Flow<FlowKey, FlowValue>& input,
                          const Serde<Key>& serde, StoreOptions options) {
  std::size_t window = form_of(serde).window_size;
  for (const NodeSpec* source : Access::inner(topology)->sources_of(Access::inner(input))) {
    if (source->codecs.key->traits().form.window_size > 0) window = 0;
  }
  options.definition = "keys of " + words_for(structure_of(serde));
  // The store's own serde tells a reshard as much.
  if (!options.partition_key) return options;
  options.partition_key = [window, whole = std::move(options.partition_key)](std::string_view key) {
    std::optional<std::string> bytes = whole(key);
    if (bytes) bytes->resize(bytes->size() - std::min(window, bytes->size()));
    return bytes;
  };
  return options;
}

std::optional<std::string> throttled_key(std::string_view key);

/// Begins the keys of the right rows among a foreign-key join's subscribers. It is no length.
inline constexpr std::string_view copied_row_mark = "\xff";

std::optional<std::string> subscribed_key(std::string_view key);

std::optional<std::string> deduplicated_key(std::string_view key);

}  // namespace weir::detail
