#include "weir/detail/own_time.hpp"

#include <utility>

#include "weir/detail/holds.hpp"

namespace weir::detail {

void OwnTime::init(Context& context, CatchUp catch_up) {
  context_ = &context;
  catch_up_ = std::move(catch_up);
  seen_.init(context, std::string{context.name()} + ":time");
  is_awaited_ = catch_up_ && is_hold_awaited(context);
  context.on_idle([this] {
    seen_.raise(context_->stream_time());
    on_time();
  });
  if (!catch_up_) return;
  alarm_ = context.schedule(Duration{1}, Clock::watermark, [this](const Tick&) { on_time(); });
  set_alarm(is_awaited_ || seen_.get() > context.watermark() ? Timestamp{} : Timestamp::max());
}

void OwnTime::resume() {
  if (seen_.get() != no_time) set_alarm(Timestamp{});
}

void OwnTime::on_time() {
  watermark_ = context_->watermark();
  if (!catch_up_) return;
  if (!catch_up_()) return set_alarm(Timestamp{});
  const bool is_waiting = is_awaited_ || seen_.get() > watermark_;
  set_alarm(is_waiting ? plus(watermark_, Duration{1}) : Timestamp::max());
}

void OwnTime::set_alarm(Timestamp time) {
  has_alarm_ = time != Timestamp::max();
  alarm_.reschedule(time);
}

}  // namespace weir::detail
