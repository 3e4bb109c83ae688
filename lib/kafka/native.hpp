#pragma once

#include <librdkafka/rdkafka.h>

#include <span>

#include "kafka/handle.hpp"

// Helpers around librdkafka's own types, for this folder alone.

namespace weir::detail::kafka {

template <auto Destroy>
struct Destroyer {
  template <class T>
  void operator()(T* object) const {
    Destroy(object);
  }
};

template <class T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

/// The record's views lead into the message.
void append_record(const rd_kafka_message_t& message, std::vector<InputRecord>& records);

bool is_retriable(rd_kafka_resp_err_t code);

/// "cannot <action>: <detail>", and the cure if the code tells one.
std::string explain(rd_kafka_resp_err_t code, std::string_view action,
                    const char* detail = nullptr);

/// Throws KafkaError, saying "cannot <action>".
void check(rd_kafka_resp_err_t code, std::string_view action, const char* detail = nullptr);

PartitionList make_list(const std::map<TopicPartition, std::int64_t>& offsets);
PartitionList make_list_with_metadata(const CommittedOffsets& offsets);

inline std::span<rd_kafka_topic_partition_t> elements(const PartitionList& list) {
  return {list->elems, static_cast<std::size_t>(list->cnt)};
}

using Send = std::function<void(rd_kafka_t*, rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;

/// Sends an admin request and waits for its reply.
Event call(Handle& handle, std::string_view action, Duration timeout, const Send& send);
/// The same for a request to a group's coordinator, which may still be sent after its time-out.
Event call_coordinator(Handle& handle, std::string_view action, Duration timeout, const Send& send);

/// Views one of librdkafka's arrays, whose accessor gives the length through a pointer.
template <class Owner, class Item>
std::span<Item> items(Item* (*accessor)(const Owner*, std::size_t*), const Owner* owner) {
  std::size_t count = 0;
  Item* first = accessor(owner, &count);
  return {first, count};
}

inline int to_int(Duration timeout) {
  return static_cast<int>(std::min<std::int64_t>(timeout.count(), INT32_MAX));
}

}  // namespace weir::detail::kafka
