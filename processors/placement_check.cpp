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
  };

  explicit PlacementCheck(Plan plan) : plan_{std::move(plan)} {}

  void init(Context& context) override {
    context_ = &context;
    partitions_ = context.partition_count();
    topic_ = repartition_of(context, plan_.repartition);
  }

  void check(const ErasedRecord& record) {
    if (partitions_ == 1) return;
    Headers headers;
    const auto bytes = plan_.encode_key(record, *plan_.codec, scratch_, {topic_, true, &headers});
    if (bytes) check_placement(*context_, partitions_, plan_.join, *bytes, *record.origin);
  }

 private:
  Plan plan_;
  std::string topic_;
  std::string scratch_;
  Context* context_ = nullptr;
  std::int32_t partitions_ = 1;
};

}  // namespace

void check_against(Topology& topology, const std::string& join, const JoinSide& checked,
                   const JoinSide& hashed) {
  Graph& graph = *Access::inner(topology);
  if (std::ranges::all_of(graph.sources_of(*checked.flow), &NodeSpec::is_hashed)) return;
  for (const NodeSpec* source : graph.sources_of(*hashed.flow)) {
    // With another type of key, such as that of a window's records, nothing can be told.
    const void* type = source->codecs.key->traits().type;
    if (!source->is_hashed || (type != checked.bare_type && type != checked.nullable_type))
      continue;
    const PlacementCheck::Plan plan{join, source->name, source->codecs.key, checked.encode_key};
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
