#include "upgrade/earlier_processes.hpp"

#include "broker/partition_scan.hpp"
#include "coordination_1.pb.h"

namespace weir::detail::upgrade {
namespace {

using broker::call_timeout;
using OldRecord = format::CoordinationRecord1;

std::optional<OldRecord> parse_old_record(std::string_view bytes) {
  OldRecord record;
  const bool is_sound = record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  return is_sound && record.format() == 1 ? std::optional{record} : std::nullopt;
}

std::int64_t edge_of(broker::Admin& admin, const TopicPartition& place, broker::Edge edge) {
  return admin.list_offsets({place}, edge, call_timeout).at(place);
}

}  // namespace

bool is_earlier_record(std::string_view bytes) { return parse_old_record(bytes).has_value(); }

EarlierProcesses find_earlier_processes(const Config& config, broker::Clients& clients) {
  broker::Admin& admin = clients.admin();
  const TopicPartition log{config.coordination_topic(), 0};
  if (!admin.partition_count(log.topic)) return {};
  std::map<std::int64_t, OldRecord::Status> by_state_directory;
  broker::PartitionScan{clients.coordination(), log, edge_of(admin, log, broker::Edge::start),
                        edge_of(admin, log, broker::Edge::end)}
      .for_each([&](const InputRecord& logged) {
        const auto record = parse_old_record(logged.value.value_or(""));
        if (record && record->has_status())
          by_state_directory[record->status().process().state_directory()] = record->status();
      });
  if (by_state_directory.empty()) return {};

  const std::set<std::string> members = admin.describe_group(config.application_id).members;
  EarlierProcesses found;
  for (const auto& [directory, status] : by_state_directory) {
    if (members.contains(status.process().name())) found.running.insert(status.process().name());
    if (status.process().is_transactional() && status.presence() != 2) {
      found.unfenced.insert(
          {cluster::Incarnation{status.incarnation()}, cluster::Incarnation{status.predecessor()}});
    }
    for (const auto& [topic, partitions] : status.committed_inputs()) {
      for (const std::int32_t partition : partitions.numbers())
        found.read_inputs.insert({topic, partition});
    }
  }
  found.unfenced.erase(cluster::Incarnation::none);
  return found;
}

}  // namespace weir::detail::upgrade
