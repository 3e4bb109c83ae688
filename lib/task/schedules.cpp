#include "task/schedules.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace weir {

void Schedule::cancel() {
  if (const auto punctuation = inner_.lock()) punctuation->is_cancelled = true;
}

namespace detail {

std::shared_ptr<Punctuation> Schedules::add(Punctuation punctuation) {
  earliest_ = std::min(earliest_, punctuation.due);
  return punctuations_.emplace_back(std::make_shared<Punctuation>(std::move(punctuation)));
}

std::shared_ptr<Punctuation> Schedules::take_due(Timestamp now) {
  std::erase_if(punctuations_, [](const auto& each) { return each->is_cancelled; });
  const auto first =
      std::ranges::min_element(punctuations_, {}, [](const auto& each) { return each->due; });
  earliest_ = first == punctuations_.end() ? Timestamp::max() : (*first)->due;
  if (earliest_ > now || earliest_ == Timestamp::max()) return nullptr;
  Punctuation& due = **first;
  due.due = saturating_add(now, due.interval - ((now - due.due) % due.interval));
  return *first;
}

}  // namespace detail
}  // namespace weir
