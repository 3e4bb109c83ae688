#pragma once

#include <atomic>

#include "base/meter.hpp"
#include "base/tally.hpp"
#include "broker/consumer.hpp"
#include "config/config.hpp"
#include "replica/store_history.hpp"
#include "state/state_directory.hpp"

namespace weir::detail {

/// All that a local copy can reach. None of it blocks on Kafka.
struct ReplicaEnvironment {
  const Config& config;
  const Blueprint& blueprint;
  StateDirectory& directory;
  Tally& tally;
  Meter& meter;
  /// Replicas that have stores, and so share the memory for gathering changes.
  std::atomic<std::size_t>& local_copies;
  std::function<std::int32_t(const std::string& topic)> partition_count;
  /// Gives committed records.
  std::function<std::unique_ptr<broker::Reader>(const TopicPartition&, std::int64_t,
                                                broker::OnDamage)>
      read;
  const StartFacts& facts;
  Clocks clocks = {};
  std::function<std::int64_t()> random_id = detail::random_id;
};

}  // namespace weir::detail
