#include "kafka/admin.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/clock.hpp"
#include "kafka/native.hpp"

namespace weir::detail::kafka {
namespace {

GroupDescription describe(Handle& handle, const std::string& group, Duration timeout) {
  const std::string action = "describe group " + group;
  const Event reply =
      call_coordinator(handle, action, timeout, [&](auto* client, auto* options, auto* replies) {
        const char* name = group.c_str();
        rd_kafka_DescribeConsumerGroups(client, &name, 1, options, replies);
      });
  const auto groups = items(rd_kafka_DescribeConsumerGroups_result_groups, reply.get());
  if (groups.empty()) check(RD_KAFKA_RESP_ERR__PARTIAL, action);
  if (const auto* error = rd_kafka_ConsumerGroupDescription_error(groups.front())) {
    check(rd_kafka_error_code(error), action);
  }
  GroupDescription description;
  description.is_stable = rd_kafka_ConsumerGroupDescription_state(groups.front()) ==
                          RD_KAFKA_CONSUMER_GROUP_STATE_STABLE;
  const std::size_t count = rd_kafka_ConsumerGroupDescription_member_count(groups.front());
  for (std::size_t i = 0; i < count; ++i) {
    const auto* member = rd_kafka_ConsumerGroupDescription_member(groups.front(), i);
    description.members.emplace(rd_kafka_MemberDescription_client_id(member));
    const auto* partitions =
        rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member));
    if (partitions != nullptr && partitions->cnt > 0) description.has_assignment = true;
  }
  return description;
}

}  // namespace

std::shared_ptr<Handle> AdminClient::open() {
  const std::scoped_lock lock{mutex_};
  if (!handle_) {
    handle_ = std::make_shared<Handle>(Handle::Kind::consumer, properties_, services_);
    opened_at_ = steady_now();
  }
  return handle_;
}

/// librdkafka sends these requests to the broker that it last heard named as the controller, and
/// when that one is gone it waits for it without asking for another.
AdminClient::Reply AdminClient::ask(std::string_view action, Duration timeout, const Send& send) {
  constexpr std::chrono::seconds time_for_handshakes{10};
  const auto handle = open();
  try {
    return {handle, call(*handle, action, timeout, send)};
  } catch (const KafkaError& error) {
    const std::scoped_lock lock{mutex_};
    if (error.is_retriable() && handle_ == handle &&
        steady_now() - opened_at_ >= time_for_handshakes)
      handle_.reset();
    throw;
  }
}

/// This has a handle to itself, which a failure destroys. That drops the request, and a coordinator
/// that has moved.
GroupDescription AdminClient::describe_group(const std::string& group) {
  std::unique_ptr<Handle> handle;
  {
    const std::scoped_lock lock{mutex_};
    handle = std::move(describer_);
  }
  if (!handle) handle = std::make_unique<Handle>(Handle::Kind::consumer, properties_, services_);
  // Each failure leaves a new handle, which must be given the time for its handshakes.
  const std::chrono::seconds timeout{1 << std::min(describe_failures_.load(), 3)};
  try {
    GroupDescription description = describe(*handle, group, timeout);
    describe_failures_ = 0;
    const std::scoped_lock lock{mutex_};
    std::swap(describer_, handle);
    return description;
  } catch (const KafkaError&) {
    ++describe_failures_;
    throw;
  }
}

std::map<std::string, std::int32_t> AdminClient::list_topics(Duration timeout) {
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd_kafka_metadata(open()->get(), 1, nullptr, &answer, to_int(timeout)), "list the topics");
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  std::map<std::string, std::int32_t> topics;
  for (const auto& topic : std::span{answer->topics, static_cast<std::size_t>(answer->topic_cnt)}) {
    topics[topic.topic] = topic.partition_cnt;
  }
  return topics;
}

std::int32_t AdminClient::replication_factor(const std::string& topic, Duration timeout) {
  const auto handle = open();
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd_kafka_metadata(handle->get(), 0, handle->topic(topic), &answer, to_int(timeout)),
        "look up topic " + topic);
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  if (answer->topic_cnt == 0 || answer->topics->partition_cnt == 0) return 0;
  // One that is being moved has more.
  const std::span partitions{answer->topics->partitions,
                             static_cast<std::size_t>(answer->topics->partition_cnt)};
  return std::ranges::min(partitions, {}, &rd_kafka_metadata_partition_t::replica_cnt).replica_cnt;
}

void AdminClient::alter_topic(const std::string& topic, const Properties& settings,
                              Duration timeout) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> owned{
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str())};
  rd_kafka_ConfigResource_t* request = owned.get();
  for (const auto& [key, value] : settings) {
    rd_kafka_error_destroy(rd_kafka_ConfigResource_add_incremental_config(
        request, key.c_str(), RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET, value.c_str()));
  }
  const std::string action = "alter topic " + topic;
  const auto [handle, reply] =
      ask(action, timeout, [&](auto* client, auto* options, auto* replies) {
        rd_kafka_IncrementalAlterConfigs(client, &request, 1, options, replies);
      });
  for (const auto* result : items(rd_kafka_IncrementalAlterConfigs_result_resources, reply.get()))
    check(rd_kafka_ConfigResource_error(result), action,
          rd_kafka_ConfigResource_error_string(result));
}

AdminClient::Reply AdminClient::look_up(const std::vector<std::string>& topics, bool with_rights,
                                        Duration timeout) {
  // librdkafka refuses a name that comes twice.
  const std::set<std::string> distinct{topics.begin(), topics.end()};
  std::vector<const char*> names;
  names.reserve(distinct.size());
  for (const std::string& topic : distinct) names.push_back(topic.c_str());
  const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> request{
      rd_kafka_TopicCollection_of_topic_names(names.data(), names.size())};
  return ask("look up topics", timeout, [&](auto* client, auto* options, auto* replies) {
    rd_kafka_error_destroy(
        rd_kafka_AdminOptions_set_include_authorized_operations(options, with_rights ? 1 : 0));
    rd_kafka_DescribeTopics(client, request.get(), options, replies);
  });
}

std::map<std::string, std::set<std::string>> AdminClient::rights_on(
    const std::vector<std::string>& topics, Duration timeout) {
  if (topics.empty()) return {};
  const auto [handle, reply] = look_up(topics, true, timeout);
  std::map<std::string, std::set<std::string>> rights;
  for (const auto* topic : items(rd_kafka_DescribeTopics_result_topics, reply.get())) {
    std::size_t count = 0;
    const auto* allowed = rd_kafka_TopicDescription_authorized_operations(topic, &count);
    for (const rd_kafka_AclOperation_t right : std::span{allowed, count})
      rights[rd_kafka_TopicDescription_name(topic)].emplace(rd_kafka_AclOperation_name(right));
  }
  return rights;
}

TopicIds AdminClient::topic_ids(const std::vector<std::string>& topics, Duration timeout) {
  if (topics.empty()) return {};
  const auto [handle, reply] = look_up(topics, false, timeout);
  TopicIds ids;
  for (const auto* topic : items(rd_kafka_DescribeTopics_result_topics, reply.get())) {
    const std::string name = rd_kafka_TopicDescription_name(topic);
    const rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_TopicDescription_error(topic));
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
    check(code, "look up topic " + name);
    ids[name] = static_cast<TopicId>(
        rd_kafka_Uuid_least_significant_bits(rd_kafka_TopicDescription_topic_id(topic)));
  }
  return ids;
}

Offsets AdminClient::offsets_at(const std::vector<TopicPartition>& places, Timestamp time,
                                Duration timeout) {
  Offsets offsets = list_offsets(places, Edge::end, timeout);
  if (offsets.empty()) return offsets;
  const PartitionList list = make_list(offsets);
  for (auto& question : elements(list)) question.offset = millis(time);
  check(rd_kafka_offsets_for_times(open()->get(), list.get(), to_int(timeout)),
        "find offsets by time");
  for (const auto& answer : elements(list)) {
    check(answer.err, "find offsets by time");
    if (answer.offset >= 0) offsets[{answer.topic, answer.partition}] = answer.offset;
  }
  return offsets;
}

void AdminClient::request_topics(const std::vector<NewTopic>& topics, bool only_validates,
                                 Duration timeout) {
  if (topics.empty()) return;
  std::vector<Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy>> owned;
  std::vector<rd_kafka_NewTopic_t*> requests;
  for (const NewTopic& topic : topics) {
    std::array<char, 256> problem{};
    auto* request = rd_kafka_NewTopic_new(topic.name.c_str(), topic.partitions,
                                          topic.replication_factor, problem.data(), problem.size());
    if (request == nullptr) {
      check(RD_KAFKA_RESP_ERR__INVALID_ARG, "create topic " + topic.name, problem.data());
    }
    owned.emplace_back(requests.emplace_back(request));
    for (const auto& [key, value] : topic.settings) {
      rd_kafka_NewTopic_set_config(request, key.c_str(), value.c_str());
    }
  }
  const auto [handle, reply] =
      ask("create topics", timeout, [&](auto* client, auto* options, auto* replies) {
        rd_kafka_AdminOptions_set_validate_only(options, only_validates ? 1 : 0, nullptr, 0);
        rd_kafka_CreateTopics(client, requests.data(), requests.size(), options, replies);
      });
  for (const auto* result : items(rd_kafka_CreateTopics_result_topics, reply.get())) {
    const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) continue;
    const std::string topic = rd_kafka_topic_result_name(result);
    const char* detail = rd_kafka_topic_result_error_string(result);
    if (code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || code == RD_KAFKA_RESP_ERR_INVALID_CONFIG ||
        code == RD_KAFKA_RESP_ERR_INVALID_REQUEST)
      throw broker::RefusedSettings{explain(code, "create topic " + topic, detail), topic};
    check(code, "create topic " + topic, detail);
  }
}

void AdminClient::add_partitions(const std::string& topic, std::int32_t count, Duration timeout) {
  const Owned<rd_kafka_NewPartitions_t, rd_kafka_NewPartitions_destroy> owned{
      rd_kafka_NewPartitions_new(topic.c_str(), static_cast<std::size_t>(count), nullptr, 0)};
  rd_kafka_NewPartitions_t* request = owned.get();
  const std::string action = fmt::format("add partitions to {}", topic);
  const auto [handle, reply] =
      ask(action, timeout, [&](auto* client, auto* options, auto* replies) {
        rd_kafka_CreatePartitions(client, &request, 1, options, replies);
      });
  for (const auto* result : items(rd_kafka_CreatePartitions_result_topics, reply.get())) {
    const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (code != RD_KAFKA_RESP_ERR_INVALID_PARTITIONS) check(code, action);
  }
}

std::map<std::string, Properties> AdminClient::describe_topics(
    const std::vector<std::string>& topics, Duration timeout) {
  if (topics.empty()) return {};
  std::vector<Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy>> owned;
  std::vector<rd_kafka_ConfigResource_t*> requests;
  for (const std::string& topic : topics) {
    requests.push_back(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
    owned.emplace_back(requests.back());
  }
  const auto [handle, reply] =
      ask("describe topics", timeout, [&](auto* client, auto* options, auto* replies) {
        rd_kafka_DescribeConfigs(client, requests.data(), requests.size(), options, replies);
      });
  std::map<std::string, Properties> described;
  for (const auto* topic : items(rd_kafka_DescribeConfigs_result_resources, reply.get())) {
    const std::string name = rd_kafka_ConfigResource_name(topic);
    const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(topic);
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) continue;
    check(code, "describe topic " + name);
    for (const auto* entry : items(rd_kafka_ConfigResource_configs, topic)) {
      const char* value = rd_kafka_ConfigEntry_value(entry);
      if (value != nullptr) described[name][rd_kafka_ConfigEntry_name(entry)] = value;
    }
  }
  return described;
}

std::map<TopicPartition, rd_kafka_resp_err_t> AdminClient::request_deletion(const Offsets& before,
                                                                            Duration timeout) {
  if (before.empty()) return {};
  const Owned<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> owned{
      rd_kafka_DeleteRecords_new(make_list(before).get())};
  const auto [handle, reply] =
      ask("delete records", timeout, [&](auto* client, auto* options, auto* replies) {
        auto* request = owned.get();
        rd_kafka_DeleteRecords(client, &request, 1, options, replies);
      });
  std::map<TopicPartition, rd_kafka_resp_err_t> failures;
  const auto* results = rd_kafka_DeleteRecords_result_offsets(reply.get());
  for (const auto& result : std::span{results->elems, static_cast<std::size_t>(results->cnt)}) {
    if (result.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      failures[{result.topic, result.partition}] = result.err;
  }
  return failures;
}

std::map<TopicPartition, KafkaError> AdminClient::delete_records(const Offsets& before,
                                                                 Duration timeout) {
  std::map<TopicPartition, KafkaError> failures;
  for (const auto& [place, code] : request_deletion(before, timeout))
    failures.try_emplace(place, explain(code, "delete records of " + place.name()),
                         is_retriable(code));
  return failures;
}

bool AdminClient::has_delete_records(const std::string& topic, Duration timeout) {
  return std::ranges::none_of(request_deletion({{{topic, 0}, 0}}, timeout), [](const auto& each) {
    return each.second == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE ||
           each.second == RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION;
  });
}

void AdminClient::try_to_delete_group(const std::string& group, Duration timeout) try {
  const Owned<rd_kafka_DeleteGroup_t, rd_kafka_DeleteGroup_destroy> owned{
      rd_kafka_DeleteGroup_new(group.c_str())};
  const auto handle = open();
  call_coordinator(*handle, "delete group " + group, timeout,
                   [&](auto* client, auto* options, auto* replies) {
                     auto* request = owned.get();
                     rd_kafka_DeleteGroups(client, &request, 1, options, replies);
                   });
} catch (const KafkaError&) {
  return;
}

}  // namespace weir::detail::kafka
