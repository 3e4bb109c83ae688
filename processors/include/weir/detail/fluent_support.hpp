#pragma once

#include <optional>
#include <string>
#include <type_traits>

#include "weir/detail/nulls.hpp"
#include "weir/detail/signatures.hpp"
#include "weir/stock/join.hpp"
#include "weir/stock/windows.hpp"
#include "weir/topology.hpp"

namespace weir {

template <class Key, class Value>
class Stream;
template <class Key, class Value>
class Table;

namespace detail {

template <class T>
using MaybeSerde = std::optional<Serde<T>>;

/// The built-in serde of a type, if it has one.
template <class T>
MaybeSerde<T> usual_serde() {
  MaybeSerde<T> found;
  const auto consider = [&]<class S>(const S& serde) {
    if constexpr (std::same_as<typename S::Value, T>) found.emplace(serde);
  };
  [&](const auto&... each) { (consider(each), ...); }(
      serde::string, serde::string_view, serde::bytes, serde::int16, serde::int32, serde::int64,
      serde::float32, serde::float64, serde::boolean, serde::uuid, serde::unit);
  return found;
}

/// The serde that `serde::nullable` was given.
template <SerdeLike S>
Serde<Bare<typename S::Value>> bare_serde(const S& serde) {
  if constexpr (is_optional<typename S::Value>) {
    static_assert(requires { serde.inner; }, "weir: pass serde::nullable(...) itself here");
    return serde.inner;
  } else {
    return serde;
  }
}

template <class T>
const Serde<T>& need(const MaybeSerde<T>& serde, std::string_view part, const std::string& name) {
  if (serde) return *serde;
  throw UsageError{"'" + name + "' needs a serde for its " + std::string{part} + "s; call with_" +
                   std::string{part} + "_serde before it"};
}

/// The serde of `T`, which may be an optional, from that of its bare type.
template <class T>
auto serde_for(const Serde<Bare<T>>& bare) {
  if constexpr (is_optional<T>) {
    return serde::nullable(bare);
  } else {
    return bare;
  }
}

/// Passes a side that is always there by reference, and one that may be missing by pointer.
template <stock::JoinKind Kind, class Left, class Right, class Function>
auto adapt_joiner(Function function) {
  return [function = std::move(function)](const Left* left, const Right* right) {
    if constexpr (Kind == stock::JoinKind::inner) {
      return function(*left, *right);
    } else if constexpr (Kind == stock::JoinKind::left) {
      return function(*left, right);
    } else {
      return function(left, right);
    }
  };
}

inline void require(bool is_met, const std::string& name, std::string_view rule) {
  if (!is_met) throw UsageError{"'" + name + "': " + std::string{rule}};
}

/// Leaves room to add a few of them to each other.
inline void check_spans(const std::string& name, std::initializer_list<Duration> spans) {
  for (const Duration span : spans) {
    require(span.count() >= 0, name, "a duration cannot be negative");
    require(span <= Duration::max() / 4, name, "a duration is too long");
  }
}

/// The same store, for those who read only its latest versions.
template <class Key, class Value>
Store<KeyValueStore<Key, Value>> latest_of(const Store<VersionedStore<Key, Value>>& versions) {
  using Latest = KeyValueStore<Key, Value>;
  const auto& link = Access::inner(versions);
  return Access::make<Store<Latest>>(StoreLink<Latest>{
      link.graph, link.index, [](StoreCore& core) { return Access::make<Latest>(core); }});
}

/// As Kafka Streams does, sends all the windows of a key to one partition.
template <class Key, class Value, class KeySerde>
void sink_by_inner_key(Topology& topology, const std::string& topic, const Flow<Key, Value>& flow,
                       const KeySerde& key, const auto& value) {
  SinkOptions<Key, Value> options;
  if constexpr (requires { key.suffix; }) {
    options.partitioner = [inner = Serde{key.inner}, topic](const Record<Key, Value>& record,
                                                            std::int32_t count) {
      Headers headers;
      const auto bytes = inner.to_bytes(record.key().key, {topic, true, &headers});
      return partition_of(bytes.value_or(""), count);
    };
  }
  topology.sink(topic, flow, key, value, std::move(options));
}

}  // namespace detail
}  // namespace weir
