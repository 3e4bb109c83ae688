#pragma once

#include <map>

#include "broker/consumer.hpp"

namespace weir::detail::broker {

struct OffsetSpan {
  std::int64_t from;
  std::int64_t to;
};

/// Shows up to `limit` records from the start of each span, reading all partitions at once. It
/// gives up on one that cannot be read, and then returns false. It blocks.
bool read_samples(Consumer& consumer, const std::map<TopicPartition, OffsetSpan>& spans,
                  std::size_t limit,
                  const std::function<void(const TopicPartition&, const InputRecord&)>& visit);

}  // namespace weir::detail::broker
