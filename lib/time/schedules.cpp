#include "time/schedules.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace weir {

void Schedule::cancel() {
  if (const auto punctuation = inner_.lock()) punctuation->is_cancelled = true;
  reschedule(Timestamp::max());
}

void Schedule::reschedule(Timestamp time) {
  const auto punctuation = inner_.lock();
  if (!punctuation) return;
  punctuation->due = punctuation->is_cancelled ? Timestamp::max() : std::max(time, Timestamp{});
  punctuation->owner->review();
}

namespace detail {

std::shared_ptr<Punctuation> Schedules::add(Punctuation punctuation) {
  std::erase_if(punctuations_, [](const auto& each) { return each->is_cancelled; });
  earliest_ = std::min(earliest_, punctuation.due);
  punctuation.owner = this;
  return punctuations_.emplace_back(std::make_shared<Punctuation>(std::move(punctuation)));
}

void Schedules::review() {
  earliest_ = Timestamp::max();
  for (const auto& each : punctuations_) earliest_ = std::min(earliest_, each->due);
}

std::shared_ptr<Punctuation> Schedules::take_due(Timestamp now) {
  std::erase_if(punctuations_, [](const auto& each) { return each->is_cancelled; });
  if (earliest_ > now || earliest_ == Timestamp::max()) return nullptr;
  const auto& first =
      *std::ranges::find(punctuations_, earliest_, [](const auto& each) { return each->due; });
  first->due = saturating_add(now, first->interval - ((now - first->due) % first->interval));
  review();
  return first;
}

}  // namespace detail
}  // namespace weir
