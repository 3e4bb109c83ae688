#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <stdexcept>
#include <string>

#include "base/clock.hpp"

namespace weir::simulation {

using detail::Instant;

/// A promise of the protocol has been broken.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The only source of time and chance, so that a seed decides all that happens.
class World {
 public:
  explicit World(std::uint64_t seed) : random_{seed} {}

  [[nodiscard]] Instant now() const { return now_; }
  /// Events of one instant happen in the order in which they were added.
  void after(Duration delay, std::function<void()> event) {
    events_.emplace(now_ + delay, std::move(event));
  }

  void run_for(Duration span) {
    const Instant end = now_ + span;
    while (!events_.empty() && events_.begin()->first <= end) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    now_ = end;
  }

  // The standard distributions differ between libraries, and a seed must not.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }
  Duration between(Duration low, Duration high) {
    return Duration{between(low.count(), high.count())};
  }
  bool percent(std::int64_t chance) { return between(0, 99) < chance; }

  /// Differs between two runs that drew a different number of times.
  [[nodiscard]] std::uint64_t fingerprint() { return random_(); }

 private:
  std::mt19937_64 random_;
  Instant now_{std::chrono::hours{1}};
  std::multimap<Instant, std::function<void()>> events_;
};

}  // namespace weir::simulation
