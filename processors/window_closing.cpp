#include "weir/detail/window_closing.hpp"

#include <algorithm>

#include "weir/calendar.hpp"
#include "weir/detail/named_grace.hpp"

namespace weir::detail {

void check_grace(const std::string& step, Duration grace) {
  if (grace >= Duration::min() / 2) return;
  throw UsageError{
      step +
      " names no grace. Say how long after its end a window still takes records, as "
      "in {.size = 1min, .grace = 10s}. A grace of 0s takes none that is out of order"};
}

WindowClosing::WindowClosing(Emit emit, Duration delay, bool includes_end)
    : emit_{emit}, delay_{delay}, includes_end_{includes_end} {
  check_grace("a windowed aggregation", delay);
}

WindowClosing::~WindowClosing() = default;

void WindowClosing::init_closing(Context& context) {
  context_ = &context;
  const std::string closed = std::string{context.name()} + ":closed";
  closed_.init(context, closed);
  context.merge_saved(closed, std::ranges::max);
  if (emit_ == Emit::at_commit) context.before_commit([this] { forward_changed_windows(); });
  if (emit_ != Emit::on_close) return time_.init(context);
  time_.init(context, [this] { return emit_closed(rows_a_call); });
  // Kafka Streams keeps the same number under the same name.
  emitted_.init(context, std::string{context.name()});
  close_up_to(emitted_.get());
  context.at_end([this] { close_up_to(forward_unemitted(Timestamp::max(), SIZE_MAX).closed); });
}

bool WindowClosing::emit_closed(std::size_t limit) {
  const Timestamp closing = time_.get() - delay_;
  if (closing <= emitted_.get()) return true;
  const Forwarded done = forward_unemitted(first_open(closing) - Duration{1}, limit);
  close_up_to(done.is_all ? closing : done.closed);
  return done.is_all;
}

WindowClosing::Forwarded WindowClosing::forward_unemitted(Timestamp to, std::size_t limit) {
  const Timestamp from = std::max(first_open(emitted_.get()), Timestamp{});
  return to < from ? Forwarded{} : forward_windows(from, to, limit);
}

void WindowClosing::close_up_to(Timestamp closing) {
  emitted_.raise(closing);
  context_->hold_watermark(first_open(emitted_.get()));
}

}  // namespace weir::detail
