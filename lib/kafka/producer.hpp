#pragma once

#include "kafka/handle.hpp"

struct rd_kafka_message_s;

namespace weir::detail::kafka {

class ProducerClient final : public Producer {
 public:
  ProducerClient(Properties properties, HandleServices& services,
                 const std::optional<std::string>& transactional_id);
  ~ProducerClient() override;

  std::optional<std::int32_t> partition_count(const std::string& topic) override {
    return handle_.partition_count(topic);
  }
  Topic topic(const std::string& name) override { return handle_.topic(name); }
  Sent send(Topic topic, std::int32_t partition, const RecordBuffer::View& record,
            const Headers& headers, std::int64_t* end) override;
  void poll(Duration timeout) override;
  bool flush(Duration timeout) override;
  void init_transactions(Duration timeout) override;
  void begin_transaction() override;
  void send_offsets(const CommittedOffsets& offsets, const std::string& group,
                    Duration timeout) override;
  void commit_transaction(Duration timeout) override;
  void check_transaction_failure(std::string_view action) override;

 private:
  void on_delivery(const rd_kafka_message_s& message);
  void refuse(int code, rd_kafka_topic_s* topic, std::int32_t partition,
              const RecordBuffer::View& record, Headers headers);

  bool is_closing_ = false;
  Handle handle_;
};

}  // namespace weir::detail::kafka
