#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weir/detail/nulls.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/topology.hpp"

// A repartition sends a key to the partition of its hash. If the other side of a join has that key
// in another partition, the two never meet, and the join would only seem to find no match.

namespace weir::detail {

/// Fails the task unless the key's hash leads to this task's partition.
inline void check_placement(const Context& context, std::int32_t partitions,
                            const std::string& join, std::string_view key, const Origin& origin) {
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

template <class Key, class Value>
class PlacementCheck final : public Processor<Key, Value> {
 public:
  PlacementCheck(std::string join, std::string repartition, std::shared_ptr<const Codec> codec,
                 bool is_nullable)
      : join_{std::move(join)},
        topic_{std::move(repartition)},
        codec_{std::move(codec)},
        is_nullable_{is_nullable} {}

  void init(Context& context) override {
    context_ = &context;
    partitions_ = context.partition_count();
    topic_ = repartition_of(context, topic_);
  }

  void process(const Record<Key, Value>& record) override {
    const Bare<Key>* key = unless_null(record.key());
    if (key == nullptr || partitions_ == 1) return;
    Headers headers;
    const std::optional<Bare<Key>> nullable = *key;
    const auto bytes = codec_->encode(is_nullable_ ? static_cast<const void*>(&nullable) : key,
                                      scratch_, {topic_, true, &headers});
    if (bytes) check_placement(*context_, partitions_, join_, *bytes, record.origin());
  }

 private:
  std::string join_;
  std::string topic_;
  /// The repartition's own, so that the bytes are those that it hashes.
  std::shared_ptr<const Codec> codec_;
  bool is_nullable_;
  std::string scratch_;
  Context* context_ = nullptr;
  std::int32_t partitions_ = 1;
};

/// Checks the keys of `checked` if others have placed them, and Weir those of `hashed`.
template <class Key, class Value, class HashedKey, class HashedValue>
void check_against(Topology& topology, const std::string& join, const Flow<Key, Value>& checked,
                   const Flow<HashedKey, HashedValue>& hashed) {
  const Graph& graph = *Access::inner(topology);
  bool is_placed_by_others = false;
  for (const NodeSpec* source : graph.sources_of(Access::inner(checked))) {
    is_placed_by_others = is_placed_by_others || !source->is_hashed;
  }
  if (!is_placed_by_others) return;
  for (const NodeSpec* source : graph.sources_of(Access::inner(hashed))) {
    if (!source->is_hashed) continue;
    // With another type of key, such as that of a window's records, nothing can be told.
    const auto& codec = source->codecs.key;
    const bool is_nullable = codec->traits().type == &type_tag<std::optional<Bare<Key>>>;
    if (!is_nullable && codec->traits().type != &type_tag<Bare<Key>>) continue;
    topology.processor<PlacementCheck<Key, Value>>(topology.unused_name("check-placement"), checked,
                                                   join, source->name, codec, is_nullable);
    return;
  }
}

/// For the two sides of a join by key.
template <class Left, class Right>
void check_placements(Topology& topology, const std::string& join, const Left& left,
                      const Right& right) {
  check_against(topology, join, left, right);
  check_against(topology, join, right, left);
}

}  // namespace weir::detail
