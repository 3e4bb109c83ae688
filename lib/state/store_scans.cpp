#include "state/store_scans.hpp"

#include <algorithm>
#include <tuple>

#include "base/clock.hpp"
#include "state/cache_scan.hpp"
#include "weir/serde.hpp"

namespace weir::detail {
namespace {

/// Turns local keys into the store's, and refuses to go on in a later call.
class StoreScan : public Scan {
 public:
  explicit StoreScan(const ScanSource& source)
      : source_{source}, call_{source.cache.ledger().call} {}

  bool next() final {
    if (source_.cache.ledger().call != call_) {
      throw Error{"a store's range was used after the call that made it"};
    }
    while (step()) {
      if (time() >= source_.earliest_entry) return true;
    }
    return false;
  }

  StoreKey key() final {
    return source_.layout.store_key(source_.layout.parse_local(local_key(), scratch_));
  }

  const void* value() final {
    if (!source_.verify_serdes) return held_value();
    if (!verified_) verified_.emplace(source_.cache.codec());
    source_.cache.round_trip(local_key(), held_value(), verified_->get());
    return verified_->get();
  }

 protected:
  virtual bool step() = 0;
  virtual const void* held_value() = 0;
  [[nodiscard]] virtual std::string_view local_key() const = 0;
  [[nodiscard]] const ScanSource& source() const { return source_; }

 private:
  ScanSource source_;
  std::uint64_t call_;
  std::string scratch_;
  std::optional<ValueBox> verified_;
};

/// A scan whose place is that of a CacheScan.
class RangeScan : public StoreScan {
 public:
  using StoreScan::StoreScan;

  [[nodiscard]] Timestamp time() const final { return range_->time(); }

  void open(const KeyRange& range) {
    range_ ? range_->restart(range) : void(range_.emplace(source().cache, range));
  }

 protected:
  bool step() override { return range_ && range_->next(); }
  const void* held_value() final { return range_->value(); }
  [[nodiscard]] std::string_view local_key() const final { return range_->key(); }

 private:
  std::optional<CacheScan> range_;
};

/// A scan whose place is a cached entry.
class EntryScan : public StoreScan {
 public:
  using StoreScan::StoreScan;

  [[nodiscard]] Timestamp time() const final { return entry_->time; }

 protected:
  const void* held_value() final { return source().cache.value(*entry_); }
  bool visit(CacheEntry& entry) {
    entry_ = &entry;
    return entry.is_present();
  }
  [[nodiscard]] std::string_view local_key() const final { return entry_->key(); }

 private:
  CacheEntry* entry_ = nullptr;
};

class ListScan final : public EntryScan {
 public:
  ListScan(const ScanSource& source, std::string prefix, std::int64_t count)
      : EntryScan{source}, local_{std::move(prefix)}, prefix_size_{local_.size()}, count_{count} {}

 protected:
  bool step() override {
    while (next_ < count_) {
      local_.resize(prefix_size_);
      OrderedForm::append(next_++, local_);
      if (visit(source().cache.load(local_))) return true;
    }
    return false;
  }

 private:
  std::string local_;
  std::size_t prefix_size_;
  std::int64_t count_;
  std::int64_t next_ = 0;
};

/// Each key's latest version, unless that is an erasure.
class LatestVersions final : public RangeScan {
 public:
  LatestVersions(const ScanSource& source, const KeyRange& keys)
      : RangeScan{source}, rest_{KeyLayout::versions_of(keys.from), {}, keys.reverse} {
    if (keys.to) rest_.to = KeyLayout::versions_of(*keys.to);
  }

 protected:
  bool step() override {
    for (;;) {
      CacheScan next{source().cache, rest_};
      if (!next.next()) return false;
      const std::string first{KeyLayout::without_time(next.key())};
      const std::string end = prefix_end(first).value_or("");
      rest_.reverse ? void(rest_.to = first) : void(rest_.from = end);
      open({first, end, true});
      if (RangeScan::step() && time() != erasure_time) return true;
    }
  }

 private:
  KeyRange rest_;
};

/// The segments that overlap a span of time, one after another.
class Segments {
 public:
  Segments(const ScanSource& source, const StoreCore::WindowQuery& query)
      : from{std::max(millis(query.from), source.earliest_window)},
        to{std::min(millis(query.to), source.latest_window)},
        cache_{source.cache},
        first_{source.layout.segment_of(from)},
        last_{from <= to ? source.layout.segment_of(to) : first_ - 1},
        reverse_{query.reverse} {}

  std::optional<std::int64_t> next() {
    constexpr std::int64_t few = 2;
    if (last_ - first_ > few && --steps_until_skip_ <= 0 && !skip_empty()) last_ = first_ - 1;
    if (first_ > last_) return std::nullopt;
    return reverse_ ? last_-- : first_++;
  }

  static KeyRange span(std::int64_t first, std::int64_t last, bool reverse = false) {
    return {KeyLayout::segment_start(first), prefix_end(KeyLayout::segment_start(last)), reverse};
  }

  const std::int64_t from;
  const std::int64_t to;

 private:
  bool skip_empty() {
    CacheScan scan{cache_, span(first_, last_, reverse_)};
    if (!scan.next()) return false;
    const std::int64_t found = KeyLayout::segment_of_local(scan.key());
    // Where segments are dense, looking for gaps would double the seeks.
    constexpr int dense_stretch = 16;
    if (std::exchange(reverse_ ? last_ : first_, found) == found) steps_until_skip_ = dense_stretch;
    return true;
  }

  Cache& cache_;
  std::int64_t first_;
  std::int64_t last_;
  int steps_until_skip_ = 0;
  bool reverse_;
};

class OneKeyWindows final : public RangeScan {
 public:
  OneKeyWindows(const ScanSource& source, const StoreCore::WindowQuery& query, std::string_view key)
      : RangeScan{source},
        segments_{source, query},
        keys_{KeyLayout::position(0, key, static_cast<std::uint64_t>(segments_.from)),
              KeyLayout::position(0, key, static_cast<std::uint64_t>(segments_.to) + 1),
              query.reverse},
        latest_start_{query.latest_start} {}

 protected:
  bool step() override {
    for (;;) {
      while (RangeScan::step()) {
        if (key().window.start <= latest_start_) return true;
      }
      const auto segment = segments_.next();
      if (!segment) return false;
      KeyLayout::move_to_segment(*segment, keys_.from);
      KeyLayout::move_to_segment(*segment, keys_.to.value());
      open(keys_);
    }
  }

 private:
  Segments segments_;
  KeyRange keys_;
  Timestamp latest_start_;
};

/// One key's sessions, from its SessionList.
class ListedSessions final : public EntryScan {
 public:
  ListedSessions(const ScanSource& source, const StoreCore::WindowQuery& query,
                 std::string_view key)
      : EntryScan{source},
        place_{std::max(millis(query.from), source.earliest_window), -1},
        latest_end_{source.latest_window},
        latest_start_{millis(query.latest_start)} {
    source.layout.append_local({key}, local_);
    list_ = &source.cache.session_lists().of(local_);
  }

  /// False if there are so many that a caller who wants only the first had better seek.
  bool complete_list(std::string_view key) {
    if (list_->from && *list_->from <= place_.first) return true;
    if (place_.first <= list_->crowded_from) return false;
    source().cache.pending_index();
    constexpr int most_gathered = 16;
    OneKeyWindows scan{source(), {key, timestamp(place_.first), Timestamp::max()}, key};
    for (int count = 0; scan.next(); ++count) {
      if (count == most_gathered) {
        list_->crowded_from = place_.first;
        return false;
      }
      const Window session = scan.key().window;
      source().cache.session_lists().add(*list_, {millis(session.end), millis(session.start)});
    }
    list_->from = place_.first;
    return true;
  }

 protected:
  bool step() override {
    auto& places = list_->places;
    for (auto next = places.upper_bound(place_);
         next != places.end() && next->first <= latest_end_;) {
      place_ = *next;
      if (place_.second > latest_start_) {
        ++next;
        continue;
      }
      source().layout.move_to(place_.first, place_.second, local_);
      if (visit(source().cache.load(local_))) return true;
      next = places.erase(next);
    }
    return false;
  }

 private:
  SessionList::Place place_;
  std::int64_t latest_end_;
  std::int64_t latest_start_;
  std::string local_;
  SessionList* list_ = nullptr;
};

/// Takes a large segment a stretch at a time, and caches none of it, so its memory is bounded.
class AllWindows final : public StoreScan {
 public:
  AllWindows(const ScanSource& source, const StoreCore::WindowQuery& query)
      : StoreScan{source}, segments_{source, query} {}

  [[nodiscard]] Timestamp time() const override {
    return entry_ != nullptr ? entry_->time : uncached_->time();
  }

 protected:
  bool step() override {
    while (!order_ || !step_in_stretch()) {
      if (order_ && order_->horizon && order_->horizon->first <= segments_.to) {
        // Writes may have pushed the horizon back past this scan.
        const TimeOrder::Place next{place_.first,
                                    is_place_done_ ? place_.second + '\0' : place_.second};
        open(order_->segment, TimeOrder::Place{std::max(*order_->horizon, next)});
      } else if (const auto segment = segments_.next()) {
        open(*segment, {segments_.from, {}});
      } else {
        return false;
      }
    }
    return true;
  }
  const void* held_value() override {
    return entry_ != nullptr ? source().cache.value(*entry_) : uncached_->value();
  }
  [[nodiscard]] std::string_view local_key() const override { return place_.second; }

 private:
  void open(std::int64_t segment, const TimeOrder::Place& from) {
    order_ = source().cache.time_orders().find(segment, from);
    if (!order_) gather(segment, from);
    additions_ = order_->additions;
    place_ = from;
    is_place_done_ = false;
    is_large_ = is_large_ || order_->horizon;
  }

  bool step_in_stretch() {
    auto& places = order_->places;
    for (auto next = is_place_done_ ? places.upper_bound(place_) : places.lower_bound(place_);
         next != places.end() && next->first.first <= segments_.to;) {
      place_ = next->first;
      is_place_done_ = true;
      if (next->second > additions_) {
        ++next;
      } else if (visit(place_.second)) {
        return true;
      } else {
        next = places.erase(next);
      }
    }
    return false;
  }

  bool visit(const std::string& local) {
    entry_ = is_large_ ? nullptr : &source().cache.load(local);
    if (entry_ != nullptr) return entry_->is_present();
    const KeyRange only{local, local + '\0'};
    uncached_ ? uncached_->restart(only) : void(uncached_.emplace(source().cache, only));
    return uncached_->next();
  }

  void gather(std::int64_t segment, const TimeOrder::Place& from) {
    Cache& cache = source().cache;
    order_ = std::make_shared<TimeOrder>(TimeOrder{segment, cache.time_orders().stretch(), from});
    bool has_earlier = false;
    if (from.second.empty() || !gather_same_time(from)) {
      std::size_t count = 0;
      for (CacheScan scan{cache, Segments::span(segment, segment)}; scan.next(); ++count) {
        has_earlier = has_earlier || KeyLayout::time_of_local(scan.key()) < from.first;
        order_->add(scan.key());
      }
      cache.time_orders().on_segment_size(count);
    }
    const auto& places = order_->places;
    if (has_earlier || order_->horizon ||
        (!places.empty() && places.rbegin()->first.first > segments_.to))
      cache.time_orders().keep(order_);
  }

  /// Windows that start together lie in order, so a stretch of them needs no pass over the segment.
  bool gather_same_time(const TimeOrder::Place& from) {
    const KeyRange rest{from.second, Segments::span(order_->segment, order_->segment).to};
    for (CacheScan scan{source().cache, rest}; !order_->horizon && scan.next();) {
      if (KeyLayout::time_of_local(scan.key()) == from.first) order_->add(scan.key());
    }
    return order_->horizon.has_value();
  }

  Segments segments_;
  std::shared_ptr<TimeOrder> order_;
  std::uint64_t additions_ = 0;
  TimeOrder::Place place_;
  bool is_place_done_ = false;
  bool is_large_ = false;
  CacheEntry* entry_ = nullptr;
  std::optional<CacheScan> uncached_;
};

class ChangedScan final : public EntryScan {
 public:
  explicit ChangedScan(const ScanSource& source)
      : EntryScan{source}, end_{source.cache.dirty().size()} {}

 protected:
  bool step() override {
    // Windows that have expired meanwhile are given too: nobody has seen their last value yet.
    while (next_ < end_) {
      if (visit(source().cache.walk_dirty(next_++))) return true;
    }
    return false;
  }

 private:
  std::size_t next_ = 0;
  std::size_t end_;
};

}  // namespace

std::unique_ptr<Scan> make_key_scan(const ScanSource& source, const KeyRange& range) {
  auto scan = std::make_unique<RangeScan>(source);
  scan->open(range);
  return scan;
}

std::unique_ptr<Scan> make_list_scan(const ScanSource& source, std::string prefix,
                                     std::int64_t count) {
  return std::make_unique<ListScan>(source, std::move(prefix), count);
}

std::unique_ptr<Scan> make_latest_versions_scan(const ScanSource& source, const KeyRange& keys) {
  return std::make_unique<LatestVersions>(source, keys);
}

std::unique_ptr<Scan> make_window_scan(const ScanSource& source,
                                       const StoreCore::WindowQuery& query) {
  if (!query.key) return std::make_unique<AllWindows>(source, query);
  if (source.layout.is_of_sessions() && query.to == Timestamp::max() && !query.reverse) {
    auto scan = std::make_unique<ListedSessions>(source, query, *query.key);
    if (scan->complete_list(*query.key)) return scan;
  }
  return std::make_unique<OneKeyWindows>(source, query, *query.key);
}

std::unique_ptr<Scan> make_changed_scan(const ScanSource& source) {
  return std::make_unique<ChangedScan>(source);
}

}  // namespace weir::detail
