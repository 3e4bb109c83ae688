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
/// Names hold letters, digits, '.', '_' and '-'. Those of stores and repartitions become part of
/// topic names, so a later build that drops one with data is refused unless it calls `retire`.
/// Functions given in options are called from several threads at once.
///
/// A store cannot hold null or views, so it takes no `serde::nullable`, `serde::unit` or
/// `serde::string_view`.
class Topology {
  template <class S>
  using Of = typename S::Value;

 public:
  Topology();

  /// Reads a topic. A topology may read each topic only once, but the flow can feed any number of
  /// nodes.
  template <SerdeLike KS, SerdeLike VS>
  Flow<Of<KS>, Of<VS>> source(std::string topic, const KS& key, const VS& value,
                              const SourceOptions<Of<KS>, Of<VS>>& options = {});

  /// Reads every topic that matches; `Record::origin` tells which one a record came from. The
  /// application's internal topics and its dead-letter topic never match, and a topic that the
  /// topology names must not. Topics that meet in a store or a join need the same partition count.
  ///
  /// A process waits until the pattern has a match, but a run to the end of the input fails
  /// instead. A topic that appears while a process runs is noticed within `metadata.max.age.ms`,
  /// and is read from its start whatever `SourceOptions::reset` says. The source's tasks restart to
  /// take it up.
  ///
  /// A deleted topic gets a warning, and the others go on. Records that Weir had seen in it and not
  /// processed count as lost input. If it is created again, it is read from its start. If that
  /// happens to a task's only topic while no process runs, the next start needs
  /// `lost.input.action=skip`. A task's stream time and `Context::saved` numbers are lost with its
  /// last topic.
  template <SerdeLike KS, SerdeLike VS>
  Flow<Of<KS>, Of<VS>> source(TopicPattern topics, const KS& key, const VS& value,
                              const SourceOptions<Of<KS>, Of<VS>>& options = {});

  /// Adds a processor of type `P`, which each task constructs from copies of `arguments`. A Store
  /// among them is connected to the processor, and the constructor gets that task's handle in its
  /// place.
  template <class P, class Key, class Value, class... Arguments>
  Node<P> processor(std::string name, const Flow<Key, Value>& input, Arguments... arguments);

  /// Returns one flow with the records of all the given flows, which must be of one type.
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
  /// and before any record of the same time. So a rule applies from its own time, live and in a
  /// replay. The inputs may have different partition counts.
  ///
  /// Wire the result with `Node::input`, and keep its records in a store of their own: `--reshard`
  /// copies a store to new tasks only if nothing but broadcast records has written to it.
  template <class Key, class Value, SerdeLike KS, SerdeLike VS>
  Flow<Key, Value> broadcast(std::string name, const Flow<Key, Value>& input, const KS& key,
                             const VS& value);

  /// Broadcasts a flow that comes straight from a source, using that source's serdes.
  template <class Key, class Value>
  Flow<Key, Value> broadcast(const std::string& name, const Flow<Key, Value>& input);

  /// Returns the same flow, with your promise that each record is already in the task that has its
  /// state. Weir then neither refuses a store that follows a change of key, nor checks where the
  /// keys lie.
  template <class Key, class Value>
  [[nodiscard]] Flow<Key, Value> mark_as_partitioned(Flow<Key, Value> flow) const;

  /// Writes the flow to `topic`, or to the topic that `SinkOptions::topic` picks for each record.
  template <class Key, class Value, SerdeLike KS, SerdeLike VS>
  void sink(std::string topic, const Flow<Key, Value>& input, const KS& key, const VS& value,
            std::type_identity_t<SinkOptions<Key, Value>> options = {});

  /// Says that this flow is meant to go nowhere, which silences the warning about an unwired
  /// output.
  template <class Key, class Value>
  void discard(const Flow<Key, Value>& flow);

  /// Declares a KeyValueStore. Its changelog is `<application.id>-<name>-changelog`.
  template <SerdeLike KS, SerdeLike VS>
  Store<KeyValueStore<Of<KS>, Of<VS>>> key_value_store(std::string name, const KS& key,
                                                       const VS& value, StoreOptions options = {});

  /// Declares a KeyValueStore of plain bytes, usually as the base of a store type of your own.
  Store<ByteStore> byte_store(std::string name, StoreOptions options = {});

  /// Declares a MapStore. Each map is ordered by its subkeys' bytes. For strings, numbers and
  /// `serde::ordered`, that is the order of their values.
  template <SerdeLike KS, SerdeLike SS, SerdeLike VS>
  Store<MapStore<Of<KS>, Of<SS>, Of<VS>>> map_store(std::string name, const KS& key,
                                                    const SS& subkey, const VS& value,
                                                    StoreOptions options = {});

  /// Declares a ListStore, which has a list for each key.
  template <SerdeLike KS, SerdeLike VS>
  Store<ListStore<Of<KS>, Of<VS>>> list_store(std::string name, const KS& key, const VS& value,
                                              StoreOptions options = {});

  /// Declares a WindowStore, whose windows have the size and retention that `layout` gives.
  template <SerdeLike KS, SerdeLike VS>
  Store<WindowStore<Of<KS>, Of<VS>>> window_store(std::string name, const KS& key, const VS& value,
                                                  WindowLayout layout, StoreOptions options = {});

  /// Declares a SessionStore, which keeps a session for `retention` after its end.
  template <SerdeLike KS, SerdeLike VS>
  Store<SessionStore<Of<KS>, Of<VS>>> session_store(std::string name, const KS& key,
                                                    const VS& value, Duration retention,
                                                    StoreOptions options = {});

  /// Declares a VersionedStore, which keeps each key's values of the last `history` of event time,
  /// and always its latest.
  template <SerdeLike KS, SerdeLike VS>
  Store<VersionedStore<Of<KS>, Of<VS>>> versioned_store(std::string name, const KS& key,
                                                        const VS& value, Duration history,
                                                        StoreOptions options = {});

  /// Declares a TimerStore, whose timers go by `clock`.
  template <SerdeLike KS>
  Store<TimerStore<Of<KS>>> timer_store(std::string name, const KS& key, Clock clock,
                                        StoreOptions options = {});

  /// Declares a TimerStore whose timers go by `clock` and each have a value.
  template <SerdeLike KS, SerdeLike VS>
  Store<TimerStore<Of<KS>, Of<VS>>> timer_store(std::string name, const KS& key, const VS& value,
                                                Clock clock, StoreOptions options = {});

  /// Declares a global store, which has the latest value of every key in all partitions of `topic`.
  /// A null value erases, and a record with a null key is dropped. Of the options, only `in_memory`
  /// and `queryable` apply.
  ///
  /// Every process loads the store before it processes anything, and then follows the topic. Any
  /// processor may read any key, with no repartition. Updates are not ordered by time against other
  /// inputs, so use `broadcast` where a replay must give the live result. In a run on files, the
  /// topic's file is loaded first, and without one the store is empty.
  template <SerdeLike KS, SerdeLike VS>
  Store<ReadOnlyStore<Of<KS>, Of<VS>>> global_store(std::string name, std::string topic,
                                                    const KS& key, const VS& value,
                                                    StoreOptions options = {});

  /// Declares a global store that a processor of type `P` fills from the records of `topic`. `key`
  /// and `value` are the topic's serdes; `store_key` and `store_value` are the store's. Each
  /// process constructs one `P` from the store, as a KeyValueStore, and copies of `arguments`. Its
  /// copy of the store reflects each record once, through any crash.
  ///
  /// Copies agree only if `P` depends neither on the order between partitions nor on records that
  /// compaction removes. It cannot forward or schedule on the wall clock, and its `Context::saved`
  /// numbers are not kept. The error policy applies, but writes no dead letter. When you change
  /// what it stores, give the store a new name.
  template <class P, SerdeLike KS, SerdeLike VS, SerdeLike StoreKS, SerdeLike StoreVS,
            class... Arguments>
  Store<ReadOnlyStore<Of<StoreKS>, Of<StoreVS>>> global_store(
      std::string name, std::string topic, const KS& key, const VS& value, const StoreKS& store_key,
      const StoreVS& store_value, StoreOptions options = {}, Arguments... arguments);

  /// Says that a store or repartition of an earlier build is meant to be gone, with what it holds.
  /// Once a build with this call has run, later ones need not repeat it.
  void retire(std::string name);

  /// Returns a name that no node has yet, such as "filter-2". It may differ in the next build, so
  /// use it only for a processor that keeps no state.
  [[nodiscard]] std::string unused_name(std::string_view kind) const;

  /// Returns the sub-topologies, nodes and stores as text for people. The layout may change.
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
