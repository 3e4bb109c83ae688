#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/detail/codec.hpp"
#include "weir/detail/shared_function.hpp"
#include "weir/detail/store_core.hpp"
#include "weir/processor.hpp"
#include "weir/topology_options.hpp"

// What a Topology records, with all types erased.

namespace weir::detail {

struct Codecs {
  std::shared_ptr<const Codec> key;
  std::shared_ptr<const Codec> value;
};

enum class StoreKind { key_value, window, session, timer, versioned, map, list };

class Graph;

using ResetPolicy = std::variant<OffsetReset, Duration>;

struct StoreSpec {
  std::string name;
  StoreKind kind = StoreKind::key_value;
  Codecs codecs;
  StoreOptions options;
  /// A versioned store's history is its retention.
  WindowLayout windows{};
  Clock timer_clock = Clock::stream;
  std::optional<std::string> global_topic = {};
  /// Of a global store that a processor fills: its topic's source, that processor and the store.
  std::shared_ptr<const Graph> feed = {};
  /// It follows from all rows of the tables upstream, so it is wrong if it has missed any.
  bool follows_tables = false;
  /// Where the records come from that it keeps, if not from all inputs of its processor.
  std::vector<std::size_t> kept_from = {};
  /// Weir has added it, for the input records that wait for their turn.
  bool holds_inputs = false;
  /// Of timers that have values.
  std::shared_ptr<const Codec> timer_value = {};
  /// Of the elements of a collection.
  std::shared_ptr<const Codec> subkey = {};

  /// Those that read the records of its changelog, or of its global topic.
  [[nodiscard]] const Codecs& topic_codecs() const;
  [[nodiscard]] bool keeps_headers() const {
    return codecs.value && codecs.value->traits().form.has_headers;
  }
  [[nodiscard]] bool has_windows() const {
    return kind == StoreKind::window || kind == StoreKind::session;
  }
  [[nodiscard]] std::int32_t value_version() const {
    return codecs.value ? codecs.value->traits().form.version : 1;
  }
  [[nodiscard]] bool expires() const {
    return has_windows() || kind == StoreKind::versioned || options.time_to_live;
  }
};

using StoreFinder = SharedFunction<StoreCore&(std::size_t store)>;
using Receiver = SharedFunction<void(ProcessorBase&, const ErasedRecord&)>;

enum class NodeKind { source, processor, sink };

/// In which order of time a processor forwards, if it is given its records in order.
enum class RowOrder { kept, changed, sorted };

/// What a processor makes of records with one key, where that lets them be added up ahead of it.
enum class Repeats {
  matter,
  /// It only counts them, and forwards nothing for a single one.
  are_counted,
  /// One whose value has come before changes nothing.
  are_ignored,
};

// The special members of this, Outlets and Graph are out of line, or each program would inline
// them.
struct NodeSpec {
  NodeSpec(NodeKind its_kind, std::string its_name);
  NodeSpec(NodeKind its_kind, std::string its_name, Codecs its_codecs);
  NodeSpec(const NodeSpec& other);
  NodeSpec& operator=(const NodeSpec& other);
  ~NodeSpec();

  NodeKind kind;
  std::string name;

  // Sources and sinks. The name is the topic's, or the repartition's.
  Codecs codecs = {};
  bool is_repartition = false;
  std::optional<std::int32_t> partitions = {};
  /// Of a repartition's source: the hash of each key has chosen its partition.
  bool is_hashed = false;
  /// Of a repartition: each record goes to every partition.
  bool is_broadcast = false;
  /// Of a source by pattern. Its name is the same between slashes, unless it has been expanded.
  std::optional<std::string> pattern = {};
  std::optional<ResetPolicy> reset = {};
  TimeOf time = TimeOf::record;
  SharedFunction<Timestamp(const ErasedRecord&, Timestamp)> extract_time = {};
  SharedFunction<Partitions(const ErasedRecord&, std::int32_t)> partitioner = {};
  SharedFunction<std::string(const ErasedRecord&)> pick_topic = {};

  // Processors.
  /// The caller owns the result.
  SharedFunction<ProcessorBase*(const StoreFinder&)> build = {};
  std::vector<std::size_t> stores = {};
  bool joins = false;
  /// Its input's key may have changed since that was partitioned.
  bool follows_new_key = false;
  /// It is known to forward other keys than it is given.
  bool changes_keys = false;
  bool goes_by_watermark = false;
  bool takes_any_order = false;
  Duration max_disorder{0};
  RowOrder row_order = RowOrder::kept;
  Repeats repeats = Repeats::matter;
};

/// Where records come out: a source, or an Output member of a processor.
struct Outlet {
  std::size_t node = 0;
  SharedFunction<Port*&(ProcessorBase&)> port = {};
  RowPartOf key_part = nullptr;
  RowPartOf value_part = nullptr;
  /// The `bare_type_of` its keys.
  const void* key_type = nullptr;
  /// The user has said that its records are where they belong.
  bool is_marked_as_partitioned = false;
  /// It is its processor's `late`.
  bool is_late = false;
};

struct EdgeSpec {
  Outlet from;
  std::size_t to = 0;
  Receiver receive;  ///< Empty for a sink.
  /// It closes a cycle, so no watermark waits for it.
  bool leads_back = false;
};

struct Outlets {
  Outlets(const Graph* owner, const Outlet& only);
  Outlets(const Outlets& other);
  Outlets& operator=(const Outlets& other);
  ~Outlets();

  const Graph* graph;
  std::vector<Outlet> outlets;
};

/// Each addition is checked at once, so the error points at the line that made it.
class Graph {
 public:
  Graph();
  Graph(const Graph& other);
  Graph& operator=(const Graph& other);
  ~Graph();

  std::size_t add_node(const NodeSpec& node);
  Outlets add_source(const NodeSpec& node);
  std::size_t add_consumer(const NodeSpec& node, const Outlets& input, const Receiver& receive);
  /// Adds the sink, and gives the source that reads it back.
  Outlets add_repartition(NodeSpec sink, const Outlets& input);
  Outlets add_broadcast(NodeSpec sink, const Outlets& input);
  /// Those with which these records were read. Throws UsageError unless a source gives them all.
  [[nodiscard]] Codecs codecs_of(const std::string& name, const Outlets& from) const;
  std::size_t add_store(StoreSpec&& store);
  std::size_t add_store_to(std::size_t node, StoreSpec&& store) {
    return nodes_[node].stores.emplace_back(add_store(std::move(store)));
  }
  void connect(const Outlets& from, std::size_t to, const Receiver& receive);
  /// Adds a writer to a repartition, with a sink of its own.
  void send_also(const Outlets& from, const std::string& repartition);
  /// Adds a writer to a repartition that lies upstream of it.
  void send_back(const Outlets& from, const std::string& repartition);
  void mark_ordered(std::size_t node) { nodes_[node].goes_by_watermark = true; }
  void mark_join(std::size_t node) { nodes_[node].joins = true; }
  /// These are for the node or the store that was added last.
  void mark_new_key() { nodes_.back().follows_new_key = true; }
  void mark_key_change() { nodes_.back().changes_keys = true; }
  void mark_repeats(Repeats repeats) { nodes_.back().repeats = repeats; }
  void mark_table_follower() { stores_.back().follows_tables = true; }
  /// For the store that was added `back` before the last.
  void mark_kept_from(std::size_t back, const Outlets& from);
  void retire(std::string name);
  /// Makes a source by pattern into one source for each of these topics.
  void expand(std::size_t source, const std::vector<std::string>& topics);
  void discard(const Outlets& from);
  void check_owns(const Graph* other) const;

  /// The processor that would make these outlets' rows come out of order, however their task
  /// orders its inputs. Null if there is none.
  [[nodiscard]] const NodeSpec* reorderer_of(const std::vector<Outlet>& from) const;
  /// The sources whose records reach these outlets.
  [[nodiscard]] std::vector<const NodeSpec*> sources_of(const Outlets& from) const;

  [[nodiscard]] const std::vector<NodeSpec>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<EdgeSpec>& edges() const { return edges_; }
  [[nodiscard]] const std::vector<StoreSpec>& stores() const { return stores_; }
  [[nodiscard]] const std::vector<Outlet>& discarded() const { return discarded_; }
  [[nodiscard]] const std::vector<std::string>& retired() const { return retired_; }

 private:
  [[nodiscard]] std::size_t sink_of(const std::string& repartition) const;

  std::vector<NodeSpec> nodes_;
  std::vector<EdgeSpec> edges_;
  std::vector<StoreSpec> stores_;
  std::vector<Outlet> discarded_;
  std::vector<std::string> retired_;
};

}  // namespace weir::detail
