#pragma once

namespace weir::detail {

/// Asks the processor for memory that will soon be read. Any address is safe.
inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  // To GCC a loop that only prefetches has no effect, and it would be left out.
  asm volatile("");
}

}  // namespace weir::detail
