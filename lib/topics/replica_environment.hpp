#pragma once

#include "replica/environment.hpp"
#include "topics/connection.hpp"
#include "topics/output_channel.hpp"

namespace weir::detail {

/// For local copies that read their logs from Kafka. `wake` is called when one has records.
inline ReplicaEnvironment replica_environment(Connection& kafka, StateDirectory& directory,
                                              Tally& tally, Meter& meter,
                                              std::atomic<std::size_t>& copies,
                                              const std::function<void()>& wake) {
  return {kafka.config,
          kafka.blueprint,
          directory,
          tally,
          meter,
          copies,
          [&](const std::string& topic) { return kafka.topics.partitions(topic).value_or(0); },
          [&, wake](const TopicPartition& place, std::int64_t offset, broker::OnDamage on_damage) {
            return kafka.clients->logs().read(place, offset, wake, on_damage);
          },
          [&] { return kafka.clients->make_producer({"repair", writing_defaults(kafka)}); },
          kafka.owner_until};
}

}  // namespace weir::detail
