#pragma once

#include "weir/test_driver.hpp"

namespace weir {

template <SerdeLike KS, SerdeLike VS>
inline TestTopic<typename KS::Value, typename VS::Value> TestDriver::topic(std::string name,
                                                                           const KS& key,
                                                                           const VS& value) {
  return {*this, std::move(name), key, value};
}

template <class Handle>
inline Handle TestDriver::store(const Store<Handle>& store, std::int32_t partition) {
  const auto& link = detail::Access::inner(store);
  return link.bind(find_store(link.graph, link.index, partition));
}

template <class Key, class Value>
inline void TestTopic<Key, Value>::write(const Key& key, const Value& value,
                                         std::optional<Timestamp> time) {
  write({key, value, time});
}

template <class Key, class Value>
inline void TestTopic<Key, Value>::write(TestRecord<Key, Value> record) {
  auto key = key_.to_bytes(record.key, {name_, true, &record.headers});
  auto value = value_.to_bytes(record.value, {name_, false, &record.headers});
  driver_->write(name_, {std::move(key), std::move(value), record.time, std::move(record.headers),
                         record.partition});
}

template <class Key, class Value>
inline std::vector<TestRecord<Key, Value>> TestTopic<Key, Value>::read() {
  std::vector<TestRecord<Key, Value>> records;
  while (const auto* raw = driver_->read(name_, next_)) {
    ++next_;
    Headers headers = raw->headers;
    records.push_back({key_.from_bytes(raw->key, {name_, true, &headers}),
                       value_.from_bytes(raw->value, {name_, false, &headers}), raw->time,
                       raw->headers, raw->partition});
  }
  return records;
}

}  // namespace weir
