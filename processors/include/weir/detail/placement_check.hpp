#pragma once

#include <optional>
#include <string>

#include "weir/detail/nulls.hpp"
#include "weir/topology.hpp"

// A repartition sends a key to the partition of its hash. If the other side of a join has that key
// in another partition, the two never meet, and the join would only seem to find no match.

namespace weir::detail {

/// Gives a record's key in the bytes of that codec, or none for a null key.
using KeyEncoder = NullableBytes (*)(const ErasedRecord&, const Codec&, std::string& scratch,
                                     const SerdeContext&);

struct JoinSide {
  const Outlets* flow;
  /// The `type_tag` of its keys without `std::optional`, and with it.
  const void* bare_type;
  const void* nullable_type;
  KeyEncoder encode_key;
};

template <class Key>
NullableBytes encode_join_key(const ErasedRecord& record, const Codec& codec, std::string& scratch,
                              const SerdeContext& context) {
  const Bare<Key>* key = unless_null(*static_cast<const Key*>(record.key));
  if (key == nullptr) return std::nullopt;
  if (codec.traits().type == &type_tag<Bare<Key>>) return codec.encode(key, scratch, context);
  const std::optional<Bare<Key>> nullable = *key;
  const NullableBytes bytes = codec.encode(&nullable, scratch, context);
  // They may be a view of `nullable`.
  if (bytes) return scratch = std::string{*bytes};
  return std::nullopt;
}

template <class Key, class Value>
JoinSide join_side(const Flow<Key, Value>& flow) {
  return {&Access::inner(flow), &type_tag<Bare<Key>>, &type_tag<std::optional<Bare<Key>>>,
          &encode_join_key<Key>};
}

/// Checks the keys of `checked` if Weir has placed those of `hashed`, and they were placed by
/// others or under another serde.
void check_against(Topology& topology, const std::string& join, const JoinSide& checked,
                   const JoinSide& hashed);

/// For the two sides of a join by key.
template <class Left, class Right>
void check_placements(Topology& topology, const std::string& join, const Left& left,
                      const Right& right) {
  check_against(topology, join, join_side(left), join_side(right));
  check_against(topology, join, join_side(right), join_side(left));
}

}  // namespace weir::detail
