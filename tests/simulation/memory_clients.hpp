#pragma once

#include "broker/clients.hpp"
#include "config/config.hpp"
#include "link.hpp"
#include "memory_broker.hpp"

// Weir's clients of the broker in memory. What they leave in flight may outlive them.

namespace weir::simulation {

std::unique_ptr<broker::Clients> connect(MemoryBroker& server, Host& host,
                                         const detail::Config& config);

std::unique_ptr<broker::Consumer> make_consumer(MemoryBroker& server, Host& host,
                                                bool reads_committed);
std::unique_ptr<broker::Producer> make_producer(MemoryBroker& server, Host& host,
                                                const broker::ProducerOptions& options);
std::unique_ptr<broker::Group> make_group(MemoryBroker& server, Host& host,
                                          const detail::Config& config, const std::string& member);

std::optional<std::int32_t> ask_partition_count(MemoryBroker& server, Link& link,
                                                const std::string& topic);
/// Throws KafkaError if a partition is missing.
broker::Offsets ask_offsets(MemoryBroker& server, Link& link,
                            const std::vector<TopicPartition>& places,
                            const std::function<std::int64_t(const Partition&)>& offset_of,
                            Duration timeout);

}  // namespace weir::simulation
