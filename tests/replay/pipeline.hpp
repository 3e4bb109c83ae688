#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "weir/topology.hpp"

// A random topology of timed steps, with its input and the result of a batch computation. Keys are
// strings and values 64-bit numbers. No record is further behind in its partition than any grace.

namespace weir::replay {

struct Event {
  std::string key;
  std::int64_t value = 0;
  std::int64_t time = 0;

  friend auto operator<=>(const Event&, const Event&) = default;
};

using Events = std::vector<Event>;

struct Input {
  std::string topic;
  std::int32_t partition = 0;
  Event event;
};

struct Pipeline {
  Topology topology;
  std::int32_t partitions = 1;
  /// The kind of each step, in order.
  std::vector<std::string> steps;
  /// All that it reads or writes, but for the internal ones.
  std::set<std::string> topics;
  std::vector<Input> input;
  /// By topic: all its records, in any order.
  std::map<std::string, Events> streams;
  /// By topic: each key's last value.
  std::map<std::string, std::map<std::string, std::int64_t>> tables;

  /// Empty if these are the right results. `read` gives a topic's records; an erasure has the value
  /// `erased`.
  [[nodiscard]] std::string first_difference(
      const std::function<Events(const std::string&)>& read) const;

  static constexpr std::int64_t erased = INT64_MIN;
};

/// `on_record` is told the partition of each record of the main input, and may take its time.
Pipeline make_pipeline(std::uint64_t seed, const std::function<void(std::int32_t)>& on_record = {});

}  // namespace weir::replay
