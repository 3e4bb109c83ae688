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

/// A broker creates this topic at the first request for a transaction, if it can.
void check_has_transactions(const Config& config, broker::Admin& admin) {
  constexpr std::string_view cure =
      "With fewer than three brokers, set transaction.state.log.replication.factor and "
      "transaction.state.log.min.isr to 1 on them";
  try {
    if (admin.partition_count("__transaction_state")) return;
  } catch (const broker::KafkaError& error) {
    // An outage shows nothing, nor does a lack of the right to ask.
    if (!error.is_retriable()) config.log.warning("still waiting to begin transactions. {}", cure);
    return;
  }
  throw broker::PermanentError{
      fmt::format("the cluster cannot do transactions, which Weir needs: it has not created the "
                  "topic __transaction_state. {}",
                  cure)};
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
