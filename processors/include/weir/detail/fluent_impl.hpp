#pragma once

// The functions that begin a chain.

#include <optional>
#include <string>
#include <utility>

#include "weir/fluent.hpp"

namespace weir {

namespace detail {

template <class KS, class VS>
auto rows_of(
    Topology& topology, std::string topic, const KS& key, const VS& value,
    SourceOptions<std::optional<typename KS::Value>, std::optional<typename VS::Value>>& options) {
  if (!options.reset) options.reset = OffsetReset::earliest;
  return weir::stream(topology, std::move(topic), serde::nullable(key), serde::nullable(value),
                      options);
}

}  // namespace detail

template <SerdeLike KS, SerdeLike VS>
Stream<typename KS::Value, typename VS::Value> stream(
    Topology& topology, std::string topic, const KS& key, const VS& value,
    const SourceOptions<typename KS::Value, typename VS::Value>& options) {
  return Stream{topology, topology.source(std::move(topic), key, value, options)}
      .with_key_serde(key)
      .with_value_serde(value);
}

template <SerdeLike KS, SerdeLike VS>
Stream<typename KS::Value, typename VS::Value> stream(
    Topology& topology, TopicPattern topics, const KS& key, const VS& value,
    const SourceOptions<typename KS::Value, typename VS::Value>& options) {
  return Stream{topology, topology.source(std::move(topics), key, value, options)}
      .with_key_serde(key)
      .with_value_serde(value);
}

template <SerdeLike KS, SerdeLike VS>
Table<typename KS::Value, typename VS::Value> table(
    Topology& topology, const std::string& name, std::string topic, const KS& key, const VS& value,
    StoreOptions options,
    SourceOptions<std::optional<typename KS::Value>, std::optional<typename VS::Value>> source) {
  options.source_topic = topic;
  return detail::rows_of(topology, std::move(topic), key, value, source)
      .to_table(name, std::move(options));
}

template <SerdeLike KS, SerdeLike VS>
Table<typename KS::Value, typename VS::Value> versioned_table(
    Topology& topology, const std::string& name, std::string topic, const KS& key, const VS& value,
    Duration history, StoreOptions options,
    SourceOptions<std::optional<typename KS::Value>, std::optional<typename VS::Value>> source) {
  options.source_topic = topic;
  return detail::rows_of(topology, std::move(topic), key, value, source)
      .to_versioned_table(name, history, std::move(options));
}

template <SerdeLike KS, SerdeLike VS>
GlobalTable<typename KS::Value, typename VS::Value> global_table(Topology& topology,
                                                                 std::string name,
                                                                 std::string topic, const KS& key,
                                                                 const VS& value,
                                                                 StoreOptions options) {
  return topology.global_store(std::move(name), std::move(topic), key, value, std::move(options));
}

}  // namespace weir
