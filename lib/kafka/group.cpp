#include "kafka/group.hpp"

#include "base/clock.hpp"
#include "kafka/native.hpp"

namespace weir::detail::kafka {
namespace {

Properties for_group(Properties properties, const std::string& id) {
  properties["group.id"] = id;
  properties["enable.auto.commit"] = "false";
  properties["isolation.level"] = "read_committed";
  properties["partition.assignment.strategy"] = "range";
  properties["allow.auto.create.topics"] = "false";
  // Offsets cannot be fetched until the last transaction's markers are written.
  properties.try_emplace("retry.backoff.ms", "10");
  return properties;
}

CommittedOffsets fetch_offsets(Handle& handle, const std::vector<TopicPartition>& places,
                               Duration timeout) {
  if (places.empty()) return {};
  std::map<TopicPartition, std::int64_t> wanted;
  for (const TopicPartition& place : places) wanted[place] = RD_KAFKA_OFFSET_INVALID;
  const PartitionList list = make_list(wanted);
  check(rd_kafka_committed(handle.get(), list.get(), to_int(timeout)), "fetch committed offsets");
  CommittedOffsets offsets;
  for (const auto& answer : elements(list)) {
    const TopicPartition place{answer.topic, answer.partition};
    check(answer.err, "fetch the committed offset of " + place.name());
    if (answer.offset < 0) continue;
    offsets[place].offset = answer.offset;
    if (answer.metadata == nullptr) continue;
    offsets[place].metadata.assign(static_cast<const char*>(answer.metadata), answer.metadata_size);
  }
  return offsets;
}

}  // namespace

GroupClient::GroupClient(Properties properties, const std::string& id, HandleServices& services)
    : make_impatient_{[&services, settings = for_group(properties, id)]() mutable {
        settings["isolation.level"] = "read_uncommitted";
        return std::make_unique<Handle>(Handle::Kind::consumer, settings, services);
      }},
      outsider_{Handle::Kind::consumer, for_group(properties, id), services},
      handle_{Handle::Kind::consumer, for_group(std::move(properties), id), services, this,
              [](rd_kafka_conf_t* conf) {
                rd_kafka_conf_set_rebalance_cb(
                    conf, [](rd_kafka_t* client, rd_kafka_resp_err_t event,
                             rd_kafka_topic_partition_list_t* partitions, void* opaque) {
                      auto& group = Handle::owner_of<GroupClient>(opaque);
                      group.has_joined_ = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
                      if (!group.has_joined_) {
                        rd_kafka_assign(client, nullptr);
                        return;
                      }
                      group.change_ = Change{partitions->cnt > 0};
                      group.is_shut_out_ = false;
                      // The partition is only a token: this handle fetches nothing.
                      rd_kafka_assign(client, make_list({}).get());
                    });
              }} {
  rd_kafka_poll_set_consumer(handle_.get());
  queue_ = rd_kafka_queue_get_consumer(handle_.get());
}

GroupClient::~GroupClient() {
  rd_kafka_queue_cb_event_enable(queue_, nullptr, nullptr);
  rd_kafka_queue_destroy(queue_);
}

void GroupClient::join(const std::string& topic, std::function<void()> wake) {
  topic_ = topic;
  wake_ = std::move(wake);
  rd_kafka_queue_cb_event_enable(
      queue_, [](rd_kafka_t*, void* self) { static_cast<GroupClient*>(self)->wake_(); }, this);
  join_again();
}

void GroupClient::join_again() {
  check(rd_kafka_subscribe(handle_.get(), make_list({{{topic_, RD_KAFKA_PARTITION_UA}, 0}}).get()),
        "join the group");
}

std::optional<Group::Change> GroupClient::poll() {
  do {
    const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message{
        rd_kafka_consumer_poll(handle_.get(), 0)};
    if (!message) continue;
    const char* text = rd_kafka_message_errstr(message.get());
    if (message->err == RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL) is_shut_out_ = true;
    if (!is_retriable(message->err)) check(message->err, "join the group", text);
    handle_.log().debug("group: {}", text != nullptr ? text : "");
  } while (rd_kafka_queue_length(queue_) > 0);
  return std::exchange(change_, std::nullopt);
}

void GroupClient::leave(Duration timeout) {
  rd_kafka_queue_cb_event_enable(queue_, nullptr, nullptr);
  if (!std::exchange(wake_, {})) return;
  if (rd_kafka_error_t* error = rd_kafka_consumer_close_queue(handle_.get(), queue_)) {
    rd_kafka_error_destroy(error);
    return;
  }
  const Instant deadline = steady_now() + timeout;
  while (rd_kafka_consumer_closed(handle_.get()) == 0 && steady_now() < deadline) {
    rd_kafka_queue_poll_callback(queue_, 5);
  }
}

CommittedOffsets GroupClient::committed(const std::vector<TopicPartition>& places,
                                        Duration timeout) {
  return fetch_offsets(outsider_, places, timeout);
}

CommittedOffsets GroupClient::committed_so_far(const std::vector<TopicPartition>& places,
                                               Duration timeout) {
  const auto [lock, handle] = impatient_.lock();
  if (!handle) handle = make_impatient_();
  return fetch_offsets(*handle, places, timeout);
}

void GroupClient::commit(const CommittedOffsets& offsets, Duration timeout) {
  const Queue replies{rd_kafka_queue_new(outsider_.get())};
  check(rd_kafka_commit_queue(outsider_.get(), make_list_with_metadata(offsets).get(),
                              replies.get(), nullptr, nullptr),
        "commit offsets");
  const Event reply{rd_kafka_queue_poll(replies.get(), to_int(timeout))};
  if (!reply) return check(RD_KAFKA_RESP_ERR__TIMED_OUT, "commit offsets");
  // A partition's own error first, since it names the topic.
  const auto* results = rd_kafka_event_topic_partition_list(reply.get());
  for (int i = 0; results != nullptr && i < results->cnt; ++i) {
    check(results->elems[i].err, fmt::format("commit an offset of {}", results->elems[i].topic));
  }
  check(rd_kafka_event_error(reply.get()), "commit offsets");
}

}  // namespace weir::detail::kafka
