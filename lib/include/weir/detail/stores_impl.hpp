#pragma once

#include "weir/stores.hpp"

namespace weir {

template <class Key, class Value>
inline std::optional<Value> ReadOnlyStore<Key, Value>::get(KeyArgument key) const {
  return detail::read_value<Value>(*core_, locate(key));
}

template <class Key, class Value>
inline std::optional<Stamped<Value>> ReadOnlyStore<Key, Value>::get_stamped(KeyArgument key) const {
  return detail::read_stamped<Value>(*core_, locate(key));
}

template <class Key, class Value>
inline bool ReadOnlyStore<Key, Value>::contains(KeyArgument key) const {
  return core_->read(locate(key), nullptr).has_value();
}

template <class Key, class Value>
inline auto ReadOnlyStore<Key, Value>::all(ScanOrder order) const -> Range {
  return scan({}, {}, order);
}

template <class Key, class Value>
inline auto ReadOnlyStore<Key, Value>::range(KeyArgument from, KeyArgument to,
                                             ScanOrder order) const -> Range {
  const std::string first{locate(from).bytes};
  return scan(first, std::string{locate(to).bytes} + '\0', order);
}

template <class Key, class Value>
inline auto ReadOnlyStore<Key, Value>::prefix(std::string_view bytes, ScanOrder order) const
    -> Range {
  return scan(std::string{bytes}, detail::prefix_end(bytes), order);
}

template <class Key, class Value>
inline detail::StoreKey ReadOnlyStore<Key, Value>::locate(KeyArgument key) const {
  return {core_->encode_key<Key>(key)};
}

template <class Key, class Value>
inline auto ReadOnlyStore<Key, Value>::scan(const std::string& from,
                                            const std::optional<std::string>& to,
                                            ScanOrder order) const -> Range {
  return detail::Access::make<Range>(core_,
                                     core_->scan_keys(from, to, order == ScanOrder::descending));
}

template <class Key, class Value>
inline void KeyValueStore<Key, Value>::put(KeyArgument key, const Value& value,
                                           std::optional<Timestamp> time) {
  detail::write_value(this->core(), this->locate(key), value, time);
}

template <class Key, class Value>
template <class Change>
inline void KeyValueStore<Key, Value>::update(KeyArgument key, Change change) {
  detail::update_value<Value>(this->core(), this->locate(key), change);
}

template <class Key, class Value>
inline bool KeyValueStore<Key, Value>::erase(KeyArgument key) {
  return this->core().erase(this->locate(key));
}

template <class Key, class Value>
inline std::optional<Duration> KeyValueStore<Key, Value>::time_to_live() const {
  return this->core().time_to_live();
}

template <class Key, class Value>
inline auto KeyValueStore<Key, Value>::changed() const -> Range {
  return detail::Access::make<Range>(&this->core(), this->core().scan_changed());
}

template <class Key, class Value>
template <class Callback>
inline void KeyValueStore<Key, Value>::on_expiry(Callback callback) {
  detail::StoreCore& core = this->core();
  if (!core.time_to_live()) return;
  core.on_expiry([&core, callback](const detail::StoreKey& entry, const void* value) {
    Key key{};
    core.decode_key(entry.bytes, &key);
    callback(key, *static_cast<const Value*>(value), entry.window.start);
  });
}

template <class Key, class Value>
inline std::optional<Value> VersionedStore<Key, Value>::get(KeyArgument key,
                                                            Timestamp as_of) const {
  auto version = get_stamped(key, as_of);
  return version ? std::optional<Value>{std::move(version->value)} : std::nullopt;
}

template <class Key, class Value>
inline std::optional<Stamped<Value>> VersionedStore<Key, Value>::get_stamped(
    KeyArgument key, Timestamp as_of) const {
  Value value{};
  const auto time = this->core().read_as_of(this->locate(key).bytes, as_of, &value);
  if (!time) return std::nullopt;
  return Stamped<Value>{std::move(value), *time};
}

template <class Key, class Value>
inline Version VersionedStore<Key, Value>::put(KeyArgument key, const Value& value,
                                               std::optional<Timestamp> time) {
  return this->core().write_version(this->locate(key).bytes, &value, time);
}

template <class Key, class Value>
inline Version VersionedStore<Key, Value>::erase(KeyArgument key, std::optional<Timestamp> time) {
  return this->core().write_version(this->locate(key).bytes, nullptr, time);
}

template <class Key, class Value>
inline std::optional<Value> WindowStore<Key, Value>::get(KeyArgument key, Timestamp start) const {
  return detail::read_value<Value>(*core_, locate(key, start));
}

template <class Key, class Value>
inline std::optional<Stamped<Value>> WindowStore<Key, Value>::get_stamped(KeyArgument key,
                                                                          Timestamp start) const {
  return detail::read_stamped<Value>(*core_, locate(key, start));
}

template <class Key, class Value>
inline bool WindowStore<Key, Value>::put(KeyArgument key, Timestamp start, const Value& value,
                                         std::optional<Timestamp> time) {
  return detail::write_value(*core_, locate(key, start), value, time);
}

template <class Key, class Value>
template <class Change>
inline bool WindowStore<Key, Value>::update(KeyArgument key, Timestamp start, Change change) {
  return detail::update_value<Value>(*core_, locate(key, start), change);
}

template <class Key, class Value>
inline bool WindowStore<Key, Value>::erase(KeyArgument key, Timestamp start) {
  return core_->erase(locate(key, start));
}

template <class Key, class Value>
inline auto WindowStore<Key, Value>::fetch(KeyArgument key, Timestamp from, Timestamp to,
                                           ScanOrder order) const -> Range {
  return range(core_->scan_windows(
      {core_->encode_key<Key>(key), from, to, Timestamp::max(), order == ScanOrder::descending}));
}

template <class Key, class Value>
inline auto WindowStore<Key, Value>::fetch_all(Timestamp from, Timestamp to) const -> Range {
  return range(core_->scan_windows({std::nullopt, from, to}));
}

template <class Key, class Value>
inline auto WindowStore<Key, Value>::changed() const -> Range {
  return range(core_->scan_changed());
}

template <class Key, class Value>
inline detail::StoreKey WindowStore<Key, Value>::locate(KeyArgument key, Timestamp start) const {
  return {core_->encode_key<Key>(key), {start, start}};
}

template <class Key, class Value>
inline auto WindowStore<Key, Value>::range(std::unique_ptr<detail::Scan> scan) const -> Range {
  return detail::Access::make<Range>(core_, std::move(scan));
}

template <class Key, class Value>
inline std::optional<Value> SessionStore<Key, Value>::get(KeyArgument key, Window session) const {
  return detail::read_value<Value>(*core_, locate(key, session));
}

template <class Key, class Value>
inline bool SessionStore<Key, Value>::put(KeyArgument key, Window session, const Value& value,
                                          std::optional<Timestamp> time) {
  return detail::write_value(*core_, locate(key, session), value, time);
}

template <class Key, class Value>
inline bool SessionStore<Key, Value>::erase(KeyArgument key, Window session) {
  return core_->erase(locate(key, session));
}

template <class Key, class Value>
inline auto SessionStore<Key, Value>::fetch(KeyArgument key, Timestamp from, Timestamp to) const
    -> Range {
  return range(core_->scan_windows({core_->encode_key<Key>(key), from, Timestamp::max(), to}));
}

template <class Key, class Value>
inline auto SessionStore<Key, Value>::fetch_all(Timestamp from, Timestamp to) const -> Range {
  return range(core_->scan_windows({std::nullopt, from, to}));
}

template <class Key, class Value>
inline auto SessionStore<Key, Value>::changed() const -> Range {
  return range(core_->scan_changed());
}

template <class Key, class Value>
inline detail::StoreKey SessionStore<Key, Value>::locate(KeyArgument key, Window session) const {
  return {core_->encode_key<Key>(key), session};
}

template <class Key, class Value>
inline auto SessionStore<Key, Value>::range(std::unique_ptr<detail::Scan> scan) const -> Range {
  return detail::Access::make<Range>(core_, std::move(scan));
}

template <class Key, class Value>
inline void TimerStore<Key, Value>::on_timer(std::function<void(const Key&, Timestamp)> callback)
  requires(!has_values)
{
  listen([callback = std::move(callback)](const Key& key, Timestamp time, const void*) {
    callback(key, time);
  });
}

template <class Key, class Value>
inline void TimerStore<Key, Value>::on_timer(
    std::function<void(const Key&, Timestamp, const Value&)> callback)
  requires has_values
{
  listen([callback = std::move(callback)](const Key& key, Timestamp time, const void* value) {
    callback(key, time, *static_cast<const Value*>(value));
  });
}

template <class Key, class Value>
inline void TimerStore<Key, Value>::set(KeyArgument key, Timestamp time)
  requires(!has_values)
{
  core_->set_timer(locate(key, time), nullptr, false);
}

template <class Key, class Value>
inline void TimerStore<Key, Value>::set(KeyArgument key, Timestamp time, const Value& value)
  requires has_values
{
  core_->set_timer(locate(key, time), &value, false);
}

template <class Key, class Value>
inline void TimerStore<Key, Value>::reset(KeyArgument key, Timestamp time)
  requires(!has_values)
{
  core_->set_timer(locate(key, time), nullptr, true);
}

template <class Key, class Value>
inline void TimerStore<Key, Value>::reset(KeyArgument key, Timestamp time, const Value& value)
  requires has_values
{
  core_->set_timer(locate(key, time), &value, true);
}

template <class Key, class Value>
inline bool TimerStore<Key, Value>::cancel(KeyArgument key, Timestamp time) {
  return core_->erase(locate(key, time));
}

template <class Key, class Value>
inline std::vector<Timestamp> TimerStore<Key, Value>::pending(KeyArgument key) const {
  return core_->timers_of(core_->encode_key<Key>(key));
}

template <class Key, class Value>
inline void TimerStore<Key, Value>::listen(auto callback) {
  core_->on_timer([core = core_, callback = std::move(callback)](const detail::StoreKey& timer,
                                                                 const void* value) {
    Key key{};
    core->decode_key(timer.bytes, &key);
    callback(key, timer.window.start, value);
  });
}

template <class Key, class Value>
inline detail::StoreKey TimerStore<Key, Value>::locate(KeyArgument key, Timestamp time) const {
  return {core_->encode_key<Key>(key), {time, time}};
}

}  // namespace weir
