#include "cluster/lease.hpp"

#include <algorithm>

namespace weir::detail::cluster {

void Lease::add(std::deque<Sent>& records, Sent sent) {
  if (constexpr std::size_t longest_backlog = 64; records.size() == longest_backlog)
    records.pop_front();
  records.push_back(sent);
}

void Lease::on_logged(std::int64_t sequence, Duration silence_limit, Instant now) {
  add(unread_, {sequence, now, silence_limit > Duration{0} ? silence_limit : session_timeout_});
}

std::optional<Instant> Lease::on_read_back(std::int64_t sequence) {
  std::optional<Instant> sent;
  for (; !unread_.empty() && unread_.front().sequence <= sequence; unread_.pop_front()) {
    sent = unread_.front().time;
    member_until_ = *sent + session_timeout_;
    alive_at_ = std::max(alive_at_, *sent);
    limit_ = unread_.front().limit;
  }
  return sent;
}

void Lease::on_pulse_sent(std::int64_t sequence, Instant now) { add(pulses_, {sequence, now}); }

void Lease::on_pulse_written(std::int64_t sequence, Instant now) {
  if (const auto sent = when_sent(sequence); sent && now < owner_until())
    alive_at_ = std::max(alive_at_, *sent);
}

std::optional<Instant> Lease::when_sent(std::int64_t pulse) const {
  const auto found = std::ranges::find(pulses_, pulse, &Sent::sequence);
  return found == pulses_.end() ? std::nullopt : std::optional{found->time};
}

Instant Lease::owner_until() const {
  Instant until = std::min<Instant>(member_until_, alive_at_ + limit_);
  // The others may have read one that allows less.
  for (const Sent& sent : unread_) until = std::min<Instant>(until, sent.time + sent.limit);
  return until;
}

}  // namespace weir::detail::cluster
