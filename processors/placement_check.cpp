#include "weir/detail/placement_check.hpp"

#include <algorithm>

#include "weir/detail/store_topic.hpp"

namespace weir::detail {
namespace {

void check_placement(const Context& context, std::int32_t partitions, const std::string& join,
                     std::string_view key, const Origin& origin) {
  const std::int32_t hashed = partition_of(key, partitions);
  if (hashed == context.partition()) return;
  const std::string record = origin.topic.empty()
                                 ? "a key"
                                 : "the key at offset " + std::to_string(origin.offset) + " of " +
                                       std::string{origin.topic};
  throw EnvironmentError{
      "the two sides of the join '" + join + "' are partitioned differently: " + record +
      " is in partition " + std::to_string(context.partition()) +
      ", but the other side looks for it in partition " + std::to_string(hashed) +
      ". Its producer uses another partitioner than Java's, or writes equal keys in other bytes "
      "than the key serde does. Read it with stream(...).repartition(name), and for a table go on "
      "with to_table(name)"};
}

class PlacementCheck final : public ProcessorBase {
 public:
  struct Plan {
    std::string join;
    std::string repartition;
    /// The repartition's own, so that the bytes are those that it hashes.
    std::shared_ptr<const Codec> codec;
    KeyEncoder encode_key;
    /// Where Weir has placed the checked side too: its repartition's.
    std::string own_repartition = {};
    std::shared_ptr<const Codec> own_codec = {};
  };

  explicit PlacementCheck(Plan plan) : plan_{std::move(plan)} {}

  void punctuate(const Tick& /*tick*/) override {}
  void close() override {}
  void init(Context& context) override {
    context_ = &context;
    partitions_ = context.partition_count();
    topic_ = repartition_of(context, plan_.repartition);
    if (plan_.own_codec) own_topic_ = repartition_of(context, plan_.own_repartition);
  }

  void check(const ErasedRecord& record) {
    if (partitions_ == 1 || keys_alike_ == enough_keys) return;
    Headers headers;
    const auto bytes = plan_.encode_key(record, *plan_.codec, scratch_, {topic_, true, &headers});
    if (!bytes) return;
    if (!plan_.own_codec)
      return check_placement(*context_, partitions_, plan_.join, *bytes, *record.origin);
    const std::int32_t theirs = partition_of(*bytes, partitions_);
    ++keys_alike_;
    const auto own =
        plan_.encode_key(record, *plan_.own_codec, scratch_, {own_topic_, true, &headers});
    if (!own || partition_of(*own, partitions_) == theirs) return;
    throw EnvironmentError{"the two sides of the join '" + plan_.join +
                           "' are partitioned differently: the repartitions '" +
                           plan_.own_repartition + "' and '" + plan_.repartition +
                           "' write equal keys in other bytes. Give both one with_key_serde"};
  }

 private:
  /// Two serdes that agree on this many are taken to be alike, which saves encoding each key twice.
  static constexpr int enough_keys = 10'000;

  Plan plan_;
  std::string topic_;
  std::string own_topic_;
  std::string scratch_;
  Context* context_ = nullptr;
  std::int32_t partitions_ = 1;
  int keys_alike_ = 0;
};

/// With another type of key, such as that of a window's records, nothing can be told.
bool has_keys_of(const NodeSpec& source, const JoinSide& side) {
  const void* type = source.codecs.key->traits().type;
  return type == side.bare_type || type == side.nullable_type;
}

bool is_same_serde(const Codec& one, const Codec& other) {
  return &one == &other || (one.traits().is_verbatim && other.traits().is_verbatim);
}

}  // namespace

void check_against(Topology& topology, const std::string& join, const JoinSide& checked,
                   const JoinSide& hashed) {
  Graph& graph = *Access::inner(topology);
  const auto own_sources = graph.sources_of(*checked.flow);
  for (const NodeSpec* source : graph.sources_of(*hashed.flow)) {
    if (!source->is_hashed || !has_keys_of(*source, checked)) continue;
    PlacementCheck::Plan plan{join, source->name, source->codecs.key, checked.encode_key};
    if (std::ranges::all_of(own_sources, &NodeSpec::is_hashed)) {
      const auto unlike = std::ranges::find_if(own_sources, [&](const NodeSpec* own) {
        return own != source && has_keys_of(*own, checked) &&
               !is_same_serde(*own->codecs.key, *plan.codec);
      });
      if (unlike == own_sources.end()) continue;
      plan.own_repartition = (*unlike)->name;
      plan.own_codec = (*unlike)->codecs.key;
    }
    NodeSpec node{NodeKind::processor, topology.unused_name("check-placement")};
    node.build = [plan](const StoreFinder&) { return new PlacementCheck{plan}; };
    graph.connect(*checked.flow, graph.add_node(node),
                  [](ProcessorBase& to, const ErasedRecord& record) {
                    static_cast<PlacementCheck&>(to).check(record);
                  });
    return;
  }
}

}  // namespace weir::detail
