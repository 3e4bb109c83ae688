#pragma once

// The steps of a Table, except for its joins.

#include <optional>
#include <string>
#include <utility>

#include "weir/detail/own.hpp"
#include "weir/detail/own_stores.hpp"
#include "weir/detail/regroup.hpp"
#include "weir/fluent/table.hpp"
#include "weir/stock/throttle.hpp"

namespace weir {

template <class Key, class Value>
Stream<Key, std::optional<Value>> Table<Key, Value>::to_stream() const {
  Stream<Key, std::optional<Value>> stream{*topology_, values_};
  stream.key_ = key_;
  stream.value_ = value_;
  return stream;
}

template <class Key, class Value>
void Table<Key, Value>::to(const std::string& topic, const SerdeLike auto& key,
                           const SerdeLike auto& value) const {
  to_stream().to(topic, key, serde::nullable(value));
}

template <class Key, class Value>
auto Table<Key, Value>::store() const -> const Rows& {
  if (detail::Access::inner(rows_).graph == nullptr)
    throw UsageError{"this table has no store; call materialize to give it one"};
  return rows_;
}

template <class Key, class Value>
Store<VersionedStore<Key, Value>> Table<Key, Value>::versions() const {
  if (!history_) throw UsageError{"this table has no versions; make it with to_versioned_table"};
  return detail::store_as<VersionedStore<Key, Value>>(rows_);
}

template <class Key, class Value>
Table<Key, Value> Table<Key, Value>::with_value_serde(const SerdeLike auto& serde) const {
  Table copy = *this;
  copy.value_ = serde;
  return copy;
}

template <class Key, class Value>
Table<Key, Value> Table<Key, Value>::materialize(const std::string& name,
                                                 StoreOptions options) const {
  Table stored = to_stream().to_table(name, std::move(options));
  detail::Access::inner(*topology_)->mark_table_follower();
  return stored;
}

template <class Key, class Value>
template <class Test>
Table<Key, Value> Table<Key, Value>::filter(Test test) const {
  constexpr bool fits = detail::Tests<Test, Key, Value>;
  static_assert(fits, "weir: filter takes bool(const Key&, const Value&) const");
  if constexpr (fits) {
    const auto keep = [test = std::move(test)](const Key& key, const Value& value) {
      return test(key, value) ? std::optional{value} : std::nullopt;
    };
    return derived(topology_->processor<stock::MapRows<Key, Value, Value>>(
                       topology_->unused_name("filter"), changes_, keep, true),
                   value_);
  } else {
    return *this;
  }
}

template <class Key, class Value>
template <class Test>
Table<Key, Value> Table<Key, Value>::filter_not(Test test) const {
  constexpr bool fits = detail::Tests<Test, Key, Value>;
  static_assert(fits, "weir: filter_not takes bool(const Key&, const Value&) const");
  if constexpr (fits) {
    return filter(
        [test = std::move(test)](const Key& key, const Value& value) { return !test(key, value); });
  } else {
    return *this;
  }
}

template <class Key, class Value>
template <class Function>
auto Table<Key, Value>::map_values(Function function) const {
  constexpr bool fits = detail::Gives<Function, Key, Value>;
  static_assert(fits, "weir: map_values takes NewValue(const Key&, const Value&) const");
  if constexpr (fits) {
    using Result = detail::Bare<detail::ResultOf<Function, Key, Value>>;
    return derived(topology_->processor<stock::MapRows<Key, Value, Result>>(
                       topology_->unused_name("map-values"), changes_, function, false),
                   detail::usual_serde<Result>());
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
Table<Key, Value> Table<Key, Value>::throttle(const std::string& name, Duration interval) const {
  detail::check_spans(name, {interval});
  const Serde<Key> key = detail::need(key_, "key", name);
  const auto buffer = detail::buffer_of(
      *topology_, name, Serde<Value>{detail::need(value_, "value", name)},
      detail::by_input_key(*topology_, changes_, key, {.partition_key = detail::throttled_key}));
  return derived(topology_->processor<stock::Throttle<Key, Value>>(
                     name, changes_, buffer, key, detail::need(value_, "value", name), interval),
                 value_);
}

template <class Key, class Value>
template <class Function>
auto Table<Key, Value>::group_by(Function function) const {
  constexpr bool fits = detail::Gives<Function, Key, Value>;
  static_assert(fits, "weir: group_by takes Group(const Key&, const Value&) const");
  if constexpr (fits) {
    return regroup(
        std::move(function), [](const Key&, const Value& value) { return value; }, value_);
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <class Function, class ValueOf>
auto Table<Key, Value>::group_by(Function function, ValueOf value_of) const {
  constexpr bool fits = detail::Gives<Function, Key, Value> && detail::Gives<ValueOf, Key, Value>;
  static_assert(fits, "weir: both functions of group_by take (const Key&, const Value&) const");
  if constexpr (fits) {
    using Mapped = detail::Bare<detail::ResultOf<ValueOf, Key, Value>>;
    return regroup(std::move(function), std::move(value_of), detail::usual_serde<Mapped>());
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
Store<detail::RowFinder<Key, Value>> Table<Key, Value>::row_finder() const {
  using Finder = detail::RowFinder<Key, Value>;
  const auto& link = detail::Access::inner(store());
  return detail::Access::make<Store<Finder>>(detail::StoreLink<Finder>{
      link.graph, link.index, [has_versions = history_.has_value()](detail::StoreCore& core) {
        return Finder{core, has_versions};
      }});
}

template <class Key, class Value>
template <class P, class Result>
Table<Key, Result> Table<Key, Value>::derived(const Node<P>& node,
                                              detail::MaybeSerde<Result> value) const {
  return {*topology_, node, key_, std::move(value)};
}

template <class Key, class Value>
template <class GroupOf, class ValueOf, class Mapped>
auto Table<Key, Value>::regroup(GroupOf group_of, ValueOf value_of,
                                const detail::MaybeSerde<Mapped>& serde) const {
  using Group = detail::Bare<detail::ResultOf<GroupOf, Key, Value>>;
  const auto node = topology_->processor<detail::Regroup<Key, Value, Group, Mapped>>(
      topology_->unused_name("regroup"), changes_, std::move(group_of), std::move(value_of));
  return detail::Own::make<GroupedTable<Group, Mapped>>(*topology_, node.output(), serde);
}

}  // namespace weir
