#pragma once

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// The least around librdkafka, for programs that must not depend on Weir. They end with the
// process.

namespace bench {

inline rd_kafka_t* open_client(rd_kafka_type_t kind,
                               const std::map<std::string, std::string>& settings) {
  std::array<char, 512> problem{};
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  for (const auto& [name, value] : settings)
    rd_kafka_conf_set(conf, name.c_str(), value.c_str(), nullptr, 0);
  rd_kafka_conf_set(conf, "socket.nagle.disable", "true", nullptr, 0);
  rd_kafka_t* client = rd_kafka_new(kind, conf, problem.data(), problem.size());
  if (client == nullptr) throw std::runtime_error{problem.data()};
  return client;
}

class Writer {
 public:
  Writer(const std::string& address, const std::string& topic, const std::string& linger = "10")
      : client_{open_client(RD_KAFKA_PRODUCER, {{"bootstrap.servers", address},
                                                {"enable.idempotence", "true"},
                                                {"partitioner", "murmur2_random"},
                                                {"linger.ms", linger},
                                                {"batch.size", "524288"}})},
        topic_{rd_kafka_topic_new(client_, topic.c_str(), nullptr)} {
    const rd_kafka_metadata_t* metadata = nullptr;
    if (rd_kafka_metadata(client_, 0, topic_, &metadata, 10'000) == 0)
      rd_kafka_metadata_destroy(metadata);
  }

  void write(std::string_view key, std::string_view value, std::int64_t time = 0,
             rd_kafka_headers_t* headers = nullptr) {
    while (rd_kafka_producev(client_, RD_KAFKA_VTYPE_RKT, topic_, RD_KAFKA_VTYPE_MSGFLAGS,
                             RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, key.data(), key.size(),
                             RD_KAFKA_VTYPE_VALUE, value.data(), value.size(),
                             RD_KAFKA_VTYPE_TIMESTAMP, time, RD_KAFKA_VTYPE_HEADERS, headers,
                             RD_KAFKA_VTYPE_END) == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      rd_kafka_poll(client_, 2);
    }
  }

  void flush() {
    while (rd_kafka_outq_len(client_) > 0) rd_kafka_flush(client_, 2);
  }

 private:
  rd_kafka_t* client_;
  rd_kafka_topic_t* topic_;
};

/// Reads committed records of all partitions, each through a queue of its own.
class Reader {
 public:
  Reader(const std::string& address, const std::string& topic,
         std::int64_t start = RD_KAFKA_OFFSET_BEGINNING)
      : client_{open_client(RD_KAFKA_CONSUMER, {{"bootstrap.servers", address},
                                                {"enable.partition.eof", "true"},
                                                {"check.crcs", "true"},
                                                {"fetch.wait.max.ms", "10"},
                                                {"fetch.queue.backoff.ms", "10"},
                                                {"queued.min.messages", "50000"}})} {
    rd_kafka_topic_t* handle = rd_kafka_topic_new(client_, topic.c_str(), nullptr);
    const rd_kafka_metadata_t* metadata = nullptr;
    if (rd_kafka_metadata(client_, 0, handle, &metadata, 10'000) != 0)
      throw std::runtime_error{"no broker"};
    for (int partition = 0; partition < metadata->topics->partition_cnt; ++partition) {
      rd_kafka_consume_start_queue(handle, partition, start,
                                   queues_.emplace_back(rd_kafka_queue_new(client_)));
    }
    rd_kafka_metadata_destroy(metadata);
    is_at_end_.resize(queues_.size());
  }

  /// Calls `visit(key, value, time)` for what has come. False while all partitions are at their
  /// end.
  bool poll(const auto& visit) {
    std::size_t count = 0;
    for (rd_kafka_queue_t* queue : queues_) count += drain(queue, visit);
    if (count == 0) rd_kafka_poll(client_, 1);
    return std::ranges::count(is_at_end_, false) > 0;
  }

  /// Those of the record that is being visited, or null. The caller owns them.
  rd_kafka_headers_t* take_headers() {
    rd_kafka_headers_t* headers = nullptr;
    rd_kafka_message_detach_headers(visited_, &headers);
    return headers;
  }

 private:
  std::size_t drain(rd_kafka_queue_t* queue, const auto& visit) {
    std::array<rd_kafka_message_t*, 512> messages{};
    const std::size_t waiting = std::min(rd_kafka_queue_length(queue), messages.size());
    const auto count = static_cast<std::size_t>(
        waiting == 0 ? 0 : rd_kafka_consume_batch_queue(queue, 0, messages.data(), waiting));
    for (rd_kafka_message_t* message : std::span{messages.data(), count}) {
      is_at_end_[static_cast<std::size_t>(message->partition)] =
          message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
      if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        visited_ = message;
        visit(std::string_view{static_cast<const char*>(message->key), message->key_len},
              std::string_view{static_cast<const char*>(message->payload), message->len},
              rd_kafka_message_timestamp(message, nullptr));
      }
      rd_kafka_message_destroy(message);
    }
    return count;
  }

  rd_kafka_t* client_;
  std::vector<rd_kafka_queue_t*> queues_;
  std::vector<bool> is_at_end_;
  rd_kafka_message_t* visited_ = nullptr;
};

inline std::string big_endian(std::int64_t number) {
  std::string bytes(8, '\0');
  for (auto bits = static_cast<std::uint64_t>(number); char& byte : bytes) {
    byte = static_cast<char>(bits >> 56U);
    bits <<= 8U;
  }
  return bytes;
}

}  // namespace bench
