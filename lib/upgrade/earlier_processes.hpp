#pragma once

#include "broker/clients.hpp"
#include "cluster/records.hpp"
#include "config/config.hpp"

namespace weir::detail::upgrade {

/// What processes of 1.0.0 and 1.1.0 have left in the coordination log.
struct EarlierProcesses {
  /// Those that are still in the group. No task may start beside them, and they would fail at the
  /// first record in the present format.
  std::set<std::string> running;
  /// Those that may have a transaction open.
  std::set<cluster::Incarnation> unfenced;
  /// The input partitions for which they had committed offsets.
  std::set<TopicPartition> read_inputs;
};

/// Of use only until this release has run. It blocks, and throws KafkaError.
EarlierProcesses find_earlier_processes(const Config& config, broker::Clients& clients);

/// Whether the bytes are a coordination record of theirs.
bool is_earlier_record(std::string_view bytes);

}  // namespace weir::detail::upgrade
