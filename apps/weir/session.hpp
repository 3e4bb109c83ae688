#pragma once

#include "kafka/clients.hpp"
#include "kafka/cluster_admin.hpp"
#include "maintenance/reading.hpp"

namespace weir::detail::tool {

using maintenance::retrying;
using maintenance::timeout;

/// The tool's connection to one application's cluster. It never joins the group.
class Session {
 public:
  /// Throws Error if no broker answers.
  explicit Session(const Config& config);

  [[nodiscard]] const std::string& id() const { return config_.application_id; }
  [[nodiscard]] std::string coordination_topic() const { return config_.coordination_topic(); }
  [[nodiscard]] std::string heartbeat_topic() const { return config_.heartbeat_topic(); }
  [[nodiscard]] std::string manifest_topic() const { return config_.manifest_topic(); }
  [[nodiscard]] broker::Clients& clients() { return clients_; }
  [[nodiscard]] kafka::AdminClient& admin() { return clients_.admin(); }
  /// All of the cluster's, with their partition counts.
  [[nodiscard]] const std::map<std::string, std::int32_t>& topics() const { return topics_; }

  /// The client ids in the group.
  std::set<std::string> members();
  broker::CommittedOffsets committed() { return maintenance::committed_in(clients_, topics_); }

 private:
  const Config& config_;
  kafka::KafkaClients clients_;
  std::map<std::string, std::int32_t> topics_;
};

}  // namespace weir::detail::tool
