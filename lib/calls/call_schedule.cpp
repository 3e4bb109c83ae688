#include "calls/call_schedule.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace weir::detail {
namespace {

/// A service that has failed this many records in a row gets a new one only now and then.
constexpr int failures_of_an_outage = 32;
constexpr Duration first_try_pause_in_outage{1000};

}  // namespace

void CallSchedule::add(Number number, NullableBytes key) {
  Entry& entry = entries_[number];
  if (key && options_.order == CallOrder::by_key) {
    const auto [last, is_only] = last_of_key_.try_emplace(entry.key.emplace(*key), number);
    if (!is_only) {
      entries_.at(std::exchange(last->second, number)).next_of_key = number;
      return;
    }
  }
  first_tries_.insert(number);
}

bool CallSchedule::seems_down() const { return failed_first_tries_ >= failures_of_an_outage; }

bool CallSchedule::has_first_try() const {
  // Results that wait for an earlier one take memory, so they count against the limit.
  return !first_tries_.empty() &&
         (options_.order == CallOrder::by_key ||
          *first_tries_.begin() - entries_.begin()->first < options_.max_in_flight);
}

std::optional<CallSchedule::Number> CallSchedule::start_next(Timestamp now) {
  if (in_flight_ == options_.max_in_flight) return std::nullopt;
  Number number = 0;
  if (!retries_.empty() && retries_.begin()->first <= now) {
    number = retries_.extract(retries_.begin()).value().second;
  } else if (has_first_try() && (!seems_down() || now >= next_first_try_)) {
    number = first_tries_.extract(first_tries_.begin()).value();
    next_first_try_ = now + first_try_pause_in_outage;
  } else {
    return std::nullopt;
  }
  ++in_flight_;
  timeouts_.emplace(entries_.at(number).timeout = saturating_add(now, options_.timeout), number);
  return number;
}

std::optional<CallSchedule::Number> CallSchedule::take_timed_out(Timestamp now) {
  if (timeouts_.empty() || timeouts_.begin()->first > now) return std::nullopt;
  return timeouts_.extract(timeouts_.begin()).value().second;
}

void CallSchedule::end_call(Number number) {
  --in_flight_;
  timeouts_.erase({entries_.at(number).timeout, number});
}

void CallSchedule::on_answered(Number number) {
  end_call(number);
  failed_first_tries_ = 0;
}

bool CallSchedule::on_failed(Number number, Duration retry_after, Timestamp now) {
  end_call(number);
  Entry& entry = entries_.at(number);
  if (entry.first_failure) {
    entry.backoff += std::min(entry.backoff, options_.max_backoff - entry.backoff);
  } else {
    entry.first_failure = now;
    entry.backoff = options_.backoff;
    if (!seems_down()) ++failed_first_tries_;
  }
  const Timestamp last_try = saturating_add(*entry.first_failure, options_.retry_for);
  if (now >= last_try) return false;
  retries_.emplace(std::min(saturating_add(now, std::max(entry.backoff, retry_after)), last_try),
                   number);
  return true;
}

void CallSchedule::remove(Number number) {
  const auto removed = entries_.extract(number);
  const Entry& entry = removed.mapped();
  if (entry.next_of_key) {
    first_tries_.insert(*entry.next_of_key);
  } else if (entry.key) {
    last_of_key_.erase(*entry.key);
  }
}

Timestamp CallSchedule::next_due() const {
  Timestamp due = timeouts_.empty() ? Timestamp::max() : timeouts_.begin()->first;
  if (in_flight_ == options_.max_in_flight) return due;
  if (!retries_.empty()) due = std::min(due, retries_.begin()->first);
  return has_first_try() && seems_down() ? std::min(due, next_first_try_) : due;
}

}  // namespace weir::detail
