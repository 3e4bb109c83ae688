#include "kafka/cluster_admin.hpp"

#include "kafka/native.hpp"

namespace weir::detail::kafka {

void delete_topics(AdminClient& admin, const std::vector<std::string>& topics, Duration timeout) {
  if (topics.empty()) return;
  std::vector<Owned<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy>> owned;
  std::vector<rd_kafka_DeleteTopic_t*> requests;
  for (const std::string& topic : topics) {
    requests.push_back(rd_kafka_DeleteTopic_new(topic.c_str()));
    owned.emplace_back(requests.back());
  }
  const auto handle = admin.open();
  const Event reply =
      call(*handle, "delete topics", timeout, [&](auto* client, auto* options, auto* replies) {
        rd_kafka_DeleteTopics(client, requests.data(), requests.size(), options, replies);
      });
  for (const auto* result : items(rd_kafka_DeleteTopics_result_topics, reply.get())) {
    const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
    check(code, fmt::format("delete topic {}", rd_kafka_topic_result_name(result)));
  }
}

void add_partitions(AdminClient& admin, const std::string& topic, std::int32_t count,
                    Duration timeout) {
  const Owned<rd_kafka_NewPartitions_t, rd_kafka_NewPartitions_destroy> owned{
      rd_kafka_NewPartitions_new(topic.c_str(), static_cast<std::size_t>(count), nullptr, 0)};
  rd_kafka_NewPartitions_t* request = owned.get();
  const std::string action = fmt::format("add partitions to {}", topic);
  const auto handle = admin.open();
  const Event reply =
      call(*handle, action, timeout, [&](auto* client, auto* options, auto* replies) {
        rd_kafka_CreatePartitions(client, &request, 1, options, replies);
      });
  for (const auto* result : items(rd_kafka_CreatePartitions_result_topics, reply.get())) {
    const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (code != RD_KAFKA_RESP_ERR_INVALID_PARTITIONS) check(code, action);
  }
}

std::set<std::string> list_groups(AdminClient& admin, Duration timeout) {
  const auto handle = admin.open();
  const Event reply =
      call(*handle, "list the groups", timeout, [&](auto* client, auto* options, auto* replies) {
        rd_kafka_ListConsumerGroups(client, options, replies);
      });
  for (const auto* error : items(rd_kafka_ListConsumerGroups_result_errors, reply.get())) {
    check(rd_kafka_error_code(error), "list the groups");
  }
  std::set<std::string> groups;
  for (const auto* group : items(rd_kafka_ListConsumerGroups_result_valid, reply.get())) {
    groups.emplace(rd_kafka_ConsumerGroupListing_group_id(group));
  }
  return groups;
}

std::map<std::string, std::int32_t> list_topics(AdminClient& admin, Duration timeout) {
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd_kafka_metadata(admin.open()->get(), 1, nullptr, &answer, to_int(timeout)),
        "list the topics");
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  std::map<std::string, std::int32_t> topics;
  for (const auto& topic : std::span{answer->topics, static_cast<std::size_t>(answer->topic_cnt)}) {
    topics[topic.topic] = topic.partition_cnt;
  }
  return topics;
}

Offsets offsets_at(AdminClient& admin, const std::vector<TopicPartition>& places, Timestamp time,
                   Duration timeout) {
  Offsets offsets = admin.list_offsets(places, Edge::end, timeout);
  if (offsets.empty()) return offsets;
  const PartitionList list = make_list(offsets);
  for (auto& question : elements(list)) question.offset = millis(time);
  check(rd_kafka_offsets_for_times(admin.open()->get(), list.get(), to_int(timeout)),
        "find offsets by time");
  for (const auto& answer : elements(list)) {
    check(answer.err, "find offsets by time");
    if (answer.offset >= 0) offsets[{answer.topic, answer.partition}] = answer.offset;
  }
  return offsets;
}

}  // namespace weir::detail::kafka
