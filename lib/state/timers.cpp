#include "state/timers.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t time_size = 8;
constexpr Timestamp index_time = Timestamp::max();
/// A timer's own value, if it has one, follows this.
constexpr std::string_view no_value{"\0", 1};

Timestamp time_at(const char* bytes) { return timestamp(load_big_endian<std::int64_t>(bytes)); }

}  // namespace

std::string_view Timers::local_key(std::string_view key, Timestamp time) {
  local_key_.clear();
  append_big_endian(millis(time), local_key_);
  return local_key_ += key;
}

void Timers::write(CacheEntry& entry, std::string_view value) {
  cache_.will_write(entry);
  entry.state = CacheEntry::State::present;
  entry.time = call_time_;
  *static_cast<std::string*>(cache_.value(entry)) = value;
}

void Timers::remove(CacheEntry& entry, Timestamp time) {
  cache_.will_write(entry);
  entry.state = CacheEntry::State::absent;
  entry.time = time;
}

void Timers::set(std::string_view key, Timestamp time, std::string_view value) {
  if (time >= never) return;
  const std::string_view local = local_key(key, time);
  if (local < first_) first_ = local;
  earliest_ = std::min(earliest_, time);
  CacheEntry& entry = cache_.load(local);
  if (!entry.is_present()) ++added_;
  write(entry, no_value);
  *static_cast<std::string*>(cache_.value(entry)) += value;
  if (is_indexed()) set_listed(key, time, true);
}

bool Timers::cancel(std::string_view key, Timestamp time) {
  if (time < Timestamp{} || time >= never) return false;
  CacheEntry& entry = cache_.load(local_key(key, time));
  if (!entry.is_present()) return false;
  remove(entry, call_time_);
  --added_;
  if (is_indexed()) set_listed(key, time, false);
  return true;
}

void Timers::cancel_all(std::string_view key) {
  if (!is_indexed()) index_all();
  const std::string times = times_of(key);
  for (std::size_t at = 0; at + time_size <= times.size(); at += time_size)
    remove(cache_.touch(local_key(key, time_at(&times[at]))), call_time_);
  added_ -= static_cast<std::int64_t>(times.size() / time_size);
  if (!times.empty()) remove(cache_.touch(local_key(key, index_time)), call_time_);
}

std::vector<Timestamp> Timers::list(std::string_view key, bool may_write) {
  if (!is_indexed() && may_write) index_all();
  std::vector<Timestamp> found;
  const std::string times = is_indexed() ? times_of(key) : "";
  for (std::size_t at = 0; at + time_size <= times.size(); at += time_size)
    found.push_back(time_at(&times[at]));
  for (CacheScan scan = scan_timers(); !is_indexed() && scan.next();) {
    if (std::string_view{scan.key()}.substr(time_size) == key)
      found.push_back(time_at(scan.key().data()));
  }
  std::ranges::sort(found);
  return found;
}

Timers::Pending Timers::pending() {
  if (!count_at_start_) {
    count_at_start_ = -added_;
    for (CacheScan scan = scan_timers(); scan.next();) ++*count_at_start_;
  }
  CacheScan scan = scan_timers();
  return {*count_at_start_ + added_, scan.next() ? time_at(scan.key().data()) : Timestamp::max()};
}

std::optional<Timers::Timer> Timers::take(Timestamp now) {
  CacheScan scan = scan_timers();
  if (!scan.next()) {
    earliest_ = Timestamp::max();
    first_ = local_key_;
    return std::nullopt;
  }
  first_ = scan.key();
  earliest_ = time_at(first_.data());
  if (earliest_ > now) return std::nullopt;
  Timer timer{first_.substr(time_size), earliest_,
              static_cast<const std::string*>(scan.value())->substr(no_value.size())};
  --added_;
  earliest_ = scan.next() ? time_at(scan.key().data()) : Timestamp::max();
  remove(cache_.touch(first_), timer.time);
  if (is_indexed()) set_listed(timer.key, timer.time, false);
  return timer;
}

Timestamp Timers::latest() {
  CacheScan scan{cache_, {first_, std::string{local_key("", never)}, true}};
  return scan.next() ? time_at(scan.key().data()) : no_time;
}

bool Timers::is_indexed() {
  return may_be_indexed_ = may_be_indexed_ && cache_.load(local_key("", never)).is_present();
}

void Timers::index_all() {
  for (CacheScan scan = scan_timers(); scan.next();)
    set_listed(std::string_view{scan.key()}.substr(time_size), time_at(scan.key().data()), true);
  write(cache_.touch(local_key("", never)), no_value);
  may_be_indexed_ = true;
}

std::string Timers::times_of(std::string_view key) {
  CacheEntry& entry = cache_.load(local_key(key, index_time));
  return entry.is_present() ? *static_cast<const std::string*>(cache_.value(entry)) : "";
}

void Timers::set_listed(std::string_view key, Timestamp time, bool is_listed) {
  const std::string before = times_of(key);
  std::string times;
  for (std::size_t at = 0; at + time_size <= before.size(); at += time_size) {
    if (time_at(&before[at]) != time) times.append(before, at, time_size);
  }
  if (is_listed) append_big_endian(millis(time), times);
  CacheEntry& entry = cache_.touch(local_key(key, index_time));
  times.empty() ? remove(entry, call_time_) : write(entry, times);
}

}  // namespace weir::detail
