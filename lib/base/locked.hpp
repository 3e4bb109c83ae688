#pragma once

#include <mutex>

namespace weir::detail {

/// A value that threads share. `->` holds its lock until the end of the statement.
template <class T>
class Locked {
 public:
  struct Guard {
    T* operator->() const { return &value; }

    std::scoped_lock<std::mutex> lock;
    T& value;
  };

  [[nodiscard]] Guard lock() const { return {std::scoped_lock{mutex_}, value_}; }
  Guard operator->() const { return lock(); }
  [[nodiscard]] T get() const { return lock().value; }
  void set(T value) { std::swap(lock().value, value); }

 private:
  mutable std::mutex mutex_;
  mutable T value_ = T();
};

}  // namespace weir::detail
