#pragma once

#include "base/pace.hpp"
#include "broker/async_calls.hpp"
#include "broker/clients.hpp"

namespace weir::detail {

/// Follows a partition of which only the latest records matter.
class TailReader {
 public:
  TailReader(broker::Clients& clients, TopicPartition place, std::function<void()> wake)
      : clients_{clients}, place_{std::move(place)}, wake_{std::move(wake)} {}

  /// Gives `take` what has come. False if it is not reading, so that records may be missed.
  bool step(bool is_wanted, const broker::AsyncCalls& calls,
            const std::function<void(const InputRecord&)>& take) {
    if (!is_wanted || (reader_ && reader_->is_out_of_range())) reader_.reset();
    if (!reader_) {
      if (is_wanted && pace_.try_begin(steady_now())) open(calls);
      return false;
    }
    do {
      for (const InputBatch batch = reader_->poll(1024); const InputRecord& record : batch.records)
        take(record);
    } while (!reader_->is_drained());
    return true;
  }

 private:
  void open(const broker::AsyncCalls& calls) {
    calls.run(
        [&admin = clients_.admin(), place = place_] {
          return admin.list_offsets({place}, broker::Edge::end, broker::call_timeout).at(place);
        },
        [this](std::optional<std::int64_t> end) {
          pace_.rest_until(steady_now() + Duration{200});
          if (end) reader_ = clients_.coordination().read(place_, *end, wake_, {});
        });
  }

  broker::Clients& clients_;
  TopicPartition place_;
  std::function<void()> wake_;
  Pace pace_;
  std::unique_ptr<broker::Reader> reader_;
};

}  // namespace weir::detail
