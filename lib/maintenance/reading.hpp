#pragma once

#include "broker/clients.hpp"
#include "broker/on_damage.hpp"
#include "broker/partition_scan.hpp"
#include "cluster/log_view.hpp"

// This folder works on an application from outside its group. All of it blocks, and throws Error.

namespace weir::detail::maintenance {

inline constexpr Duration timeout{2000};

template <class Call>
auto retrying(const Call& call, Duration patience = std::chrono::seconds{30}) {
  return broker::retrying(patience, call);
}

using broker::PartitionScan;

std::vector<TopicPartition> places_of(const std::map<std::string, std::int32_t>& topics);
broker::Offsets edges_of(broker::Clients& clients, const std::vector<TopicPartition>& places,
                         broker::Edge edge);
/// The group's offsets in any of these topics, which are given with their partition counts.
broker::CommittedOffsets committed_in(broker::Clients& clients,
                                      std::map<std::string, std::int32_t> topics);
/// Returns once they are gone.
void delete_topics(broker::Admin& admin, const std::vector<std::string>& topics);
cluster::LogView read_coordination_log(broker::Clients& clients, const std::string& topic);

}  // namespace weir::detail::maintenance
