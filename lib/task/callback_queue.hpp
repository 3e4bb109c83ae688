#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

namespace weir::detail {

struct ProcessorSite;

/// What any thread has given a task's Executors.
class CallbackQueue {
 public:
  struct Item {
    ProcessorSite* site;
    std::function<void()> callback;
  };

  /// `wake` is called when the queue stops being empty, and never after `close`.
  explicit CallbackQueue(std::function<void()> wake) : wake_{std::move(wake)} {}

  void add(Item item) {
    const std::scoped_lock lock{mutex_};
    if (!wake_) return;
    items_.push_back(std::move(item));
    if (items_.size() == 1) wake_();
  }

  std::optional<Item> take() {
    const std::scoped_lock lock{mutex_};
    if (items_.empty()) return std::nullopt;
    Item first = std::move(items_.front());
    items_.pop_front();
    return first;
  }

  [[nodiscard]] bool empty() const {
    const std::scoped_lock lock{mutex_};
    return items_.empty();
  }

  void close() {
    // Destroyed outside the lock, since a callback's destructor may add another.
    std::deque<Item> dropped;
    const std::scoped_lock lock{mutex_};
    wake_ = nullptr;
    dropped.swap(items_);
  }

 private:
  mutable std::mutex mutex_;
  std::function<void()> wake_;
  std::deque<Item> items_;
};

}  // namespace weir::detail
