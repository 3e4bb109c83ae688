#pragma once

#include "base/log.hpp"
#include "broker/consumer.hpp"

namespace weir::detail::broker {

/// Its readers give the rows of packs, and other records as they are. A batch holds whole packs.
/// They need only the consumer within to outlive them.
class RepartitionConsumer final : public Consumer {
 public:
  /// `values` is the codec of the repartition's values.
  RepartitionConsumer(Consumer& records, const Codec& values, const Log& log)
      : records_{records}, values_{values}, log_{log} {}

  std::unique_ptr<Reader> read(const TopicPartition& place, std::int64_t offset,
                               std::function<void()> wake, OnDamage on_damage) override;
  Offsets readable_ends(const std::vector<TopicPartition>& places, Duration timeout) override {
    return records_.readable_ends(places, timeout);
  }

 private:
  Consumer& records_;
  const Codec& values_;
  const Log& log_;
};

}  // namespace weir::detail::broker
