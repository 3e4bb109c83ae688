#pragma once

#include "broker/group.hpp"
#include "task/checkpoint.hpp"

// A checkpoint as the group keeps it: with each input's offset, in the text that Kafka Streams
// writes there and the bytes after it, which Kafka Streams ignores.

namespace weir::detail {

/// The broker's default for `offset.metadata.max.bytes`.
inline constexpr std::size_t usual_metadata_limit = 4096;

broker::CommittedOffsets encode(const Checkpoint& checkpoint, std::int32_t partition);

/// From the offsets of one task's inputs, which may come from different commits if tasks have been
/// joined. Text that another kind of consumer left counts as none. Throws Error for a newer format.
Checkpoint decode_checkpoint(const broker::CommittedOffsets& offsets);

}  // namespace weir::detail
