#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "state/cache_scan.hpp"

namespace weir::detail {

/// The entries of a timer store, which lie by time. From its first `reset` on, it also keeps each
/// key's times as the value of a timer that never comes due. So they are logged, restored and
/// undone like the rest.
class Timers {
 public:
  struct Timer {
    std::string key;
    Timestamp time;
    std::string value = {};
  };
  struct Pending {
    std::int64_t count;
    /// `Timestamp::max()` if there is none.
    Timestamp earliest;
  };

  /// An entry with an empty key at this time says that the index is whole. No timer is this late.
  static constexpr Timestamp never = Timestamp::max() - Duration{1};

  /// Entries are dated with `call_time`.
  /// `added` counts the timers that it sets, less those that it removes.
  Timers(Cache& cache, const Timestamp& call_time, std::int64_t& added)
      : cache_{cache}, call_time_{call_time}, added_{added} {}

  void set(std::string_view key, Timestamp time, std::string_view value);
  bool cancel(std::string_view key, Timestamp time);
  void cancel_all(std::string_view key);
  /// In order. If it may not write, it may have to read all timers.
  std::vector<Timestamp> list(std::string_view key, bool may_write);
  /// The first call reads all timers.
  Pending pending();

  /// No timer is due before this.
  [[nodiscard]] Timestamp earliest() const { return earliest_; }
  /// `no_time` if there is none.
  Timestamp latest();
  /// Removes the first timer if it is due.
  std::optional<Timer> take(Timestamp now);

 private:
  std::string_view local_key(std::string_view key, Timestamp time);
  void write(CacheEntry& entry, std::string_view value);
  void remove(CacheEntry& entry, Timestamp time);
  CacheScan scan_timers() { return {cache_, {first_, std::string{local_key("", never)}}}; }
  bool is_indexed();
  void index_all();
  std::string times_of(std::string_view key);
  void set_listed(std::string_view key, Timestamp time, bool is_listed);

  Cache& cache_;
  const Timestamp& call_time_;
  std::int64_t& added_;
  std::optional<std::int64_t> count_at_start_;
  std::string local_key_;
  /// No timer lies below this key, which spares a search the fired ones.
  std::string first_;
  Timestamp earliest_;
  bool may_be_indexed_ = true;
};

}  // namespace weir::detail
