#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "base/clock.hpp"

namespace weir::detail::cluster {

/// How long a process can count on its tasks, by what it has written and what has come back.
class Lease {
 public:
  explicit Lease(Duration session_timeout) : session_timeout_{session_timeout} {}

  /// For a record in the coordination log, which allows the process that much silence, or any if 0.
  void on_logged(std::int64_t sequence, Duration silence_limit, Instant now);
  /// That record has been read back, and so has every plan before it. Gives when it was sent.
  std::optional<Instant> on_read_back(std::int64_t sequence);
  void on_pulse_sent(std::int64_t sequence, Instant now);
  /// A pulse that was written in time leaves nobody a reason to take the tasks, so it needs no
  /// reading back. A later one proves nothing.
  void on_pulse_written(std::int64_t sequence, Instant now);

  [[nodiscard]] std::optional<Instant> when_sent(std::int64_t pulse) const;
  /// Whether the last pulse has prolonged the lease.
  [[nodiscard]] bool do_pulses_count() const {
    return pulses_.empty() || alive_at_ >= pulses_.back().time;
  }
  /// When the last record was sent that has yet to be read back.
  [[nodiscard]] std::optional<Instant> awaited_since() const {
    return unread_.empty() ? std::nullopt : std::optional{unread_.back().time};
  }

  /// Until then no leader can have found this process gone from the group.
  [[nodiscard]] Instant member_until() const { return member_until_; }
  /// Until then, which may be sooner, no standby can have taken over for its silence either.
  [[nodiscard]] Instant owner_until() const;

 private:
  struct Sent {
    std::int64_t sequence = 0;
    Instant time;
    Duration limit{0};
  };

  static void add(std::deque<Sent>& records, Sent sent);

  Duration session_timeout_;
  std::deque<Sent> unread_;
  std::deque<Sent> pulses_;
  Instant member_until_;
  /// The others count its silence from no earlier than this, and wait for `limit_`.
  Instant alive_at_;
  Duration limit_{0};
};

}  // namespace weir::detail::cluster
