#pragma once

#include <atomic>
#include <cstdint>

namespace weir::detail {

/// The node that a task is in, for another thread to sample.
class NodeMarker {
 public:
  /// While it fetches, commits or is idle.
  static constexpr std::size_t none = SIZE_MAX;

  void set(std::size_t node) { node_.store(node, std::memory_order_relaxed); }
  [[nodiscard]] std::size_t get() const { return node_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::size_t> node_ = none;
};

}  // namespace weir::detail
