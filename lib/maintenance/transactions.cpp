#include "maintenance/transactions.hpp"

#include "base/text.hpp"

namespace weir::detail::maintenance {

Transactions::Transactions(Deployment& deployment, Tally& tally)
    : deployment_{deployment},
      channel_{deployment.kafka, tally, id(deployment.config), [this] {
                 const Duration limit = deployment_.config.task_timeout;
                 if (!began_ || steady_now() - *began_ < limit) return;
                 throw Error{"Kafka took no writes for " + format_duration(limit)};
               }} {
  deployment.kafka.connect(channel_.producer(), true, connect_timeout,
                           deployment.kafka.has_stopped);
}

void Transactions::begin() {
  if (began_) return;
  channel_.producer().begin_transaction();
  began_ = steady_now();
}

void Transactions::write(const OutputBatch& batch) {
  begin();
  channel_.write(batch);
}

void Transactions::write_changelog(const TopicPartition& place, const RecordBuffer& records,
                                   std::int64_t& end) {
  begin();
  channel_.write_changelog(place, records, end);
}

void Transactions::commit(const broker::CommittedOffsets& offsets) {
  if (!began_ && offsets.empty()) return;
  begin();
  channel_.await_acknowledgements();
  broker::Producer& producer = channel_.producer();
  if (!offsets.empty())
    retrying(
        [&] { producer.send_offsets(offsets, deployment_.config.application_id, 5 * timeout); });
  retrying([&] { producer.commit_transaction(timeout); });
  began_.reset();
}

}  // namespace weir::detail::maintenance
