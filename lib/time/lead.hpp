#pragma once

#include <cstddef>
#include <deque>
#include <optional>

#include "weir/time.hpp"

namespace weir::detail {

/// How far a task in a replay is ahead of the slowest. Windows stay open downstream for all of
/// that, so it is limited, in records: no span of event time would suit every application.
class Lead {
 public:
  static constexpr std::size_t most_records = 100'000;

  explicit Lead(bool is_limited) : is_limited_{is_limited} {}

  /// `watermark` is the task's, after those records.
  void on_records(std::size_t count, Timestamp watermark) {
    if (!is_limited_ || count == 0) return;
    if (runs_.empty() || runs_.back().count >= most_records / 100) runs_.emplace_back();
    runs_.back() = {runs_.back().count + count, watermark};
    ahead_ += count;
    unsealed_ += count;
  }
  void on_sealed() { unsealed_ = 0; }
  /// With none, there is no limit.
  void on_slowest(std::optional<Timestamp> slowest) {
    is_limited_ = slowest.has_value();
    for (; !runs_.empty() && runs_.front().watermark <= slowest.value_or(Timestamp::max());
         runs_.pop_front()) {
      ahead_ -= runs_.front().count;
    }
  }

  [[nodiscard]] bool must_yield() const { return ahead_ >= most_records; }
  /// Others know only what is committed, and may be waiting for it.
  [[nodiscard]] bool wants_commit() const {
    return is_limited_ && (must_yield() || unsealed_ >= most_records / 2);
  }

 private:
  struct Run {
    std::size_t count = 0;
    Timestamp watermark;
  };

  bool is_limited_;
  std::deque<Run> runs_;
  std::size_t ahead_ = 0;
  std::size_t unsealed_ = 0;
};

}  // namespace weir::detail
