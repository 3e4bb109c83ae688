#include "kafka/native.hpp"

#include "base/clock.hpp"

namespace weir::detail::kafka {
namespace {

NullableBytes bytes_of(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view{static_cast<const char*>(data), size};
}

std::string_view topic_right_for(std::string_view action) {
  if (action.starts_with("write")) return "Write";
  if (action.starts_with("create")) return "Create";
  if (action.starts_with("delete")) return "Delete";
  const bool only_asks =
      action.starts_with("look up") || action.starts_with("list") || action.starts_with("fetch");
  return only_asks ? "Describe" : "Read";
}

std::string cure(rd_kafka_resp_err_t code, std::string_view action) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return fmt::format(". Grant this client's user the {} right (ACL) on the topic",
                         topic_right_for(action));
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
      return ". Grant this client's user the Read right (ACL) on the group that application.id "
             "names";
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return ". Grant this client's user the Write right (ACL) on transactional ids that start "
             "with the application.id";
    case RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE:
      return ". A task's logged stores and saved numbers take about 40 bytes each of the broker's "
             "offset.metadata.max.bytes (4096 by default): raise that, or spread them over more "
             "sub-topologies";
    default: return "";
  }
}

}  // namespace

void append_record(const rd_kafka_message_t& message, std::vector<InputRecord>& records) {
  rd_kafka_timestamp_type_t kind{};
  const Timestamp time = timestamp(rd_kafka_message_timestamp(&message, &kind));
  // Filled in place, which is faster than zeroing a record or copying its parts.
  InputRecord& record = records.emplace_back(std::nullopt, std::nullopt, time, message.offset,
                                             kind == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME);
  record.key = bytes_of(message.key, message.key_len);
  record.value = bytes_of(message.payload, message.len);

  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  while (rd_kafka_header_get_all(headers, record.headers.size(), &name, &value, &size) ==
         RD_KAFKA_RESP_ERR_NO_ERROR) {
    record.headers.push_back({name, std::optional<std::string>{bytes_of(value, size)}});
  }
}

bool is_retriable(rd_kafka_resp_err_t code) {
  // Most faults pass by themselves, so this lists those that do not.
  switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
    case RD_KAFKA_RESP_ERR_INVALID_REQUEST:
    case RD_KAFKA_RESP_ERR_INVALID_COMMIT_OFFSET_SIZE:
    case RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE: return false;
    default: return true;
  }
}

std::string explain(rd_kafka_resp_err_t code, std::string_view action, const char* detail) {
  return fmt::format("cannot {}: {}{}", action, detail != nullptr ? detail : rd_kafka_err2str(code),
                     cure(code, action));
}

void check(rd_kafka_resp_err_t code, std::string_view action, const char* detail) {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  throw KafkaError{explain(code, action, detail), is_retriable(code)};
}

namespace {

Event call_and_wait(Handle& handle, std::string_view action, Duration timeout, Duration wait,
                    const Send& send) {
  const Queue replies{rd_kafka_queue_new(handle.get())};
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(handle.get(), RD_KAFKA_ADMIN_OP_ANY)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), to_int(timeout), nullptr, 0);
  rd_kafka_AdminOptions_set_operation_timeout(options.get(), to_int(timeout), nullptr, 0);
  send(handle.get(), options.get(), replies.get());
  Event reply{rd_kafka_queue_poll(replies.get(), to_int(wait))};
  if (!reply) check(RD_KAFKA_RESP_ERR__TIMED_OUT, action);
  check(rd_kafka_event_error(reply.get()), action, rd_kafka_event_error_string(reply.get()));
  return reply;
}

}  // namespace

Event call(Handle& handle, std::string_view action, Duration timeout, const Send& send) {
  // librdkafka answers every request, if only with its time-out.
  return call_and_wait(handle, action, timeout, timeout + std::chrono::seconds{5}, send);
}

Event call_coordinator(Handle& handle, std::string_view action, Duration timeout,
                       const Send& send) {
  // If librdkafka's own time-out ends such a request, and it finds the coordinator afterwards, it
  // frees the request twice and aborts the process. So it gets the longest time-out that it takes.
  constexpr std::chrono::hours longest{1};
  return call_and_wait(handle, action, longest, timeout, send);
}

PartitionList make_list(const std::map<TopicPartition, std::int64_t>& offsets) {
  PartitionList list{rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size()))};
  for (const auto& [place, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), place.topic.c_str(), place.partition)->offset =
        offset;
  }
  return list;
}

PartitionList make_list_with_metadata(const CommittedOffsets& offsets) {
  PartitionList list{rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size()))};
  for (const auto& [place, committed] : offsets) {
    auto* added =
        rd_kafka_topic_partition_list_add(list.get(), place.topic.c_str(), place.partition);
    added->offset = committed.offset;
    // The list frees it.
    added->metadata = rd_kafka_mem_malloc(nullptr, committed.metadata.size() + 1);
    added->metadata_size =
        committed.metadata.copy(static_cast<char*>(added->metadata), committed.metadata.size());
  }
  return list;
}

}  // namespace weir::detail::kafka
