#include "weir/topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "base/topic_name.hpp"
#include "topology/blueprint.hpp"
#include "topology/describe.hpp"
#include "topology/topic_patterns.hpp"

namespace weir {
namespace detail {
namespace {

void check_name(std::string_view what, std::string_view name) {
  if (is_topic_name(name)) return;
  throw UsageError{
      fmt::format("the {} name {} must be {}", what, in_quotes(name), topic_name_rule)};
}

void check_key_serde(const std::string& name, const Codecs& codecs) {
  if (!codecs.key || codecs.key->traits().form.version == 1) return;
  throw UsageError{fmt::format(
      "'{}' has serde::upgraded for its key, whose bytes must stay as they are to be found again",
      name)};
}

void check_store_shape(const StoreSpec& store) {
  const auto refuse = [&](std::string_view why) {
    throw UsageError{fmt::format("store '{}': {}", store.name, why)};
  };
  if (const auto& ttl = store.options.time_to_live) {
    if ((store.kind != StoreKind::key_value && !store.subkey) || store.global_topic) {
      refuse("only a key-value store or a collection can have a time to live");
    }
    if (ttl->count() <= 0) refuse("the time to live must be positive");
  }
  if (store.subkey && store.keeps_headers()) refuse("a collection cannot keep headers");
  if (store.options.source_topic && store.kind != StoreKind::key_value &&
      store.kind != StoreKind::versioned) {
    refuse("only a key-value or versioned store can have a source topic");
  }
  const auto& [size, retention, duplicates] = store.windows;
  if (store.options.queryable && (duplicates || store.kind == StoreKind::timer)) {
    refuse("timers and stores that keep duplicates cannot be queryable");
  }
  if (store.kind == StoreKind::versioned &&
      (retention.count() < 0 || retention > Duration::max() / 4)) {
    refuse("the history is negative, or too long");
  }
  if (size.count() < 0 || retention.count() < 0) refuse("size and retention cannot be negative");
  if (retention < size) {
    refuse(fmt::format("the retention ({}) is shorter than the window size ({})",
                       format_duration(retention), format_duration(size)));
  }
}

}  // namespace

const Codecs& StoreSpec::topic_codecs() const {
  return feed ? feed->nodes().front().codecs : codecs;
}

NodeSpec::NodeSpec(NodeKind its_kind, std::string its_name)
    : kind{its_kind}, name{std::move(its_name)} {}
NodeSpec::NodeSpec(NodeKind its_kind, std::string its_name, Codecs its_codecs)
    : kind{its_kind}, name{std::move(its_name)}, codecs{std::move(its_codecs)} {}
NodeSpec::NodeSpec(const NodeSpec& other) = default;
NodeSpec& NodeSpec::operator=(const NodeSpec& other) = default;
NodeSpec::~NodeSpec() = default;

Outlets::Outlets(const Graph* owner, const Outlet& only) : graph{owner}, outlets{only} {}
Outlets::Outlets(const Outlets& other) = default;
Outlets& Outlets::operator=(const Outlets& other) = default;
Outlets::~Outlets() = default;

Graph::Graph() = default;
Graph::Graph(const Graph& other) = default;
Graph& Graph::operator=(const Graph& other) = default;
Graph::~Graph() = default;

std::size_t Graph::add_node(const NodeSpec& node) {
  if (node.is_repartition) check_key_serde(node.name, node.codecs);
  if (node.pattern) {
    compile_pattern(*node.pattern);
  } else {
    check_name(node.kind == NodeKind::processor ? "processor" : "topic", node.name);
  }
  if (const auto* age = node.reset ? std::get_if<Duration>(&*node.reset) : nullptr;
      age != nullptr && age->count() < 0) {
    throw UsageError{fmt::format("'{}' cannot be reset by a negative duration", node.name)};
  }
  if (node.partitions && *node.partitions < 1) {
    throw UsageError{fmt::format("repartition '{}' needs at least 1 partition", node.name)};
  }
  const bool is_taken = std::ranges::any_of(nodes_, [&](const NodeSpec& other) {
    return other.kind == node.kind && other.is_repartition == node.is_repartition &&
           other.name == node.name;
  });
  if (is_taken && (node.kind == NodeKind::processor || node.is_repartition)) {
    throw UsageError{fmt::format("the name '{}' is used twice", node.name)};
  }
  if (is_taken && node.kind == NodeKind::source) {
    throw UsageError{fmt::format("topic '{}' is read twice; use its one flow again", node.name)};
  }
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

Outlets Graph::add_source(const NodeSpec& node) {
  return {this, {.node = add_node(node), .key_type = node.codecs.key->traits().bare_type}};
}

std::size_t Graph::add_consumer(const NodeSpec& node, const Outlets& input,
                                const Receiver& receive) {
  check_owns(input.graph);
  const std::size_t index = add_node(node);
  connect(input, index, receive);
  return index;
}

Outlets Graph::add_repartition(NodeSpec sink, const Outlets& input) {
  sink.is_repartition = true;
  NodeSpec source{NodeKind::source, sink.name, sink.codecs};
  source.is_repartition = true;
  source.partitions = sink.partitions;
  source.is_hashed = !sink.partitioner;
  source.is_broadcast = sink.is_broadcast;
  add_consumer(sink, input, {});
  return add_source(source);
}

Outlets Graph::add_broadcast(NodeSpec sink, const Outlets& input) {
  sink.is_broadcast = true;
  sink.partitioner = [](const ErasedRecord& /*record*/, std::int32_t count) -> Partitions {
    std::vector<std::int32_t> all(static_cast<std::size_t>(count));
    std::iota(all.begin(), all.end(), 0);
    return all;
  };
  return add_repartition(sink, input);
}

Codecs Graph::codecs_of(const std::string& name, const Outlets& from) const {
  check_owns(from.graph);
  const NodeSpec& node = nodes_[from.outlets.front().node];
  if (from.outlets.size() == 1 && node.kind == NodeKind::source) return node.codecs;
  throw UsageError{fmt::format(
      "'{}' does not take its records straight from a source, so give it serdes for them", name)};
}

std::size_t Graph::add_store(StoreSpec&& store) {
  check_name("store", store.name);
  if (store.global_topic) check_name("topic", *store.global_topic);
  check_store_shape(store);
  check_key_serde(store.name, store.codecs);
  check_key_serde(store.name, {store.subkey, nullptr});
  for (const StoreSpec& other : stores_) {
    if (other.name == store.name) {
      throw UsageError{fmt::format("the store name '{}' is used twice", store.name)};
    }
    if (store.global_topic && other.global_topic == store.global_topic) {
      throw UsageError{fmt::format("topic '{}' fills two global stores", *store.global_topic)};
    }
  }
  stores_.push_back(std::move(store));
  return stores_.size() - 1;
}

void Graph::mark_kept_from(std::size_t back, const Outlets& from) {
  for (const Outlet& outlet : from.outlets)
    stores_[stores_.size() - 1 - back].kept_from.push_back(outlet.node);
}

void Graph::connect(const Outlets& from, std::size_t to, const Receiver& receive) {
  check_owns(from.graph);
  for (const Outlet& outlet : from.outlets) edges_.push_back({outlet, to, receive});
}

std::size_t Graph::sink_of(const std::string& repartition) const {
  const auto sink = std::ranges::find_if(nodes_, [&](const NodeSpec& node) {
    return node.kind == NodeKind::sink && node.is_repartition && node.name == repartition;
  });
  return static_cast<std::size_t>(sink - nodes_.begin());
}

void Graph::send_also(const Outlets& from, const std::string& repartition) {
  NodeSpec twin = nodes_[sink_of(repartition)];
  nodes_.push_back(std::move(twin));
  connect(from, nodes_.size() - 1, {});
}

void Graph::send_back(const Outlets& from, const std::string& repartition) {
  for (const Outlet& outlet : from.outlets)
    edges_.push_back({outlet, sink_of(repartition), {}, true});
}

const NodeSpec* Graph::reorderer_of(const std::vector<Outlet>& from) const {
  std::set<std::size_t> reached;
  for (const Outlet& outlet : from) reached.insert(outlet.node);
  for (std::size_t known = 0; std::exchange(known, reached.size()) < reached.size();) {
    for (const EdgeSpec& edge : edges_ | std::views::reverse) {
      if (reached.contains(edge.to) && nodes_[edge.to].row_order == RowOrder::kept)
        reached.insert(edge.from.node);
    }
  }
  const auto beginnings = std::ranges::count_if(reached, [&](std::size_t node) {
    return nodes_[node].kind == NodeKind::source || nodes_[node].row_order != RowOrder::kept;
  });
  for (const std::size_t node : reached) {
    // Sorted rows have waited, so they are out of step with any others.
    const RowOrder order = nodes_[node].row_order;
    if (order == RowOrder::changed || (order == RowOrder::sorted && beginnings > 1))
      return &nodes_[node];
  }
  return nullptr;
}

void Graph::expand(std::size_t source, const std::vector<std::string>& topics) {
  const std::vector<EdgeSpec> edges = edges_;
  for (const std::string& topic : topics | std::views::drop(1)) {
    nodes_.push_back(nodes_[source]);
    nodes_.back().name = topic;
    for (const EdgeSpec& edge : edges) {
      if (edge.from.node == source) edges_.emplace_back(edge).from.node = nodes_.size() - 1;
    }
  }
  if (!topics.empty()) nodes_[source].name = topics.front();
}

void Graph::retire(std::string name) {
  check_name("retired", name);
  retired_.push_back(std::move(name));
}

void Graph::discard(const Outlets& from) {
  check_owns(from.graph);
  discarded_.insert(discarded_.end(), from.outlets.begin(), from.outlets.end());
}

std::vector<const NodeSpec*> Graph::sources_of(const Outlets& from) const {
  std::set<std::size_t> reached;
  for (const Outlet& outlet : from.outlets) reached.insert(outlet.node);
  for (std::size_t known = 0; std::exchange(known, reached.size()) < reached.size();) {
    for (const EdgeSpec& edge : edges_ | std::views::reverse) {
      if (reached.contains(edge.to)) reached.insert(edge.from.node);
    }
  }
  std::vector<const NodeSpec*> sources;
  for (const std::size_t node : reached) {
    if (nodes_[node].kind == NodeKind::source) sources.push_back(&nodes_[node]);
  }
  return sources;
}

void Graph::check_owns(const Graph* other) const {
  if (other != this) throw UsageError{"a flow or a store of another topology was used"};
}

}  // namespace detail

Topology::Topology() : inner_{std::make_unique<detail::Graph>()} {}

Store<ByteStore> Topology::byte_store(std::string name, StoreOptions options) {
  return key_value_store(std::move(name), serde::string, serde::string, std::move(options));
}

void Topology::retire(std::string name) { inner_->retire(std::move(name)); }

std::string Topology::unused_name(std::string_view kind) const {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}-{}", kind, number);
    if (std::ranges::count(inner_->nodes(), name, &detail::NodeSpec::name) == 0) return name;
  }
}

std::string Topology::describe() const {
  return detail::describe(detail::Blueprint{*this, "APPLICATION"});
}

void Topology::append(detail::Outlets& to, const detail::Outlets& more) const {
  inner_->check_owns(to.graph);
  inner_->check_owns(more.graph);
  to.outlets.insert(to.outlets.end(), more.outlets.begin(), more.outlets.end());
}

}  // namespace weir
