#include "topics/fencing.hpp"

namespace weir::detail {

std::string transactional_id(const Config& config, cluster::Incarnation incarnation) {
  return fmt::format("{}-{:016x}", config.application_id, static_cast<std::int64_t>(incarnation));
}

void open_transactions(const Config& config, broker::Producer& producer, Duration patience,
                       const std::atomic<bool>& is_cancelled) {
  const auto attempt = [&] {
    // Connects at once; otherwise librdkafka asks for its producer id only after a pause.
    producer.partition_count(config.coordination_topic());
    producer.init_transactions(broker::call_timeout);
  };
  broker::retrying(patience, attempt, [&] { return is_cancelled.load(); });
}

void fence_producer(const Config& config, broker::Clients& clients, const std::string& id,
                    const std::atomic<bool>& is_cancelled) try {
  open_transactions(config, *clients.make_producer({"fence", {}, id}), broker::connect_timeout,
                    is_cancelled);
} catch (const broker::PermanentError&) {
  throw;
} catch (const broker::KafkaError& error) {
  // Such as being fenced in turn by another leader. The next try has a new producer.
  throw broker::KafkaError{error.what(), true};
}

}  // namespace weir::detail
