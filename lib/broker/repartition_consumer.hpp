#pragma once

#include "base/log.hpp"
#include "broker/consumer.hpp"
#include "broker/packs.hpp"

namespace weir::detail::broker {

/// Its readers give the rows of packs, and other records as they are. A batch holds whole packs.
/// They need only the consumer within to outlive them.
class RepartitionConsumer final : public Consumer {
 public:
  RepartitionConsumer(Consumer& records, RowForm form, const Log& log)
      : records_{records}, form_{std::move(form)}, log_{log} {}

  std::unique_ptr<Reader> read(const TopicPartition& place, std::int64_t offset,
                               std::function<void()> wake, OnDamage on_damage) override;
  Offsets readable_ends(const std::vector<TopicPartition>& places, Duration timeout) override {
    return records_.readable_ends(places, timeout);
  }

 private:
  Consumer& records_;
  RowForm form_;
  const Log& log_;
};

}  // namespace weir::detail::broker
