#include "topics/kafka_transactions.hpp"

namespace weir::detail {

using broker::call_timeout;

void KafkaTransactions::begin() {
  if (opened_at_) return;
  persist([&] { channel_.producer().begin_transaction(); });
  opened_at_ = steady_now();
}

void KafkaTransactions::write(const OutputBatch& output) {
  begin();
  channel_.write(output);
}

void KafkaTransactions::write_changelog(std::size_t store, std::int32_t partition,
                                        const Changes& changes, std::int64_t& end) {
  begin();
  channel_.write_changelog(store, partition, *changes, end);
}

std::int64_t KafkaTransactions::find_end(const TopicPartition& place) {
  return persist(
      [&] { return admin_.list_offsets({place}, broker::Edge::end, call_timeout).at(place); });
}

void KafkaTransactions::commit(const broker::CommittedOffsets& offsets) {
  if (!opened_at_ && offsets.empty()) return;
  begin();
  flush();
  broker::Producer& producer = channel_.producer();
  bool is_repeated = false;
  persist([&] {
    if (std::exchange(is_repeated, true)) checks_.after_refused_offsets();
    if (!offsets.empty()) producer.send_offsets(offsets, config_.application_id, 5 * call_timeout);
  });
  persist([&] {
    checks_.before_commit();
    producer.commit_transaction(call_timeout);
  });
  opened_at_.reset();
}

}  // namespace weir::detail
