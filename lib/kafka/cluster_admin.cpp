#include "kafka/cluster_admin.hpp"

#include "kafka/native.hpp"

namespace weir::detail::kafka {

void AdminClient::delete_topics(const std::vector<std::string>& topics, Duration timeout) {
  if (topics.empty()) return;
  std::vector<Owned<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy>> owned;
  std::vector<rd_kafka_DeleteTopic_t*> requests;
  for (const std::string& topic : topics) {
    requests.push_back(rd_kafka_DeleteTopic_new(topic.c_str()));
    owned.emplace_back(requests.back());
  }
  const auto handle = open();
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

}  // namespace weir::detail::kafka
