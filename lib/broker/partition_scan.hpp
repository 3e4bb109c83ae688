#pragma once

#include "broker/consumer.hpp"

namespace weir::detail::broker {

/// The records of one partition, from one offset up to another. It blocks, and throws Error.
class PartitionScan {
 public:
  PartitionScan(Consumer& consumer, TopicPartition place, std::int64_t from, std::int64_t to,
                OnDamage on_damage = {});

  /// Has no records only at the end.
  InputBatch next();
  /// After all that `next` has given.
  [[nodiscard]] std::int64_t position() const { return position_; }

  template <class Use>
  void for_each(const Use& use) {
    for (InputBatch batch = next(); !batch.records.empty(); batch = next()) {
      for (const InputRecord& record : batch.records) use(record);
    }
  }

 private:
  TopicPartition place_;
  std::int64_t position_;
  std::int64_t end_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace weir::detail::broker
