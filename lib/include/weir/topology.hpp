#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "weir/collections.hpp"
#include "weir/detail/graph.hpp"
#include "weir/serde.hpp"
#include "weir/stores.hpp"
#include "weir/topology_options.hpp"
#include "weir/wiring.hpp"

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

/// A graph of sources, processors and sinks, and their stores. It only describes: an Application or
/// a TestDriver takes a copy of it and runs that. Wrong types fail to compile; other mistakes throw
/// UsageError.
///
/// Names of stores and repartitions become part of topic names, so a build that lacks one
/// with data is refused; see `retire`. Names hold letters, digits, '.', '_' and '-'. Functions
/// given in options are called from several threads at once.
class Topology {
  template <class S>
  using Of = typename S::Value;

 public:
  Topology();

  /// Reads a topic. A topic can be read only once; use the flow as often as you like.
  template <SerdeLike KS, SerdeLike VS>
  Flow<Of<KS>, Of<VS>> source(std::string topic, const KS& key, const VS& value,
                              const SourceOptions<Of<KS>, Of<VS>>& options = {}) {
    detail::NodeSpec node{detail::NodeKind::source, std::move(topic), codecs(key, value)};
    return add_source(node, options);
  }

  /// Reads every topic that matches, also those that are created later. The application's internal
  /// topics never match, and a topic that the topology names must not.
  template <SerdeLike KS, SerdeLike VS>
  Flow<Of<KS>, Of<VS>> source(TopicPattern topics, const KS& key, const VS& value,
                              const SourceOptions<Of<KS>, Of<VS>>& options = {}) {
    detail::NodeSpec node{detail::NodeKind::source, "/" + topics.text + "/", codecs(key, value)};
    node.pattern = std::move(topics.text);
    return add_source(node, options);
  }

  /// Adds a `P`, which each task constructs from copies of `arguments`. A Store among them is
  /// connected to the processor and arrives as that task's handle.
  template <class P, class Key, class Value, class... Arguments>
  Node<P> processor(std::string name, const Flow<Key, Value>& input, Arguments... arguments) {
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

  /// One flow with the records of all of these.
  template <class Key, class Value, std::same_as<Flow<Key, Value>>... More>
  Flow<Key, Value> merge(Flow<Key, Value> first, const More&... more) {
    (append(detail::Access::inner(first), detail::Access::inner(more)), ...);
    return first;
  }

  /// Sends records through the topic `<application.id>-<name>-repartition`, so that equal keys
  /// reach one task. Needed between changing a key and using a store.
  template <class Key, class Value, SerdeLike KS, SerdeLike VS>
  Flow<Key, Value> repartition(
      std::string name, const Flow<Key, Value>& input, const KS& key, const VS& value,
      const std::type_identity_t<RepartitionOptions<Key, Value>>& options = {}) {
    auto node = detail::sink_node<Key, Value>(std::move(name), key, value);
    set_partitioner(node, options.partitioner);
    node.partitions = options.partitions;
    return detail::Access::make<Flow<Key, Value>>(
        inner_->add_repartition(node, detail::Access::inner(input)));
  }

  /// Gives each record to every task of the processors that take the result, through the topic
  /// `<application.id>-<name>-repartition`. They get it in order of time with their other inputs,
  /// and before any of the same time. So a rule applies from its own time, live and in a replay.
  template <class Key, class Value, SerdeLike KS, SerdeLike VS>
  Flow<Key, Value> broadcast(std::string name, const Flow<Key, Value>& input, const KS& key,
                             const VS& value) {
    return detail::Access::make<Flow<Key, Value>>(inner_->add_broadcast(
        detail::sink_node<Key, Value>(std::move(name), key, value), detail::Access::inner(input)));
  }

  /// The same for a source's own flow, with its serdes.
  template <class Key, class Value>
  Flow<Key, Value> broadcast(const std::string& name, const Flow<Key, Value>& input) {
    const detail::Outlets& from = detail::Access::inner(input);
    return detail::Access::make<Flow<Key, Value>>(
        inner_->add_broadcast({detail::NodeKind::sink, name, inner_->codecs_of(name, from)}, from));
  }

  /// The same records, with your word that each is in the task that has its state. Weir then
  /// neither refuses a store that follows a change of key, nor checks where the keys lie.
  template <class Key, class Value>
  [[nodiscard]] Flow<Key, Value> mark_as_partitioned(Flow<Key, Value> flow) const {
    for (auto& outlet : detail::Access::inner(flow).outlets) outlet.is_marked_as_partitioned = true;
    return flow;
  }

  /// Writes to a topic.
  template <class Key, class Value, SerdeLike KS, SerdeLike VS>
  void sink(std::string topic, const Flow<Key, Value>& input, const KS& key, const VS& value,
            std::type_identity_t<SinkOptions<Key, Value>> options = {}) {
    auto node = detail::sink_node<Key, Value>(std::move(topic), key, value);
    set_partitioner(node, options.partitioner);
    if (options.topic) {
      node.pick_topic = [pick = std::move(options.topic)](const detail::ErasedRecord& record) {
        return pick(Record<Key, Value>{record});
      };
    }
    inner_->add_consumer(node, detail::Access::inner(input), {});
  }

  /// Says that these records are meant to go nowhere, so that no warning tells of it.
  template <class Key, class Value>
  void discard(const Flow<Key, Value>& flow) {
    inner_->discard(detail::Access::inner(flow));
  }

  /// Declares a KeyValueStore. Its changelog is `<application.id>-<name>-changelog`.
  template <SerdeLike KS, SerdeLike VS>
  auto key_value_store(std::string name, const KS& key, const VS& value,
                       StoreOptions options = {}) {
    return add_store<KeyValueStore<Of<KS>, Of<VS>>>(
        {std::move(name), detail::StoreKind::key_value, stored(key, value), std::move(options)});
  }

  /// Declares a KeyValueStore of plain bytes.
  Store<ByteStore> byte_store(std::string name, StoreOptions options = {});

  /// Declares a MapStore. Its maps are in order of the subkeys' bytes, which is that of their
  /// values with `serde::ordered`, `serde::string` and the serdes of numbers.
  template <SerdeLike KS, SerdeLike SS, SerdeLike VS>
  auto map_store(std::string name, const KS& key, const SS& subkey, const VS& value,
                 StoreOptions options = {}) {
    detail::StoreSpec spec{std::move(name), detail::StoreKind::map, stored(key, value),
                           std::move(options)};
    spec.subkey = stored(detail::in_order_of_value(subkey), value).key;
    return add_store<MapStore<Of<KS>, Of<SS>, Of<VS>>>(std::move(spec));
  }

  /// Declares a ListStore.
  template <SerdeLike KS, SerdeLike VS>
  auto list_store(std::string name, const KS& key, const VS& value, StoreOptions options = {}) {
    detail::StoreSpec spec{std::move(name), detail::StoreKind::list, stored(key, value),
                           std::move(options)};
    spec.subkey = detail::codec_of(serde::ordered<std::int64_t>());
    return add_store<ListStore<Of<KS>, Of<VS>>>(std::move(spec));
  }

  /// Declares a WindowStore.
  template <SerdeLike KS, SerdeLike VS>
  auto window_store(std::string name, const KS& key, const VS& value, WindowLayout layout,
                    StoreOptions options = {}) {
    return add_store<WindowStore<Of<KS>, Of<VS>>>({std::move(name), detail::StoreKind::window,
                                                   stored(key, value), std::move(options), layout});
  }

  /// Declares a SessionStore, which keeps a session for `retention` after its end.
  template <SerdeLike KS, SerdeLike VS>
  auto session_store(std::string name, const KS& key, const VS& value, Duration retention,
                     StoreOptions options = {}) {
    return add_store<SessionStore<Of<KS>, Of<VS>>>({std::move(name),
                                                    detail::StoreKind::session,
                                                    stored(key, value),
                                                    std::move(options),
                                                    {Duration{0}, retention}});
  }

  /// Keeps each key's values of the last `history` of event time, and always its latest.
  template <SerdeLike KS, SerdeLike VS>
  auto versioned_store(std::string name, const KS& key, const VS& value, Duration history,
                       StoreOptions options = {}) {
    return add_store<VersionedStore<Of<KS>, Of<VS>>>({std::move(name),
                                                      detail::StoreKind::versioned,
                                                      stored(key, value),
                                                      std::move(options),
                                                      {Duration{0}, history}});
  }

  /// Declares a TimerStore, whose timers go by that clock.
  template <SerdeLike KS>
  auto timer_store(std::string name, const KS& key, Clock clock, StoreOptions options = {}) {
    return add_store<TimerStore<Of<KS>>>({std::move(name),
                                          detail::StoreKind::timer,
                                          stored(key, serde::string),
                                          std::move(options),
                                          {},
                                          clock});
  }

  /// The same, for timers that each have a value.
  template <SerdeLike KS, SerdeLike VS>
  auto timer_store(std::string name, const KS& key, const VS& value, Clock clock,
                   StoreOptions options = {}) {
    detail::StoreSpec spec{std::move(name),
                           detail::StoreKind::timer,
                           stored(key, serde::string),
                           std::move(options),
                           {},
                           clock};
    spec.timer_value = stored(key, value).value;
    return add_store<TimerStore<Of<KS>, Of<VS>>>(std::move(spec));
  }

  /// The latest value of every key in all partitions of `topic`, held by every process and loaded
  /// before processing starts. A null value erases; a record with a null key is dropped. Of the
  /// options only `in_memory` and `queryable` apply.
  template <SerdeLike KS, SerdeLike VS>
  auto global_store(std::string name, std::string topic, const KS& key, const VS& value,
                    StoreOptions options = {}) {
    if constexpr (detail::Converts<KS> || detail::Converts<VS>) {
      return global_store<detail::KeepRows<Of<KS>, Of<VS>>>(
          std::move(name), std::move(topic), serde::nullable(key), serde::nullable(value), key,
          value, std::move(options));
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

  /// As above, but filled by a `P`, which takes the records of `topic`. Each process constructs one
  /// from the store as a KeyValueStore and copies of `arguments`, and shows it each record once. So
  /// that all copies agree, it must not depend on the order between partitions. It cannot forward,
  /// has no wall-clock schedules, and its `saved` numbers are not kept.
  template <class P, SerdeLike KS, SerdeLike VS, SerdeLike StoreKS, SerdeLike StoreVS,
            class... Arguments>
  auto global_store(std::string name, std::string topic, const KS& key, const VS& value,
                    const StoreKS& store_key, const StoreVS& store_value, StoreOptions options = {},
                    Arguments... arguments) {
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

  /// Says that a store or repartition of an earlier build is meant to be gone, with what it holds.
  /// Once a build with this call has run, later ones need not repeat it.
  void retire(std::string name);

  /// Such as "filter-2". For a processor that keeps nothing, whose name may therefore change.
  [[nodiscard]] std::string unused_name(std::string_view kind) const;

  /// The sub-topologies, nodes and stores as text for people. Its layout may change.
  [[nodiscard]] std::string describe() const;

 private:
  friend struct detail::Access;

  template <class KS, class VS>
  static detail::Codecs codecs(const KS& key, const VS& value) {
    return {detail::codec_of(key), detail::codec_of(value)};
  }

  template <class KS, class VS>
  static detail::Codecs stored(const KS& key, const VS& value) {
    static_assert(!detail::is_view<Of<KS>> && !detail::is_view<Of<VS>>,
                  "weir: a store outlives records, so it cannot hold views; use serde::string");
    static_assert(!writes_null<Of<KS>> && !writes_null<Of<VS>>,
                  "weir: null means erased in a changelog, so a store cannot use serde::unit or "
                  "serde::nullable");
    return codecs(key, value);
  }

  template <class T>
  static constexpr bool writes_null = detail::is_optional<T> || std::same_as<T, Unit>;

  template <class Key, class Value>
  static void deliver(detail::ProcessorBase& to, const detail::ErasedRecord& record) {
    static_cast<Processor<Key, Value>&>(to).process(Record<Key, Value>{record});
  }

  template <class Key, class Value>
  static void set_partitioner(
      detail::NodeSpec& node,
      const std::function<Partitions(const Record<Key, Value>&, std::int32_t)>& pick) {
    if (!pick) return;
    node.partitioner = [pick](const detail::ErasedRecord& record, std::int32_t count) {
      return pick(Record<Key, Value>{record}, count);
    };
  }

  template <class Key, class Value>
  Flow<Key, Value> add_source(detail::NodeSpec& node, const SourceOptions<Key, Value>& options) {
    using Input = Record<Key, Value>;
    node.reset = options.reset;
    if (const auto* builtin = std::get_if<0>(&options.time)) {
      node.time = *builtin;
    } else if (const auto* plain = std::get_if<1>(&options.time)) {
      node.extract_time = [time = *plain](const detail::ErasedRecord& record, Timestamp) {
        return time(Input{record});
      };
    } else {
      node.extract_time = [time = *std::get_if<2>(&options.time)](
                              const detail::ErasedRecord& record, Timestamp highest) {
        return time(Input{record}, highest);
      };
    }
    return detail::Access::make<Flow<Key, Value>>(inner_->add_source(node));
  }

  template <class Handle>
  Store<Handle> add_store(detail::StoreSpec&& spec) {
    return detail::Access::make<Store<Handle>>(detail::StoreLink<Handle>{
        inner_.get(), inner_->add_store(std::move(spec)),
        [](detail::StoreCore& core) { return detail::Access::make<Handle>(core); }});
  }

  void append(detail::Outlets& to, const detail::Outlets& more) const;

  std::unique_ptr<detail::Graph> inner_;
};

}  // namespace weir
