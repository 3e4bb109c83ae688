#include "weir/detail/own_time.hpp"

#include <utility>

#include "weir/detail/following.hpp"

namespace weir::detail {

void OwnTime::init(Context& context, CatchUp catch_up) {
  context_ = &context;
  catch_up_ = std::move(catch_up);
  seen_.init(context, std::string{context.name()} + ":time");
  context.on_idle([this] {
    seen_.raise(context_->stream_time());
    on_time();
  });
  if (!catch_up_) return;
  alarm_ = context.schedule(Duration{1}, Clock::watermark, [this](const Tick&) {
    only_follow_time(*context_);
    on_time();
  });
}

void OwnTime::on_time() {
  watermark_ = context_->watermark();
  if (catch_up_) alarm_.reschedule(catch_up_() ? plus(watermark_, Duration{1}) : Timestamp{});
}

}  // namespace weir::detail
