#include <random>
#include <thread>

#include "base/clock.hpp"

namespace weir::detail {

Instant steady_now() { return std::chrono::steady_clock::now(); }

Timestamp system_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

void sleep_for(Duration pause) { std::this_thread::sleep_for(pause); }

std::int64_t random_id() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::int64_t>{1, INT64_MAX}(entropy);
}

}  // namespace weir::detail
