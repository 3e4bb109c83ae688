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

/// Bytes that hold a serde's values, and so change their version with it.
struct BufferSerde : TextSerde<std::string> {
  [[nodiscard]] ByteForm byte_form() const { return {version}; }

  std::int32_t version = 1;
};

template <class Value>
Store<ByteStore> buffer_of(Topology& topology, std::string name, const Serde<Value>& values,
                           StoreOptions options) {
  return topology.key_value_store(std::move(name), serde::string,
                                  BufferSerde{{}, form_of(values).version}, std::move(options));
}

/// `head` and `tail` are the bytes around it in a TimeQueue's entries, after their time.
inline StoreOptions queue_options(std::size_t head, std::size_t tail) {
  return {.partition_key = [=](std::string_view key) -> std::optional<std::string> {
    const std::size_t start = 1 + sizeof(Timestamp) + head;
    // Marks and records with no key stay where they are.
    if (key.size() <= start + tail) return std::nullopt;
    return std::string{key.substr(start, key.size() - start - tail)};
  }};
}

inline StoreOptions record_queue_options() { return queue_options(0, sizeof(std::int64_t)); }
inline StoreOptions unmatched_options() { return queue_options(1, 0); }

/// The input's keys may be windows, which lie with their inner key unless they were repartitioned.
template <class Key, class FlowKey, class FlowValue>
StoreOptions by_input_key(const Topology& topology, const Flow<FlowKey, FlowValue>& input,
                          const Serde<Key>& serde, StoreOptions options) {
  std::size_t window = form_of(serde).window_size;
  for (const NodeSpec* source : Access::inner(topology)->sources_of(Access::inner(input))) {
    if (source->codecs.key->traits().form.window_size > 0) window = 0;
  }
  options.partition_key = [window, whole = std::move(options.partition_key)](std::string_view key) {
    std::optional<std::string> bytes = whole(key);
    if (bytes) bytes->resize(bytes->size() - std::min(window, bytes->size()));
    return bytes;
  };
  return options;
}

inline std::optional<std::string> throttled_key(std::string_view key) {
  if (key == "e") return std::nullopt;
  return std::string{key.substr(key.starts_with('t') ? 1 + sizeof(Timestamp) : 1)};
}

/// For keys that begin with the input's, as `pack` writes it.
inline std::optional<std::string> packed_key(std::string_view key) {
  return std::optional<std::string>{Unpacker{key}.bytes()};
}

/// Begins the keys of the right rows among a foreign-key join's subscribers. It is no length.
inline constexpr std::string_view copied_row_mark = "\xff";

inline std::optional<std::string> subscribed_key(std::string_view key) {
  return packed_key(key.substr(key.starts_with(copied_row_mark) ? copied_row_mark.size() : 0));
}

inline std::optional<std::string> deduplicated_key(std::string_view key) {
  return packed_key(key.substr(key.starts_with('\x80') ? 1 + sizeof(std::int64_t) : 0));
}

}  // namespace weir::detail
