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
                              const SourceOptions<Of<KS>, Of<VS>>& options = {});

  /// Reads every topic that matches, also those that are created later. The application's internal
  /// topics never match, and a topic that the topology names must not.
  template <SerdeLike KS, SerdeLike VS>
  Flow<Of<KS>, Of<VS>> source(TopicPattern topics, const KS& key, const VS& value,
                              const SourceOptions<Of<KS>, Of<VS>>& options = {});

  /// Adds a `P`, which each task constructs from copies of `arguments`. A Store among them is
  /// connected to the processor and arrives as that task's handle.
  template <class P, class Key, class Value, class... Arguments>
  Node<P> processor(std::string name, const Flow<Key, Value>& input, Arguments... arguments);

  /// One flow with the records of all of these.
  template <class Key, class Value, std::same_as<Flow<Key, Value>>... More>
  Flow<Key, Value> merge(Flow<Key, Value> first, const More&... more);

  /// Sends records through the topic `<application.id>-<name>-repartition`, so that equal keys
  /// reach one task. Needed between changing a key and using a store.
  template <class Key, class Value, SerdeLike KS, SerdeLike VS>
  Flow<Key, Value> repartition(
      std::string name, const Flow<Key, Value>& input, const KS& key, const VS& value,
      const std::type_identity_t<RepartitionOptions<Key, Value>>& options = {});

  /// Gives each record to every task of the processors that take the result, through the topic
  /// `<application.id>-<name>-repartition`. They get it in order of time with their other inputs,
  /// and before any of the same time. So a rule applies from its own time, live and in a replay.
  template <class Key, class Value, SerdeLike KS, SerdeLike VS>
  Flow<Key, Value> broadcast(std::string name, const Flow<Key, Value>& input, const KS& key,
                             const VS& value);

  /// The same for a source's own flow, with its serdes.
  template <class Key, class Value>
  Flow<Key, Value> broadcast(const std::string& name, const Flow<Key, Value>& input);

  /// The same records, with your word that each is in the task that has its state. Weir then
  /// neither refuses a store that follows a change of key, nor checks where the keys lie.
  template <class Key, class Value>
  [[nodiscard]] Flow<Key, Value> mark_as_partitioned(Flow<Key, Value> flow) const;

  /// Writes to a topic.
  template <class Key, class Value, SerdeLike KS, SerdeLike VS>
  void sink(std::string topic, const Flow<Key, Value>& input, const KS& key, const VS& value,
            std::type_identity_t<SinkOptions<Key, Value>> options = {});

  /// Says that these records are meant to go nowhere, so that no warning tells of it.
  template <class Key, class Value>
  void discard(const Flow<Key, Value>& flow);

  /// Declares a KeyValueStore. Its changelog is `<application.id>-<name>-changelog`.
  template <SerdeLike KS, SerdeLike VS>
  Store<KeyValueStore<Of<KS>, Of<VS>>> key_value_store(std::string name, const KS& key,
                                                       const VS& value, StoreOptions options = {});

  /// Declares a KeyValueStore of plain bytes.
  Store<ByteStore> byte_store(std::string name, StoreOptions options = {});

  /// Declares a MapStore. Its maps are in order of the subkeys' bytes, which is that of their
  /// values with `serde::ordered`, `serde::string` and the serdes of numbers.
  template <SerdeLike KS, SerdeLike SS, SerdeLike VS>
  Store<MapStore<Of<KS>, Of<SS>, Of<VS>>> map_store(std::string name, const KS& key,
                                                    const SS& subkey, const VS& value,
                                                    StoreOptions options = {});

  /// Declares a ListStore.
  template <SerdeLike KS, SerdeLike VS>
  Store<ListStore<Of<KS>, Of<VS>>> list_store(std::string name, const KS& key, const VS& value,
                                              StoreOptions options = {});

  /// Declares a WindowStore.
  template <SerdeLike KS, SerdeLike VS>
  Store<WindowStore<Of<KS>, Of<VS>>> window_store(std::string name, const KS& key, const VS& value,
                                                  WindowLayout layout, StoreOptions options = {});

  /// Declares a SessionStore, which keeps a session for `retention` after its end.
  template <SerdeLike KS, SerdeLike VS>
  Store<SessionStore<Of<KS>, Of<VS>>> session_store(std::string name, const KS& key,
                                                    const VS& value, Duration retention,
                                                    StoreOptions options = {});

  /// Keeps each key's values of the last `history` of event time, and always its latest.
  template <SerdeLike KS, SerdeLike VS>
  Store<VersionedStore<Of<KS>, Of<VS>>> versioned_store(std::string name, const KS& key,
                                                        const VS& value, Duration history,
                                                        StoreOptions options = {});

  /// Declares a TimerStore, whose timers go by that clock.
  template <SerdeLike KS>
  Store<TimerStore<Of<KS>>> timer_store(std::string name, const KS& key, Clock clock,
                                        StoreOptions options = {});

  /// The same, for timers that each have a value.
  template <SerdeLike KS, SerdeLike VS>
  Store<TimerStore<Of<KS>, Of<VS>>> timer_store(std::string name, const KS& key, const VS& value,
                                                Clock clock, StoreOptions options = {});

  /// The latest value of every key in all partitions of `topic`, held by every process and loaded
  /// before processing starts. A null value erases; a record with a null key is dropped. Of the
  /// options only `in_memory` and `queryable` apply.
  template <SerdeLike KS, SerdeLike VS>
  Store<ReadOnlyStore<Of<KS>, Of<VS>>> global_store(std::string name, std::string topic,
                                                    const KS& key, const VS& value,
                                                    StoreOptions options = {});

  /// As above, but filled by a `P`, which takes the records of `topic`. Each process constructs one
  /// from the store as a KeyValueStore and copies of `arguments`, and shows it each record once. So
  /// that all copies agree, it must not depend on the order between partitions. It cannot forward,
  /// has no wall-clock schedules, and its `saved` numbers are not kept.
  template <class P, SerdeLike KS, SerdeLike VS, SerdeLike StoreKS, SerdeLike StoreVS,
            class... Arguments>
  Store<ReadOnlyStore<Of<StoreKS>, Of<StoreVS>>> global_store(
      std::string name, std::string topic, const KS& key, const VS& value, const StoreKS& store_key,
      const StoreVS& store_value, StoreOptions options = {}, Arguments... arguments);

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
  static detail::Codecs codecs(const KS& key, const VS& value);

  template <class KS, class VS>
  static detail::Codecs stored(const KS& key, const VS& value);

  template <class T>
  static constexpr bool writes_null = detail::is_optional<T> || std::same_as<T, Unit>;

  template <class Key, class Value>
  static void deliver(detail::ProcessorBase& to, const detail::ErasedRecord& record);

  template <class Key, class Value>
  static void set_partitioner(
      detail::NodeSpec& node,
      const std::function<Partitions(const Record<Key, Value>&, std::int32_t)>& pick);

  template <class Key, class Value>
  Flow<Key, Value> add_source(detail::NodeSpec& node, const SourceOptions<Key, Value>& options);

  template <class Handle>
  Store<Handle> add_store(detail::StoreSpec&& spec);

  void append(detail::Outlets& to, const detail::Outlets& more) const;

  std::unique_ptr<detail::Graph> inner_;
};

}  // namespace weir

#include "weir/detail/topology_impl.hpp"
