#include "state/kinds/timer_kind.hpp"

#include "weir/detail/typed_store.hpp"

namespace weir::detail {

void TimerKind::set_timer(const StoreKey& timer, const void* value, bool replaces_others) {
  check_writable();
  watch(timer.bytes);
  check_store_time(timer.window.start);
  std::string scratch;
  const NullableBytes bytes =
      value != nullptr ? spec_.timer_value->encode(value, scratch, {cache_.topic()}) : "";
  if (replaces_others) timers_.cancel_all(timer.bytes);
  timers_.set(timer.bytes, timer.window.start, bytes.value_or(""));
}

std::optional<Timers::Timer> TimerKind::take_timer(Timestamp now) {
  auto timer = timers_.take(now);
  keep();
  return timer;
}

void TimerKind::call_back(const Timers::Timer& timer) {
  const StoreKey key{timer.key, {timer.time, timer.time}};
  if (!spec_.timer_value) return callback_(key, nullptr);
  const ValueBox value{*spec_.timer_value};
  try {
    spec_.timer_value->decode(timer.value, value.get(), {cache_.topic()});
  } catch (...) {
    throw_undecodable(spec_.name, "value", timer.key);
  }
  callback_(key, value.get());
}

}  // namespace weir::detail
