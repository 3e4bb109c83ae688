#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace weir::simulation {

/// What a process's coordination would put on the wire, both ways, by the sizes of Kafka's
/// requests. The records of inputs, outputs and changelogs are left out.
struct Traffic {
  /// Of a request and its reply, with a client id, a topic's name and the like.
  static constexpr std::size_t exchange_bytes = 200;
  /// A record in a batch of its own.
  static constexpr std::size_t record_bytes = 70;
  // For each partition, with three replicas.
  static constexpr std::size_t list_offsets_bytes = 44;
  static constexpr std::size_t metadata_bytes = 42;
  static constexpr std::size_t offset_bytes = 24;
  static constexpr std::size_t member_bytes = 250;

  struct Sum {
    std::int64_t requests = 0;
    std::int64_t bytes = 0;
  };

  void add(std::string_view kind, std::size_t bytes, std::int64_t requests = 1) {
    Sum& sum = by_kind[kind];
    sum.requests += requests;
    sum.bytes +=
        static_cast<std::int64_t>(bytes) + (requests * static_cast<std::int64_t>(exchange_bytes));
  }

  template <class Offsets>
  static std::size_t bytes_of(const Offsets& offsets) {
    std::size_t bytes = 0;
    for (const auto& [place, each] : offsets) bytes += offset_bytes + each.metadata.size();
    return bytes;
  }

  std::map<std::string_view, Sum> by_kind;
};

inline bool is_for_coordination(std::string_view topic) {
  return topic.ends_with("-coordination") || topic.ends_with("-heartbeats");
}

}  // namespace weir::simulation
