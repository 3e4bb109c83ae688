#pragma once

#include "broker/clients.hpp"

namespace weir::detail {

/// Writes to a topic of one partition, outside any transaction. It blocks, and throws KafkaError.
class Appender {
 public:
  Appender(broker::Clients& clients, std::string role, std::string topic)
      : topic_{std::move(topic)},
        producer_{clients.make_producer({std::move(role), {{"linger.ms", "0"}}})} {
    // This also connects at once. Otherwise librdkafka asks for its producer id only after a pause.
    broker::retrying(broker::connect_timeout, [&] {
      if (!producer_->partition_count(topic_))
        throw broker::KafkaError{topic_ + " does not exist", true};
    });
  }

  void add(NullableBytes key, std::string_view value) {
    if (producer_->send(producer_->topic(topic_), 0, {key, value, system_now()}, {}, nullptr) !=
        broker::Producer::Sent::taken)
      throw broker::KafkaError{"cannot write to " + topic_, true};
  }

  void flush() {
    if (!producer_->flush(broker::connect_timeout / 3))
      throw broker::KafkaError{"cannot write to " + topic_ + " in time", true};
    if (!producer_->has_refusals()) return;
    const broker::Refusal refusal = producer_->take_refusals().front();
    throw broker::KafkaError{refusal.reason, refusal.cause == broker::Refusal::Cause::other};
  }

 private:
  std::string topic_;
  std::unique_ptr<broker::Producer> producer_;
};

}  // namespace weir::detail
