#include "state/cache_scan.hpp"

namespace weir::detail {

CacheScan::CacheScan(Cache& cache, KeyRange range)
    : cache_{cache},
      range_{std::move(range)},
      index_{cache.pending_index()},
      stored_{cache.storage_cursor(range_)},
      has_stored_{stored_->next()} {}

void CacheScan::restart(const KeyRange& range) {
  range_ = range;
  started_ = false;
  index_version_.reset();
  stored_ = cache_.storage_cursor(range_);
  has_stored_ = stored_->next();
}

bool CacheScan::next() {
  if (!step()) return false;
  return !is_at_erasure() || pass_erasures();
}

bool CacheScan::step() {
  if (started_ && has_stored_ && stored_->key() == key_) has_stored_ = stored_->next();
  entry_ = next_pending();
  if (entry_ != nullptr && has_stored_ && precedes(stored_->key(), entry_->key())) entry_ = nullptr;
  if (entry_ == nullptr && !has_stored_) return false;
  key_.clear();
  key_.append(entry_ != nullptr ? entry_->key() : stored_->key());
  time_ = entry_ != nullptr ? entry_->time : stored_->stored().time;
  started_ = true;
  writes_ = cache_.writes();
  if (entry_ != nullptr) step_pending();
  return true;
}

bool CacheScan::pass_erasures() {
  constexpr int steps_worth_noting = 4;
  std::string first = key_;
  std::string last;
  int steps = 0;
  bool is_found = true;
  for (; is_found && is_at_erasure(); is_found = step(), ++steps) {
    last = key_;
    if (const auto run = cache_.erased_runs().around(key_)) go_past(*run);
  }
  if (range_.reverse) first.swap(last);
  if (steps >= steps_worth_noting) cache_.erased_runs().add(std::move(first), std::move(last));
  return is_found;
}

void CacheScan::go_past(const KeyRange& run) {
  range_.reverse ? void(range_.to = run.from) : void(range_.from = *run.to);
  started_ = false;
  index_version_.reset();
  if (!has_stored_ || !run.contains(stored_->key())) return;
  stored_ = cache_.storage_cursor(range_);
  has_stored_ = stored_->next();
}

const void* CacheScan::value() {
  // Finding the entry in a large cache takes longer than copying its bytes.
  if (entry_ == nullptr && (cache_.writes() != writes_ || !is_cheap_to_decode_))
    entry_ = cache_.peek(key_);
  if (entry_ != nullptr && entry_->is_present()) return cache_.value(*entry_);
  if (!decoded_) decoded_.emplace(cache_.codec());
  cache_.decode(key_, stored_->stored().value, decoded_->get());
  return decoded_->get();
}

CacheEntry* CacheScan::next_pending() {
  if (index_version_ != cache_.index_version()) seek_pending();
  return pending_ != index_.end() && range_.contains((*pending_)->key()) ? *pending_ : nullptr;
}

void CacheScan::seek_pending() {
  index_version_ = cache_.index_version();
  const std::string_view key = key_;
  if (!range_.reverse) {
    pending_ =
        started_ ? index_.upper_bound(key) : index_.lower_bound(std::string_view{range_.from});
    return;
  }
  pending_ = index_.end();
  if (started_) {
    pending_ = index_.lower_bound(key);
  } else if (range_.to) {
    pending_ = index_.lower_bound(std::string_view{*range_.to});
  }
  step_pending();
}

void CacheScan::step_pending() {
  if (!range_.reverse) {
    ++pending_;
  } else {
    pending_ = pending_ == index_.begin() ? index_.end() : std::prev(pending_);
  }
}

}  // namespace weir::detail
