#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "weir/context.hpp"

namespace weir::detail {

class Schedules;

struct Punctuation {
  ProcessorSite* site;
  Context::Punctuator callback;
  Timestamp due;
  Duration interval;
  bool is_cancelled = false;
  Schedules* owner = nullptr;
};

/// The punctuations on one clock.
class Schedules {
 public:
  std::shared_ptr<Punctuation> add(Punctuation punctuation);

  /// Call it when a punctuation has been changed.
  void review();
  /// When the first is due.
  [[nodiscard]] Timestamp earliest() const { return earliest_; }
  /// The punctuation that has been due longest, if any, with its next call moved past `now`.
  std::shared_ptr<Punctuation> take_due(Timestamp now);
  [[nodiscard]] std::vector<std::shared_ptr<Punctuation>> all() const { return punctuations_; }

 private:
  std::vector<std::shared_ptr<Punctuation>> punctuations_;
  Timestamp earliest_ = Timestamp::max();
};

}  // namespace weir::detail
