#pragma once

#include "weir/topology.hpp"

namespace weir {

namespace detail {

/// Such a serde reads other bytes than it writes. Its header includes detail/keep_rows.hpp.
template <class S>
concept Converts = requires { typename S::IsConverting; };
template <class Key, class Row>
class KeepRows;

template <class Key, class Value, class KS, class VS>
NodeSpec sink_node(std::string name, const KS& key, const VS& value) {
  static_assert(std::is_same_v<typename KS::Value, Key>,
                "weir: the key serde is not of the flow's key type");
  static_assert(std::is_same_v<typename VS::Value, Value>,
                "weir: the value serde is not of the flow's value type");
  return {NodeKind::sink, std::move(name), {codec_of(key), codec_of(value)}};
}

}  // namespace detail

template <SerdeLike KS, SerdeLike VS>
inline auto Topology::source(std::string topic, const KS& key, const VS& value,
                             const SourceOptions<Of<KS>, Of<VS>>& options) -> Flow<Of<KS>, Of<VS>> {
  detail::NodeSpec node{detail::NodeKind::source, std::move(topic), codecs(key, value)};
  return add_source(node, options);
}

template <SerdeLike KS, SerdeLike VS>
inline auto Topology::source(TopicPattern topics, const KS& key, const VS& value,
                             const SourceOptions<Of<KS>, Of<VS>>& options) -> Flow<Of<KS>, Of<VS>> {
  detail::NodeSpec node{detail::NodeKind::source, "/" + topics.text + "/", codecs(key, value)};
  node.pattern = std::move(topics.text);
  return add_source(node, options);
}

template <class P, class Key, class Value, class... Arguments>
inline Node<P> Topology::processor(std::string name, const Flow<Key, Value>& input,
                                   Arguments... arguments) {
  constexpr bool fits = std::derived_from<P, Processor<Key, Value>>;
  constexpr bool builds = std::constructible_from<P, detail::Bound<Arguments>...>;
  static_assert(fits, "weir: the flow's key or value type is not what this processor takes");
  static_assert(builds, "weir: the processor has no constructor for these arguments and stores");
  std::size_t index = 0;
  if constexpr (fits && builds) {
    detail::NodeSpec node{detail::NodeKind::processor, std::move(name)};
    (detail::connect_argument(arguments, *inner_, node), ...);
    node.goes_by_watermark = requires { requires P::goes_by_watermark; };
    node.takes_any_order = requires { requires P::takes_any_order; };
    if constexpr (requires { P::max_disorder; }) node.max_disorder = P::max_disorder;
    node.row_order = detail::row_order_of<P>(arguments...);
    node.build = [... arguments =
                      std::move(arguments)]([[maybe_unused]] const detail::StoreFinder& find) {
      return new P(detail::bind_argument(arguments, find)...);
    };
    index = inner_->add_consumer(node, detail::Access::inner(input), &deliver<Key, Value>);
  }
  return detail::Access::make<Node<P>>(inner_.get(), index);
}

template <class Key, class Value, std::same_as<Flow<Key, Value>>... More>
inline Flow<Key, Value> Topology::merge(Flow<Key, Value> first, const More&... more) {
  (append(detail::Access::inner(first), detail::Access::inner(more)), ...);
  return first;
}

template <class Key, class Value, SerdeLike KS, SerdeLike VS>
inline Flow<Key, Value> Topology::repartition(
    std::string name, const Flow<Key, Value>& input, const KS& key, const VS& value,
    const std::type_identity_t<RepartitionOptions<Key, Value>>& options) {
  auto node = detail::sink_node<Key, Value>(std::move(name), key, value);
  set_partitioner(node, options.partitioner);
  node.partitions = options.partitions;
  return detail::Access::make<Flow<Key, Value>>(
      inner_->add_repartition(node, detail::Access::inner(input)));
}

template <class Key, class Value, SerdeLike KS, SerdeLike VS>
inline Flow<Key, Value> Topology::broadcast(std::string name, const Flow<Key, Value>& input,
                                            const KS& key, const VS& value) {
  return detail::Access::make<Flow<Key, Value>>(inner_->add_broadcast(
      detail::sink_node<Key, Value>(std::move(name), key, value), detail::Access::inner(input)));
}

template <class Key, class Value>
inline Flow<Key, Value> Topology::broadcast(const std::string& name,
                                            const Flow<Key, Value>& input) {
  const detail::Outlets& from = detail::Access::inner(input);
  return detail::Access::make<Flow<Key, Value>>(
      inner_->add_broadcast({detail::NodeKind::sink, name, inner_->codecs_of(name, from)}, from));
}

template <class Key, class Value>
inline Flow<Key, Value> Topology::mark_as_partitioned(Flow<Key, Value> flow) const {
  for (auto& outlet : detail::Access::inner(flow).outlets) outlet.is_marked_as_partitioned = true;
  return flow;
}

template <class Key, class Value, SerdeLike KS, SerdeLike VS>
inline void Topology::sink(std::string topic, const Flow<Key, Value>& input, const KS& key,
                           const VS& value, std::type_identity_t<SinkOptions<Key, Value>> options) {
  auto node = detail::sink_node<Key, Value>(std::move(topic), key, value);
  set_partitioner(node, options.partitioner);
  if (options.topic) {
    node.pick_topic = [pick = std::move(options.topic)](const detail::ErasedRecord& record) {
      return pick(Record<Key, Value>{record});
    };
  }
  inner_->add_consumer(node, detail::Access::inner(input), {});
}

template <class Key, class Value>
inline void Topology::discard(const Flow<Key, Value>& flow) {
  inner_->discard(detail::Access::inner(flow));
}

template <SerdeLike KS, SerdeLike VS>
inline auto Topology::key_value_store(std::string name, const KS& key, const VS& value,
                                      StoreOptions options)
    -> Store<KeyValueStore<Of<KS>, Of<VS>>> {
  return add_store<KeyValueStore<Of<KS>, Of<VS>>>(
      {std::move(name), detail::StoreKind::key_value, stored(key, value), std::move(options)});
}

template <SerdeLike KS, SerdeLike SS, SerdeLike VS>
inline auto Topology::map_store(std::string name, const KS& key, const SS& subkey, const VS& value,
                                StoreOptions options) -> Store<MapStore<Of<KS>, Of<SS>, Of<VS>>> {
  detail::StoreSpec spec{std::move(name), detail::StoreKind::map, stored(key, value),
                         std::move(options)};
  spec.subkey = stored(detail::in_order_of_value(subkey), value).key;
  return add_store<MapStore<Of<KS>, Of<SS>, Of<VS>>>(std::move(spec));
}

template <SerdeLike KS, SerdeLike VS>
inline auto Topology::list_store(std::string name, const KS& key, const VS& value,
                                 StoreOptions options) -> Store<ListStore<Of<KS>, Of<VS>>> {
  detail::StoreSpec spec{std::move(name), detail::StoreKind::list, stored(key, value),
                         std::move(options)};
  spec.subkey = detail::codec_of(serde::ordered<std::int64_t>());
  return add_store<ListStore<Of<KS>, Of<VS>>>(std::move(spec));
}

template <SerdeLike KS, SerdeLike VS>
inline auto Topology::window_store(std::string name, const KS& key, const VS& value,
                                   WindowLayout layout, StoreOptions options)
    -> Store<WindowStore<Of<KS>, Of<VS>>> {
  return add_store<WindowStore<Of<KS>, Of<VS>>>(
      {std::move(name), detail::StoreKind::window, stored(key, value), std::move(options), layout});
}

template <SerdeLike KS, SerdeLike VS>
inline auto Topology::session_store(std::string name, const KS& key, const VS& value,
                                    Duration retention, StoreOptions options)
    -> Store<SessionStore<Of<KS>, Of<VS>>> {
  return add_store<SessionStore<Of<KS>, Of<VS>>>({std::move(name),
                                                  detail::StoreKind::session,
                                                  stored(key, value),
                                                  std::move(options),
                                                  {Duration{0}, retention}});
}

template <SerdeLike KS, SerdeLike VS>
inline auto Topology::versioned_store(std::string name, const KS& key, const VS& value,
                                      Duration history, StoreOptions options)
    -> Store<VersionedStore<Of<KS>, Of<VS>>> {
  return add_store<VersionedStore<Of<KS>, Of<VS>>>({std::move(name),
                                                    detail::StoreKind::versioned,
                                                    stored(key, value),
                                                    std::move(options),
                                                    {Duration{0}, history}});
}

template <SerdeLike KS>
inline auto Topology::timer_store(std::string name, const KS& key, Clock clock,
                                  StoreOptions options) -> Store<TimerStore<Of<KS>>> {
  return add_store<TimerStore<Of<KS>>>({std::move(name),
                                        detail::StoreKind::timer,
                                        stored(key, serde::string),
                                        std::move(options),
                                        {},
                                        clock});
}

template <SerdeLike KS, SerdeLike VS>
inline auto Topology::timer_store(std::string name, const KS& key, const VS& value, Clock clock,
                                  StoreOptions options) -> Store<TimerStore<Of<KS>, Of<VS>>> {
  detail::StoreSpec spec{std::move(name),
                         detail::StoreKind::timer,
                         stored(key, serde::string),
                         std::move(options),
                         {},
                         clock};
  spec.timer_value = stored(key, value).value;
  return add_store<TimerStore<Of<KS>, Of<VS>>>(std::move(spec));
}

template <SerdeLike KS, SerdeLike VS>
inline auto Topology::global_store(std::string name, std::string topic, const KS& key,
                                   const VS& value, StoreOptions options)
    -> Store<ReadOnlyStore<Of<KS>, Of<VS>>> {
  if constexpr (detail::Converts<KS> || detail::Converts<VS>) {
    return global_store<detail::KeepRows<Of<KS>, Of<VS>>>(
        std::move(name), std::move(topic), serde::nullable(key), serde::nullable(value), key, value,
        std::move(options));
  } else {
    return add_store<ReadOnlyStore<Of<KS>, Of<VS>>>({std::move(name),
                                                     detail::StoreKind::key_value,
                                                     stored(key, value),
                                                     std::move(options),
                                                     {},
                                                     {},
                                                     std::move(topic)});
  }
}

template <class P, SerdeLike KS, SerdeLike VS, SerdeLike StoreKS, SerdeLike StoreVS,
          class... Arguments>
inline auto Topology::global_store(std::string name, std::string topic, const KS& key,
                                   const VS& value, const StoreKS& store_key,
                                   const StoreVS& store_value, StoreOptions options,
                                   Arguments... arguments)
    -> Store<ReadOnlyStore<Of<StoreKS>, Of<StoreVS>>> {
  Topology feed;
  const auto records = feed.source(topic, key, value, {.time = TimeOf::record_or_partition});
  feed.processor<P>(name, records, feed.key_value_store(name, store_key, store_value),
                    std::move(arguments)...);
  detail::StoreSpec spec{std::move(name), detail::StoreKind::key_value,
                         stored(store_key, store_value), std::move(options)};
  spec.global_topic = std::move(topic);
  spec.feed = std::move(feed.inner_);
  return add_store<ReadOnlyStore<Of<StoreKS>, Of<StoreVS>>>(std::move(spec));
}

template <class KS, class VS>
inline detail::Codecs Topology::codecs(const KS& key, const VS& value) {
  return {detail::codec_of(key), detail::codec_of(value)};
}

template <class KS, class VS>
inline detail::Codecs Topology::stored(const KS& key, const VS& value) {
  static_assert(!detail::is_view<Of<KS>> && !detail::is_view<Of<VS>>,
                "weir: a store outlives records, so it cannot hold views; use serde::string");
  static_assert(!writes_null<Of<KS>> && !writes_null<Of<VS>>,
                "weir: null means erased in a changelog, so a store cannot use serde::unit or "
                "serde::nullable");
  return codecs(key, value);
}

template <class Key, class Value>
inline void Topology::deliver(detail::ProcessorBase& to, const detail::ErasedRecord& record) {
  static_cast<Processor<Key, Value>&>(to).process(Record<Key, Value>{record});
}

template <class Key, class Value>
inline void Topology::set_partitioner(
    detail::NodeSpec& node,
    const std::function<Partitions(const Record<Key, Value>&, std::int32_t)>& pick) {
  if (!pick) return;
  node.partitioner = [pick](const detail::ErasedRecord& record, std::int32_t count) {
    return pick(Record<Key, Value>{record}, count);
  };
}

template <class Key, class Value>
inline Flow<Key, Value> Topology::add_source(detail::NodeSpec& node,
                                             const SourceOptions<Key, Value>& options) {
  using Input = Record<Key, Value>;
  node.reset = options.reset;
  if (const auto* builtin = std::get_if<0>(&options.time)) {
    node.time = *builtin;
  } else if (const auto* plain = std::get_if<1>(&options.time)) {
    node.extract_time = [time = *plain](const detail::ErasedRecord& record, Timestamp) {
      return time(Input{record});
    };
  } else {
    node.extract_time = [time = *std::get_if<2>(&options.time)](const detail::ErasedRecord& record,
                                                                Timestamp highest) {
      return time(Input{record}, highest);
    };
  }
  return detail::Access::make<Flow<Key, Value>>(inner_->add_source(node));
}

template <class Handle>
inline Store<Handle> Topology::add_store(detail::StoreSpec&& spec) {
  return detail::Access::make<Store<Handle>>(detail::StoreLink<Handle>{
      inner_.get(), inner_->add_store(std::move(spec)),
      [](detail::StoreCore& core) { return detail::Access::make<Handle>(core); }});
}

}  // namespace weir
