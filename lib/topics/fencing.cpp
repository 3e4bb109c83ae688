#include "topics/fencing.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// The broker refuses the id while it aborts the open transaction, which takes milliseconds.
/// librdkafka then waits half a second before it asks again, but a new producer asks at once.
bool fence_quickly(Connection& kafka, const std::string& id, Duration patience) try {
  const auto producer = kafka.clients->make_producer({"fence", {}, id});
  producer->partition_count(kafka.config.coordination_topic());
  producer->init_transactions(patience);
  return true;
} catch (const broker::PermanentError&) {
  throw;
} catch (const broker::KafkaError&) {
  return false;
}

void fence_patiently(Connection& kafka, const std::string& id) try {
  kafka.connect(*kafka.clients->make_producer({"fence", {}, id}), true, connect_timeout,
                kafka.has_stopped);
} catch (const broker::PermanentError&) {
  throw;
} catch (const broker::KafkaError& error) {
  // Such as being fenced in turn by another leader. The next try has a new producer.
  throw broker::KafkaError{error.what(), true};
}

}  // namespace

void fence_producer(Connection& kafka, const std::string& id) {
  if (!fence_quickly(kafka, id, 80ms) && !fence_quickly(kafka, id, 160ms))
    fence_patiently(kafka, id);
}

}  // namespace weir::detail
