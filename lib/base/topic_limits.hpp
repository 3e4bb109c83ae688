#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weir/time.hpp"

namespace weir::detail {

/// What a batch adds to its records on the wire.
inline constexpr std::size_t batch_overhead = 61;

/// What a topic's settings demand of a record.
struct TopicLimits {
  /// Of a batch, after compression.
  std::size_t bytes = SIZE_MAX;
  /// How far a record's time may lie from the broker's clock.
  Duration ahead = Duration::max();
  Duration behind = Duration::max();
  bool needs_key = false;
  /// The broker deletes records that are dated longer ago than this.
  Duration retention = Duration::max();

  /// What fits one record, given the producer's own limit.
  [[nodiscard]] std::size_t largest_record(std::size_t max_record_bytes) const {
    return std::min(max_record_bytes, std::max(bytes, batch_overhead) - batch_overhead);
  }

  friend bool operator==(const TopicLimits&, const TopicLimits&) = default;
};

}  // namespace weir::detail
