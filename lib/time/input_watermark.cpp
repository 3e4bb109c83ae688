#include "time/input_watermark.hpp"

namespace weir::detail {

void InputWatermark::on_news(const WatermarkNews::Input& news) {
  if (is_upstream_behind_) backlog_end_ = news.end;
  is_upstream_behind_ = source_.is_waited_for && news.is_upstream_behind;
  if (news.watermark <= (pending_.empty() ? time_ : pending_.back().watermark)) return;
  while (!pending_.empty() && pending_.back().end >= news.end) pending_.pop_back();
  if (constexpr std::size_t most_pending = 4096; pending_.size() == most_pending) {
    // A task that lags gets coarser steps.
    for (std::size_t kept = 0; kept < most_pending / 2; ++kept)
      pending_[kept] = pending_[(2 * kept) + 1];
    pending_.resize(most_pending / 2);
  }
  pending_.push_back(news);
}

}  // namespace weir::detail
