#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "weir/context.hpp"

namespace weir::detail {

struct Punctuation {
  ProcessorSite* site;
  Context::Punctuator callback;
  Timestamp due;
  Duration interval;
  bool is_cancelled = false;
};

/// The punctuations on one clock.
class Schedules {
 public:
  std::shared_ptr<Punctuation> add(Punctuation punctuation);

  /// Nothing is due before this.
  [[nodiscard]] Timestamp earliest() const { return earliest_; }
  /// The punctuation that has been due longest, if any, with its next call moved past `now`.
  std::shared_ptr<Punctuation> take_due(Timestamp now);
  [[nodiscard]] std::vector<std::shared_ptr<Punctuation>> all() const { return punctuations_; }

 private:
  std::vector<std::shared_ptr<Punctuation>> punctuations_;
  Timestamp earliest_ = Timestamp::max();
};

}  // namespace weir::detail
