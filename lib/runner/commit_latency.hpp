#pragma once

#include <vector>

#include "base/clock.hpp"
#include "base/histogram.hpp"

namespace weir::detail {

/// How long a task's records wait for their commit, from when it takes them.
class CommitLatency {
 public:
  void on_taken(std::size_t records, Instant time) {
    if (records == 0) return;
    // Coarser as the wait grows, so that a long one takes little memory.
    if (open_.empty() || time - open_.back().time > (time - open_.front().time) / 64)
      open_.push_back({time});
    open_.back().records += static_cast<std::int64_t>(records);
  }
  void on_sealed() { sealed_.swap(open_); }
  void on_committed(Instant now) {
    for (const auto& [time, records] : sealed_)
      histogram_.add(std::chrono::duration<double>{now - time}.count(), records);
    sealed_.clear();
  }

  [[nodiscard]] Histogram& histogram() { return histogram_; }

 private:
  struct Taken {
    Instant time;
    std::int64_t records = 0;
  };

  std::vector<Taken> open_;
  std::vector<Taken> sealed_;
  Histogram histogram_{Histogram::seconds};
};

}  // namespace weir::detail
