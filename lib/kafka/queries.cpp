#include "kafka/queries.hpp"

#include "base/clock.hpp"
#include "kafka/native.hpp"

namespace weir::detail::kafka {

std::optional<std::int32_t> partition_count(Handle& handle, const std::string& topic,
                                            Duration timeout) {
  const std::string action = "look up topic " + topic;
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd_kafka_metadata(handle.get(), 0, handle.topic(topic), &answer, to_int(timeout)), action);
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  if (metadata->topic_cnt == 0) return std::nullopt;
  const rd_kafka_metadata_topic_t& found = *metadata->topics;
  if (found.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return std::nullopt;
  check(found.err, action);
  return found.partition_cnt;
}

std::map<std::string, std::int32_t> list_topics(Handle& handle, Duration timeout) {
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd_kafka_metadata(handle.get(), 1, nullptr, &answer, to_int(timeout)), "list the topics");
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  std::map<std::string, std::int32_t> topics;
  for (const auto& topic : std::span{answer->topics, static_cast<std::size_t>(answer->topic_cnt)}) {
    topics[topic.topic] = topic.partition_cnt;
  }
  return topics;
}

Offsets offsets_at(Handle& handle, const std::vector<TopicPartition>& partitions, Timestamp time,
                   Duration timeout) {
  Offsets offsets = list_offsets(handle, partitions, Edge::end, timeout);
  if (offsets.empty()) return offsets;
  const PartitionList list = make_list(offsets);
  for (auto& question : elements(list)) question.offset = millis(time);
  check(rd_kafka_offsets_for_times(handle.get(), list.get(), to_int(timeout)),
        "find offsets by time");
  for (const auto& answer : elements(list)) {
    check(answer.err, "find offsets by time");
    if (answer.offset >= 0) offsets[{answer.topic, answer.partition}] = answer.offset;
  }
  return offsets;
}

Offsets list_offsets(Handle& handle, const std::vector<TopicPartition>& partitions, Edge edge,
                     Duration timeout) {
  Offsets offsets;
  for (const TopicPartition& place : partitions) {
    offsets[place] = edge == Edge::start ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END;
  }
  if (offsets.empty()) return offsets;
  const PartitionList list = make_list(offsets);
  check(rd_kafka_offsets_for_times(handle.get(), list.get(), to_int(timeout)),
        "list the offsets of " + partitions.front().name());
  for (const auto& answer : elements(list)) {
    const TopicPartition place{answer.topic, answer.partition};
    check(answer.err, "list the offsets of " + place.name());
    if (answer.offset < 0) throw KafkaError{"the broker gave no offset for " + place.name(), true};
    offsets[place] = answer.offset;
  }
  return offsets;
}

}  // namespace weir::detail::kafka
