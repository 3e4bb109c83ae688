#pragma once

#include "state/task_store.hpp"

namespace weir::detail {

/// An entry for each time and key.
class TimerKind final : public TaskStore {
 public:
  explicit TimerKind(const StoreMaterials& materials) : TaskStore{materials} {}

  void set_timer(const StoreKey& timer, const void* value, bool replaces_others) override;
  bool erase(const StoreKey& key) override {
    check_writable();
    return timers_.cancel(key.bytes, key.window.start);
  }
  std::vector<Timestamp> timers_of(std::string_view key) override {
    watch(key);
    return timers_.list(key, environment_.is_writable);
  }
  void on_timer(const Callback& callback) override { set_callback(callback); }

  [[nodiscard]] Timestamp earliest_timer() const override { return timers_.earliest(); }
  Timestamp latest_timer() override { return timers_.latest(); }
  std::optional<Timers::Timer> take_timer(Timestamp now) override;
  void call_back(const Timers::Timer& timer) override;
  std::optional<Timers::Pending> pending_timers() override { return timers_.pending(); }

 private:
  Timers timers_{cache_, environment_.call_time, timers_added_};
};

}  // namespace weir::detail
