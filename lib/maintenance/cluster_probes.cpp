#include "maintenance/cluster_probes.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "commit/commit_metadata.hpp"
#include "topics/fencing.hpp"

namespace weir::detail::maintenance {
namespace {

using Rights = std::map<std::string, std::set<std::string>>;

Rights needed_rights(const Config& config, const Blueprint& blueprint) {
  const std::set<std::string> of_trimmed{"Read", "Write", "Delete"};
  Rights rights{{config.coordination_topic(), of_trimmed},
                {config.heartbeat_topic(), {"Read", "Write"}},
                {config.manifest_topic(), {"Read", "Write"}},
                {config.late_topic(), {"Write"}}};
  rights[config.dead_letter_topic].insert("Write");
  for (std::size_t node = 0; node < blueprint.nodes().size(); ++node) {
    const NodeSpec& spec = blueprint.nodes()[node];
    if (spec.kind == NodeKind::processor) continue;
    if (spec.is_repartition) rights[blueprint.topic(node)] = of_trimmed;
    rights[blueprint.topic(node)].insert(spec.kind == NodeKind::sink ? "Write" : "Read");
  }
  for (std::size_t store = 0; store < blueprint.stores().size(); ++store) {
    const StoreSpec& spec = blueprint.stores()[store];
    std::set<std::string>& needed = rights[blueprint.changelog(store)];
    needed.insert("Read");
    if (spec.global_topic) continue;
    needed.insert("Write");
    if (spec.has_windows()) needed.insert("Delete");
  }
  return rights;
}

void probe_rights(Deployment& deployment, std::vector<Finding>& findings) {
  const Rights needed = needed_rights(deployment.config, deployment.blueprint);
  std::vector<std::string> topics;
  for (const auto& [topic, rights] : needed) {
    if (deployment.all_topics.contains(topic)) topics.push_back(topic);
  }
  for (const auto& [topic, granted] :
       retrying([&] { return deployment.clients->admin().rights_on(topics, timeout); })) {
    for (const std::string& right : needed.at(topic)) {
      if (granted.contains(absl::AsciiStrToUpper(right))) continue;
      findings.push_back(
          {true, fmt::format("this client's user lacks the {} right (ACL) on {}", right, topic)});
    }
  }
}

/// As the task with the most stores will make it, on any input. Empty if none exists yet.
broker::CommittedOffsets sample_commit(const Deployment& deployment) {
  const Blueprint& blueprint = deployment.blueprint;
  const auto input = std::ranges::find_if(
      deployment.all_topics, [&](const auto& topic) { return blueprint.is_input(topic.first); });
  if (input == deployment.all_topics.end()) return {};
  Checkpoint checkpoint;
  checkpoint.inputs.try_emplace(input->first);
  checkpoint.lineage = Lineage{random_id()};
  const auto largest = std::ranges::max_element(
      blueprint.subtopologies(), {}, [](const Subtopology& part) { return part.stores.size(); });
  if (largest == blueprint.subtopologies().end()) return {};
  for (const std::size_t store : largest->stores) {
    if (blueprint.stores()[store].options.logged)
      checkpoint.changelogs[hash_of(blueprint.changelog(store))] = {
          1, static_cast<TopicId>(random_id())};
  }
  return encode(checkpoint, 0);
}

void probe_commit(Deployment& deployment, std::vector<Finding>& findings) {
  Config config = deployment.config;
  config.application_id += "-check";
  const std::string& group = config.application_id;
  const auto clients = deployment.platform.connect(config);
  const auto producer =
      clients->make_producer({"check", {}, fmt::format("{}-{:x}", group, random_id())});
  try {
    open_transactions(config, *producer, config.startup_timeout, deployment.stop.is_requested);
  } catch (const broker::KafkaError& error) {
    if (!error.is_retriable()) throw;
    check_has_transactions(config, clients->admin());
    open_transactions(config, *producer, broker::connect_timeout, deployment.stop.is_requested);
  }
  const broker::CommittedOffsets sent = sample_commit(deployment);
  if (sent.empty()) return;
  const TopicPartition& place = sent.begin()->first;
  const auto fetch = [&] { return clients->group().committed({place}, timeout); };
  try {
    retrying([&] { clients->admin().describe_group(group); });
  } catch (const broker::KafkaError& error) {
    if (error.is_retriable()) throw;
    // A run needs no right on that group.
    return findings.push_back(
        {false,
         fmt::format("commits were not tried, for lack of the Read right on the group {}", group)});
  }
  producer->begin_transaction();
  retrying([&] { producer->send_offsets(sent, group, 5 * timeout); });
  retrying([&] { producer->commit_transaction(timeout); });
  const bool is_whole = decode_checkpoint(retrying(fetch)) == decode_checkpoint(sent);
  clients->admin().try_to_delete_group(group, timeout);
  if (!is_whole) {
    findings.push_back({true,
                        "the cluster does not give back the whole metadata of a committed offset, "
                        "where Weir keeps each task's checkpoint"});
  }
}

}  // namespace

std::vector<Finding> probe_cluster(Deployment& deployment) {
  std::vector<Finding> findings;
  for (const auto probe : {probe_rights, probe_commit}) {
    try {
      probe(deployment, findings);
    } catch (const Error& error) {
      findings.push_back({true, error.what()});
    }
  }
  return findings;
}

}  // namespace weir::detail::maintenance
