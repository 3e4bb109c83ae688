#include "broker/partition_scan.hpp"

#include <fmt/core.h>

namespace weir::detail::broker {

using namespace std::chrono_literals;

PartitionScan::PartitionScan(Consumer& consumer, TopicPartition place, std::int64_t from,
                             std::int64_t to, OnDamage on_damage)
    : place_{std::move(place)},
      position_{from},
      end_{to},
      reader_{from < to ? consumer.read(place_, from, [] {}, on_damage) : nullptr} {}

InputBatch PartitionScan::next() {
  constexpr Duration patience = 2min;
  for (Instant moved_at = steady_now(); reader_;) {
    InputBatch batch = reader_->poll(1024);
    std::erase_if(batch.records, [&](const InputRecord& record) { return record.offset >= end_; });
    if (reader_->position() > position_) moved_at = steady_now();
    position_ = std::min(reader_->position(), end_);
    if (position_ == end_) {
      reader_.reset();
    } else if (reader_->is_out_of_range()) {
      throw Error{fmt::format("{} no longer has offset {}", place_.name(), position_)};
    } else if (steady_now() - moved_at > patience) {
      throw Error{
          fmt::format("cannot read {} past offset {}: the broker is out of reach, or a "
                      "transaction stays open",
                      place_.name(), position_)};
    }
    if (!batch.records.empty()) return batch;
    if (reader_ && reader_->is_drained()) sleep_for(1ms);
  }
  return {};
}

}  // namespace weir::detail::broker
