#pragma once

#include "broker/admin.hpp"
#include "topics/topic_catalog.hpp"

// The topics that Weir creates for an application, and their settings.

namespace weir::detail {

/// The coordination log and the manifest.
std::vector<broker::NewTopic> control_topics(const Config& config);

/// It is for people to read, so it has the brokers' retention, and no reset deletes it.
broker::NewTopic late_topic(const Config& config);

/// The control topics, the repartitions and the changelogs.
std::vector<broker::NewTopic> internal_topics(const Config& config, const Blueprint& blueprint,
                                              const PartitionCounts& counts);

/// Throws Error if the topic that exists, with that many partitions, cannot serve as the wanted
/// one.
void check_internal(const TopicCatalog& catalog, const broker::NewTopic& wanted,
                    std::int32_t partitions);

/// Throws Error if the topic would grow for ever, since the cluster lets nobody trim it.
void check_is_bounded(const TopicCatalog& catalog, const broker::NewTopic& wanted);

/// Takes a `retention.bytes` that nobody asked for off the topic that exists, or sets the one that
/// must bound it. Throws Error if it cannot.
void fit_size_limit(broker::Admin& admin, const TopicCatalog& catalog,
                    const broker::NewTopic& wanted);

}  // namespace weir::detail
