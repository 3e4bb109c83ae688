#pragma once

#include <optional>
#include <string>
#include <type_traits>

#include "weir/detail/nulls.hpp"
#include "weir/detail/signatures.hpp"
#include "weir/json.hpp"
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
class MaybeSerde {
 public:
  MaybeSerde() = default;
  template <class S>
    requires requires { typename S::Value; }
  MaybeSerde(const S& serde) : serde_{Serde<T>{serde}} {}

  [[nodiscard]] const Serde<T>* get() const { return serde_ ? &*serde_ : nullptr; }

 private:
  std::optional<Serde<T>> serde_;
};

template <class T, const auto& First, const auto&... More>
MaybeSerde<T> first_serde_of() {
  if constexpr (std::same_as<typename std::remove_cvref_t<decltype(First)>::Value, T>) {
    return First;
  } else if constexpr (sizeof...(More) > 0) {
    return first_serde_of<T, More...>();
  } else {
    return {};
  }
}

template <class T>
MaybeSerde<T> usual_serde() {
  using namespace serde;
  return first_serde_of<T, string, string_view, bytes, int16, int32, int64, float32, float64,
                        boolean, uuid, unit>();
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

[[noreturn]] void throw_no_serde(std::string_view part, const std::string& name);

template <class T>
const Serde<T>& need(const MaybeSerde<T>& serde, std::string_view part, const std::string& name) {
  if (serde.get() != nullptr) return *serde.get();
  // A key's bytes decide its partition, so they are never chosen unasked.
  if constexpr (requires {
                  requires HasFields<T> && SerdeLike<json::JsonSerde<T>>;
                  requires json::is_mapped<T>();
                }) {
    static const Serde<T> as_json{serde::json<T>()};
    if (part == "value") return as_json;
  }
  throw_no_serde(part, name);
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

void require(bool is_met, const std::string& name, std::string_view rule);

/// Leaves room to add a few of them to each other.
void check_spans(const std::string& name, std::initializer_list<Duration> spans);
void check_windows(const std::string& name, std::initializer_list<Duration> spans, Duration grace);
/// For a serde that is to take the place of a stream's own key serde.
void check_window_serde(ByteForm own, ByteForm given);

template <class Argument>
inline constexpr bool is_timer_store = false;
template <class Key, class Value>
inline constexpr bool is_timer_store<Store<TimerStore<Key, Value>>> = true;

template <class Argument>
bool is_on_watermark(const Graph& graph, [[maybe_unused]] const Argument& argument) {
  if constexpr (is_timer_store<Argument>) {
    graph.check_owns(Access::inner(argument).graph);
    return graph.stores()[Access::inner(argument).index].timer_clock == Clock::watermark;
  }
  return false;
}

/// The same store, through another kind of handle.
template <class Handle, class Other>
Store<Handle> store_as(const Store<Other>& store) {
  const auto& link = Access::inner(store);
  return Access::make<Store<Handle>>(StoreLink<Handle>{
      link.graph, link.index, [](StoreCore& core) { return Access::make<Handle>(core); }});
}

/// As `Topology::repartition`, but with no template for a program to compile. It replaces `flow`.
void repartition_by_key(Topology& topology, const std::string& name,
                        const std::shared_ptr<const Codec>& key,
                        const std::shared_ptr<const Codec>& value, Outlets& flow);

Partitions partition_by(const Codec& codec, const void* key, const std::string& topic,
                        std::int32_t count);

/// As Kafka Streams does, sends all the windows of a key to one partition.
template <class Key, class Value, class KeySerde>
void sink_by_inner_key(Topology& topology, const std::string& topic, const Flow<Key, Value>& flow,
                       const KeySerde& key, const auto& value) {
  NodeSpec node = sink_node<Key, Value>(topic, key, value);
  if constexpr (requires { key.suffix; }) {
    node.partitioner = [inner = Serde{key.inner}, topic](const ErasedRecord& record,
                                                         std::int32_t count) {
      const auto& whole = *static_cast<const Key*>(record.key);
      return partition_by(*Access::codec(inner), &whole.key, topic, count);
    };
  }
  Access::inner(topology)->add_consumer(node, Access::inner(flow), {});
}

}  // namespace detail
}  // namespace weir
