#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "weir/detail/access.hpp"
#include "weir/detail/store_core.hpp"
#include "weir/detail/typed_store.hpp"
#include "weir/store_range.hpp"

// Each class here is a handle to one task's part of a store. KeyValueStore's comment has the rules
// that all of them share.

namespace weir {

/// The reading half of a KeyValueStore, and all that a global store offers.
template <class Key, class Value>
class ReadOnlyStore {
 protected:
  /// A `std::string_view` for keys that are strings, and otherwise a `const Key&`.
  using KeyArgument = detail::KeyArgument<Key>;

 public:
  /// The type that scans of this store return.
  using Range = StoreRange<Key, Value>;

  /// Returns a copy of the key's value, or nothing if there is no such key.
  [[nodiscard]] std::optional<Value> get(KeyArgument key) const;
  /// Returns a copy of the key's value with the entry's time, or nothing if there is no such key.
  [[nodiscard]] std::optional<Stamped<Value>> get_stamped(KeyArgument key) const;
  /// Returns whether the store has the key, without copying its value.
  [[nodiscard]] bool contains(KeyArgument key) const;

  /// Scans every entry, in order of the keys' bytes.
  [[nodiscard]] Range all(ScanOrder order = ScanOrder::ascending) const;

  /// Scans the keys from `from` to `to`, both included, in order of their bytes.
  [[nodiscard]] Range range(KeyArgument from, KeyArgument to,
                            ScanOrder order = ScanOrder::ascending) const;

  /// Scans the entries whose encoded key starts with `bytes`.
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

/// A handle to one task's part of a store of values by key. The rules below hold for every kind of
/// store.
///
/// A handle is cheap to copy, and is for use only within the calls of the processor that got it. A
/// write throws Error outside `init`, `process` and callbacks. Each entry has a time, which is that
/// of the present call unless the write gives another.
///
/// Keys may have any length, and are ordered by their encoded bytes. A value is encoded once a
/// commit, however often it changed, and is logged whole: keep what grows in a MapStore or a
/// ListStore. A value of over 64 MiB fails the task. So does one that its serde can no longer
/// decode, whatever the error policy.
template <class Key, class Value>
class KeyValueStore : public ReadOnlyStore<Key, Value> {
  using KeyArgument = detail::KeyArgument<Key>;

 public:
  /// The type that scans of this store return.
  using Range = StoreRange<Key, Value>;

  /// Sets the key's value, in place of any earlier one.
  void put(KeyArgument key, const Value& value, std::optional<Timestamp> time = {});

  /// Calls `change(Value&)` or `change(Value&, Update&)` on the entry itself, which starts as
  /// `Value{}` if it is new. Nothing is copied or encoded. A function that takes the value by copy
  /// or `const&` must return the new one.
  template <class Change>
  void update(KeyArgument key, Change change);

  /// Erases the key, and returns whether it was there.
  bool erase(KeyArgument key);

  /// Returns the `StoreOptions::time_to_live` that the store was declared with.
  [[nodiscard]] std::optional<Duration> time_to_live() const;

  /// Scans the entries that were written since the last commit and are still there, in order of
  /// their first write. It suits a `Context::before_commit` callback.
  [[nodiscard]] Range changed() const;

  /// Has `callback(key, value, time)` called for each entry that expires, with the time at which
  /// its life ended. Call this in `init`. It does nothing if the store has no time to live.
  template <class Callback>
  void on_expiry(Callback callback);

 private:
  friend struct detail::Access;
  explicit KeyValueStore(detail::StoreCore& core) : ReadOnlyStore<Key, Value>{core} {}
};

/// The base for store types of your own: see `Store::as`.
using ByteStore = KeyValueStore<std::string, std::string>;

/// Each key's values through time. The functions that it has from ReadOnlyStore read the latest
/// versions, and so do queries. The history reaches back from the highest time written, or from the
/// watermark while that lags.
template <class Key, class Value>
class VersionedStore : public ReadOnlyStore<Key, Value> {
  using KeyArgument = detail::KeyArgument<Key>;

 public:
  using ReadOnlyStore<Key, Value>::get;
  using ReadOnlyStore<Key, Value>::get_stamped;

  /// Returns the value that was in force at `as_of`. For a time before the history, only the key's
  /// latest version can be found.
  [[nodiscard]] std::optional<Value> get(KeyArgument key, Timestamp as_of) const;
  /// Returns the value that was in force at `as_of`, with the time from which it holds.
  [[nodiscard]] std::optional<Stamped<Value>> get_stamped(KeyArgument key, Timestamp as_of) const;

  /// Gives the key this value from `time` until its next version, in place of any version of the
  /// same time. A write that is older than the history is dropped, and counted as "expired window".
  Version put(KeyArgument key, const Value& value, std::optional<Timestamp> time = {});
  /// Adds a version in which the key has no value, by the same rules as `put`.
  Version erase(KeyArgument key, std::optional<Timestamp> time = {});

 private:
  friend struct detail::Access;
  explicit VersionedStore(detail::StoreCore& core) : ReadOnlyStore<Key, Value>{core} {}
};

/// Values by key and window. All windows have one size, so each is known by its start.
///
/// The store's clock is the highest start written to it, or the watermark while that lags. A window
/// that starts a whole retention before the clock has expired, and is no longer read. A write to it
/// returns false, and is counted as the drop "expired window".
template <class Key, class Value>
class WindowStore {
  using KeyArgument = detail::KeyArgument<Key>;

 public:
  /// The type that scans of this store return. Each entry's key is a Windowed.
  using Range = StoreRange<Key, Value, detail::ScannedBy::window>;

  /// Returns a copy of the key's value in the window that starts at exactly `start`, if it has one.
  [[nodiscard]] std::optional<Value> get(KeyArgument key, Timestamp start) const;
  /// Returns what `get` does, with the entry's own time, which need not be the window's start.
  [[nodiscard]] std::optional<Stamped<Value>> get_stamped(KeyArgument key, Timestamp start) const;

  /// Sets the key's value in the window that starts at `start`. Returns false if that has expired.
  /// In a store that keeps duplicates this adds an entry, and `get`, `update` and `erase` throw.
  bool put(KeyArgument key, Timestamp start, const Value& value,
           std::optional<Timestamp> time = {});

  /// Changes the key's value in the window that starts at `start`, as `KeyValueStore::update` does.
  /// Returns false if that window has expired.
  template <class Change>
  bool update(KeyArgument key, Timestamp start, Change change);

  /// Erases the key's window that starts at exactly `start`, and returns whether it was there.
  bool erase(KeyArgument key, Timestamp start);

  /// Scans one key's windows that start from `from` to `to`, both included, in order of start.
  [[nodiscard]] Range fetch(KeyArgument key, Timestamp from, Timestamp to,
                            ScanOrder order = ScanOrder::ascending) const;

  /// Scans every key's windows that start from `from` to `to`, in order of start and then key.
  [[nodiscard]] Range fetch_all(Timestamp from = {}, Timestamp to = Timestamp::max()) const;

  /// Scans the windows that were written since the last commit and are still there.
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
  /// The type that scans of this store return. Each entry's key is a Windowed.
  using Range = StoreRange<Key, Value, detail::ScannedBy::window>;

  /// Returns a copy of the value of the key's session with exactly that start and end, if any.
  [[nodiscard]] std::optional<Value> get(KeyArgument key, Window session) const;
  /// Sets a session's value. Returns false if the session has expired. It merges nothing: erase the
  /// sessions that this one replaces.
  bool put(KeyArgument key, Window session, const Value& value, std::optional<Timestamp> time = {});
  /// Erases the key's session with exactly that start and end, and returns whether it was there.
  bool erase(KeyArgument key, Window session);

  /// Scans one key's sessions that overlap the span from `from` to `to`, in order of end.
  [[nodiscard]] Range fetch(KeyArgument key, Timestamp from = {},
                            Timestamp to = Timestamp::max()) const;

  /// Scans every key's sessions that end from `from` to `to`, in order of end and then key.
  [[nodiscard]] Range fetch_all(Timestamp from = {}, Timestamp to = Timestamp::max()) const;

  /// Scans the sessions that were written since the last commit and are still there.
  [[nodiscard]] Range changed() const;

 private:
  friend struct detail::Access;
  explicit SessionStore(detail::StoreCore& core) : core_{&core} {}

  [[nodiscard]] detail::StoreKey locate(KeyArgument key, Window session) const;
  [[nodiscard]] Range range(std::unique_ptr<detail::Scan> scan) const;

  detail::StoreCore* core_;
};

/// Timers that survive restarts and moves. Each is a key and a time, and has a value too if the
/// store was declared with a value's serde. It fires once, when the store's clock reaches its time,
/// in order of time and then key.
///
/// A timer on stream time fires after the record that moves the clock to it, so that record still
/// sees the state that the timer would clear. A timer on the watermark fires before that record.
/// Either finds the stores as they were before time moved, with nothing newly expired.
template <class Key, class Value = Unit>
class TimerStore {
  using KeyArgument = detail::KeyArgument<Key>;
  static constexpr bool has_values = !std::same_as<Value, Unit>;

 public:
  /// Sets the function that is called for each timer that fires. Call this once, in `init`. What
  /// the callback forwards carries the timer's time. If it throws and the error policy skips that,
  /// all that it did is undone and the timer is spent.
  void on_timer(std::function<void(const Key&, Timestamp)> callback)
    requires(!has_values);
  /// Sets the function that is called for each timer that fires, in a store whose timers have
  /// values. Call this once, in `init`.
  void on_timer(std::function<void(const Key&, Timestamp, const Value&)> callback)
    requires has_values;

  /// Sets a timer. A key may have many, and setting the same one again changes nothing.
  void set(KeyArgument key, Timestamp time)
    requires(!has_values);
  /// Sets a timer with a value. Setting the same key and time again replaces the value.
  void set(KeyArgument key, Timestamp time, const Value& value)
    requires has_values;
  /// Sets a timer in place of all others of the key. The first use of `reset` or `pending` reads
  /// all timers to build an index by key, and from then on the store writes twice as much.
  void reset(KeyArgument key, Timestamp time)
    requires(!has_values);
  /// Sets a timer with a value in place of all others of the key. It needs the index by key too.
  void reset(KeyArgument key, Timestamp time, const Value& value)
    requires has_values;
  /// Cancels a timer, and returns whether it was set.
  bool cancel(KeyArgument key, Timestamp time);
  /// Returns the times of the key's timers, the earliest first. See `reset` for what that costs.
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
