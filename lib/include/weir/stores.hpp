#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "weir/detail/access.hpp"
#include "weir/detail/store_core.hpp"
#include "weir/detail/typed_store.hpp"
#include "weir/store_range.hpp"

// A handle is one task's part of a store. It is cheap to copy, and is for use only within the calls
// of the processor that it was given to. Keys are ordered by their encoded bytes. Any key works,
// whatever its length.

namespace weir {

/// The reading half of a key-value store, and all that a global store offers.
template <class Key, class Value>
class ReadOnlyStore {
 protected:
  /// A `std::string_view` for keys that are strings, and otherwise a `const Key&`.
  using KeyArgument = detail::KeyArgument<Key>;

 public:
  /// What its scans give.
  using Range = StoreRange<Key, Value>;

  /// A copy, or empty if there is no such key.
  [[nodiscard]] std::optional<Value> get(KeyArgument key) const;
  /// As `get`, with the entry's time.
  [[nodiscard]] std::optional<Stamped<Value>> get_stamped(KeyArgument key) const;
  /// As `get`, but it copies nothing.
  [[nodiscard]] bool contains(KeyArgument key) const;

  /// Every entry, in order of the keys' bytes.
  [[nodiscard]] Range all(ScanOrder order = ScanOrder::ascending) const;

  /// Both ends are included.
  [[nodiscard]] Range range(KeyArgument from, KeyArgument to,
                            ScanOrder order = ScanOrder::ascending) const;

  /// The entries whose encoded key starts with these bytes.
  [[nodiscard]] Range prefix(std::string_view bytes, ScanOrder order = ScanOrder::ascending) const;

 protected:
  /// @cond
  friend struct detail::Access;
  explicit ReadOnlyStore(detail::StoreCore& core) : core_{&core} {}

  [[nodiscard]] detail::StoreCore& core() const { return *core_; }
  [[nodiscard]] detail::StoreKey locate(KeyArgument key) const;
  /// @endcond

 private:
  [[nodiscard]] Range scan(const std::string& from, const std::optional<std::string>& to,
                           ScanOrder order) const;

  detail::StoreCore* core_;
};

/// Values by key. A write takes the time of the present call unless it is given one, and throws
/// Error outside `init`, `process` and callbacks.
template <class Key, class Value>
class KeyValueStore : public ReadOnlyStore<Key, Value> {
  using KeyArgument = detail::KeyArgument<Key>;

 public:
  /// What its scans give.
  using Range = StoreRange<Key, Value>;

  /// Replaces any earlier value.
  void put(KeyArgument key, const Value& value, std::optional<Timestamp> time = {});

  /// Calls `change(Value&)` or `change(Value&, Update&)` on the entry itself, which starts as
  /// `Value{}` if it is new. Nothing is copied or encoded. A function that takes the value by copy
  /// or `const&` must return the new one.
  template <class Change>
  void update(KeyArgument key, Change change);

  /// Whether there was such an entry.
  bool erase(KeyArgument key);

  /// That of its options.
  [[nodiscard]] std::optional<Duration> time_to_live() const;

  /// The entries written since the last commit and still there, in order of first write.
  [[nodiscard]] Range changed() const;

  /// Call it in `init`. If the store has a time to live, `callback(key, value, time)` then gets
  /// each entry that the watermark has erased, and the time at which its life ended.
  template <class Callback>
  void on_expiry(Callback callback);

 private:
  friend struct detail::Access;
  explicit KeyValueStore(detail::StoreCore& core) : ReadOnlyStore<Key, Value>{core} {}
};

/// The base for store types of your own: see `Store::as`.
using ByteStore = KeyValueStore<std::string, std::string>;

/// Each key's values through time. What it has of a ReadOnlyStore reads the latest versions. The
/// history reaches back from the highest time written, or from the watermark while that lags.
template <class Key, class Value>
class VersionedStore : public ReadOnlyStore<Key, Value> {
  using KeyArgument = detail::KeyArgument<Key>;

 public:
  using ReadOnlyStore<Key, Value>::get;
  using ReadOnlyStore<Key, Value>::get_stamped;

  /// The version that was in force at `as_of`. Before the history, only the latest is found.
  [[nodiscard]] std::optional<Value> get(KeyArgument key, Timestamp as_of) const;
  /// As `get`, with the time from which that version holds.
  [[nodiscard]] std::optional<Stamped<Value>> get_stamped(KeyArgument key, Timestamp as_of) const;

  /// Both hold from `time` until the key's next version, and replace one of the same time.
  Version put(KeyArgument key, const Value& value, std::optional<Timestamp> time = {});
  /// As `put`: from `time` on, the key has no value.
  Version erase(KeyArgument key, std::optional<Timestamp> time = {});

 private:
  friend struct detail::Access;
  explicit VersionedStore(detail::StoreCore& core) : ReadOnlyStore<Key, Value>{core} {}
};

/// Values by key and window start. The store's clock is the highest start written to it, or the
/// watermark while that lags. A window that starts a whole retention before the clock has expired.
/// It is no longer read, and a write to it returns false and is counted as a drop.
template <class Key, class Value>
class WindowStore {
  using KeyArgument = detail::KeyArgument<Key>;

 public:
  /// What its scans give. Each key is Windowed.
  using Range = StoreRange<Key, Value, detail::ScannedBy::window>;

  /// A copy of the key's value in the window that starts at exactly `start`.
  [[nodiscard]] std::optional<Value> get(KeyArgument key, Timestamp start) const;
  /// As `get`, with the entry's own time, which is not the window's.
  [[nodiscard]] std::optional<Stamped<Value>> get_stamped(KeyArgument key, Timestamp start) const;

  /// Sets the key's value in the window that starts at `start`. False if that has expired. In a
  /// store that keeps duplicates this adds an entry, and `get`, `update` and `erase` throw.
  bool put(KeyArgument key, Timestamp start, const Value& value,
           std::optional<Timestamp> time = {});

  /// As `KeyValueStore::update`, in the window that starts at `start`. False if that has expired.
  template <class Change>
  bool update(KeyArgument key, Timestamp start, Change change);

  /// Whether the key had a window that starts at exactly `start`.
  bool erase(KeyArgument key, Timestamp start);

  /// One key's windows that start from `from` to `to`, both included, by start.
  [[nodiscard]] Range fetch(KeyArgument key, Timestamp from, Timestamp to,
                            ScanOrder order = ScanOrder::ascending) const;

  /// Every key's windows that start from `from` to `to`, by start and then key.
  [[nodiscard]] Range fetch_all(Timestamp from = {}, Timestamp to = Timestamp::max()) const;

  /// As `KeyValueStore::changed`.
  [[nodiscard]] Range changed() const;

 private:
  friend struct detail::Access;
  explicit WindowStore(detail::StoreCore& core) : core_{&core} {}

  [[nodiscard]] detail::StoreKey locate(KeyArgument key, Timestamp start) const;
  [[nodiscard]] Range range(std::unique_ptr<detail::Scan> scan) const;

  detail::StoreCore* core_;
};

/// Values by key and session. Sessions expire as a WindowStore's windows do, but by their end.
template <class Key, class Value>
class SessionStore {
  using KeyArgument = detail::KeyArgument<Key>;

 public:
  /// What its scans give. Each key is Windowed.
  using Range = StoreRange<Key, Value, detail::ScannedBy::window>;

  /// Of the session with exactly that start and end.
  [[nodiscard]] std::optional<Value> get(KeyArgument key, Window session) const;
  /// False if the session has expired. It merges nothing: erase the sessions that it replaces.
  bool put(KeyArgument key, Window session, const Value& value, std::optional<Timestamp> time = {});
  /// Whether there was such a session.
  bool erase(KeyArgument key, Window session);

  /// One key's sessions that overlap the span from `from` to `to`, by end.
  [[nodiscard]] Range fetch(KeyArgument key, Timestamp from = {},
                            Timestamp to = Timestamp::max()) const;

  /// Every key's sessions that end from `from` to `to`, by end and then key.
  [[nodiscard]] Range fetch_all(Timestamp from = {}, Timestamp to = Timestamp::max()) const;

  /// As `KeyValueStore::changed`.
  [[nodiscard]] Range changed() const;

 private:
  friend struct detail::Access;
  explicit SessionStore(detail::StoreCore& core) : core_{&core} {}

  [[nodiscard]] detail::StoreKey locate(KeyArgument key, Window session) const;
  [[nodiscard]] Range range(std::unique_ptr<detail::Scan> scan) const;

  detail::StoreCore* core_;
};

/// A set of (key, time) pairs that survives restarts. Each fires once, when the store's clock
/// reaches its time, in order of time and then key. With a `Value`, each has one.
template <class Key, class Value = Unit>
class TimerStore {
  using KeyArgument = detail::KeyArgument<Key>;
  static constexpr bool has_values = !std::same_as<Value, Unit>;

 public:
  /// Call this once, in `init`. What the callback forwards carries the timer's time.
  void on_timer(std::function<void(const Key&, Timestamp)> callback)
    requires(!has_values);
  /// The same, for timers with values.
  void on_timer(std::function<void(const Key&, Timestamp, const Value&)> callback)
    requires has_values;

  /// Setting the same pair again changes nothing. A key may have many timers.
  void set(KeyArgument key, Timestamp time)
    requires(!has_values);
  /// Setting the same pair again replaces its value.
  void set(KeyArgument key, Timestamp time, const Value& value)
    requires has_values;
  /// Sets it in place of all others of the key. The first call reads all of the store's timers.
  void reset(KeyArgument key, Timestamp time)
    requires(!has_values);
  /// The same, for timers with values.
  void reset(KeyArgument key, Timestamp time, const Value& value)
    requires has_values;
  /// Whether that timer was set.
  bool cancel(KeyArgument key, Timestamp time);
  /// The times of the key's timers, the earliest first. The first call reads all of the store's.
  [[nodiscard]] std::vector<Timestamp> pending(KeyArgument key) const;

 private:
  friend struct detail::Access;
  explicit TimerStore(detail::StoreCore& core) : core_{&core} {}

  void listen(auto callback);
  [[nodiscard]] detail::StoreKey locate(KeyArgument key, Timestamp time) const;

  detail::StoreCore* core_;
};

}  // namespace weir

#include "weir/detail/stores_impl.hpp"
