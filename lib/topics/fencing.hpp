#pragma once

#include <atomic>

#include "broker/clients.hpp"
#include "cluster/records.hpp"
#include "config/config.hpp"

// These block, and throw KafkaError.

namespace weir::detail {

std::string transactional_id(const Config& config, cluster::Incarnation incarnation);

/// Waits until a new transactional producer can write, which fences all others of its id.
void open_transactions(const Config& config, broker::Producer& producer, Duration patience,
                       const std::atomic<bool>& is_cancelled);

/// For when that takes long. Throws PermanentError if the cluster will never be able to.
void check_has_transactions(const Config& config, broker::Admin& admin);

/// Aborts the open transaction of an id, and keeps its producer from another.
void fence_producer(const Config& config, broker::Clients& clients, const std::string& id,
                    const std::atomic<bool>& is_cancelled);

}  // namespace weir::detail
