#pragma once

#include "commit/transactions.hpp"

namespace weir::detail {

/// In memory nothing can fail halfway, so each write takes effect at once.
class LocalTransactions final : public Transactions {
 public:
  using OnChanges = std::function<void(std::size_t store, std::int32_t partition, const Changes&)>;

  LocalTransactions(std::function<void(const OutputBatch&)> on_output, OnChanges on_changes,
                    broker::CommittedOffsets& committed)
      : on_output_{std::move(on_output)},
        on_changes_{std::move(on_changes)},
        committed_{committed} {}

  void write(const OutputBatch& output) override { on_output_(output); }
  void write_changelog(std::size_t store, std::int32_t partition, const Changes& changes,
                       std::int64_t& end) override {
    on_changes_(store, partition, changes);
    end += static_cast<std::int64_t>(changes->size());
  }
  void flush() override {}
  std::int64_t find_end(const TopicPartition& place) override {
    throw Error{"the end of " + place.name() + " is known from its writes alone"};
  }
  void commit(const broker::CommittedOffsets& offsets) override {
    for (const auto& [place, offset] : offsets) committed_[place] = offset;
  }

 private:
  std::function<void(const OutputBatch&)> on_output_;
  OnChanges on_changes_;
  broker::CommittedOffsets& committed_;
};

}  // namespace weir::detail
