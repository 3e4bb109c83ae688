#pragma once

// How a Stream wires its joins.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "weir/detail/grace_join.hpp"
#include "weir/detail/own_stores.hpp"
#include "weir/detail/placement_check.hpp"
#include "weir/detail/waiting_join.hpp"
#include "weir/fluent/stream.hpp"
#include "weir/stock/lookup_join.hpp"
#include "weir/stock/stream_join.hpp"

namespace weir {

template <class Key, class Value>
template <class Right, class Function>
auto Stream<Key, Value>::join(const std::string& name, const Stream<Key, Right>& right,
                              JoinWindow window, Function joiner) const {
  return join_stream<JoinKind::inner>(name, right, window, std::move(joiner));
}

template <class Key, class Value>
template <class Right, class Function>
auto Stream<Key, Value>::left_join(const std::string& name, const Stream<Key, Right>& right,
                                   JoinWindow window, Function joiner) const {
  return join_stream<JoinKind::left>(name, right, window, std::move(joiner));
}

template <class Key, class Value>
template <class Right, class Function>
auto Stream<Key, Value>::outer_join(const std::string& name, const Stream<Key, Right>& right,
                                    JoinWindow window, Function joiner) const {
  return join_stream<JoinKind::outer>(name, right, window, std::move(joiner));
}

template <class Key, class Value>
template <class Row, class Function>
auto Stream<Key, Value>::join(const std::string& name, const Table<BareKey, Row>& table,
                              Function joiner) const {
  return placed(name).template join_table<JoinKind::inner>(name, table, std::move(joiner));
}

template <class Key, class Value>
template <class Row, class Function>
auto Stream<Key, Value>::left_join(const std::string& name, const Table<BareKey, Row>& table,
                                   Function joiner) const {
  return placed(name).template join_table<JoinKind::left>(name, table, std::move(joiner));
}

template <class Key, class Value>
template <class Row, class Function>
auto Stream<Key, Value>::join(const std::string& name, const Table<BareKey, Row>& table,
                              Duration grace, Function joiner) const {
  return placed(name).template join_later<JoinKind::inner>(name, table, grace, std::move(joiner));
}

template <class Key, class Value>
template <class Row, class Function>
auto Stream<Key, Value>::left_join(const std::string& name, const Table<BareKey, Row>& table,
                                   Duration grace, Function joiner) const {
  return placed(name).template join_later<JoinKind::left>(name, table, grace, std::move(joiner));
}

template <class Key, class Value>
template <class Row, class Function>
auto Stream<Key, Value>::join_when_present(const std::string& name,
                                           const Table<BareKey, Row>& table,
                                           Function joiner) const {
  return placed(name).join_waiting(name, table, std::move(joiner));
}

template <class Key, class Value>
template <class RowKey, class Row, class KeyOf, class Function>
auto Stream<Key, Value>::join(const GlobalTable<RowKey, Row>& table, KeyOf key_of,
                              Function joiner) const {
  return look_up<JoinKind::inner, RowKey, Row>(topology_->unused_name("join"), table, joiner,
                                               key_of);
}

template <class Key, class Value>
template <class RowKey, class Row, class KeyOf, class Function>
auto Stream<Key, Value>::left_join(const GlobalTable<RowKey, Row>& table, KeyOf key_of,
                                   Function joiner) const {
  return look_up<JoinKind::left, RowKey, Row>(topology_->unused_name("left-join"), table, joiner,
                                              key_of);
}

template <class Key, class Value>
template <stock::JoinKind Kind, class Row, class Function>
auto Stream<Key, Value>::join_table(const std::string& name, const Table<BareKey, Row>& table,
                                    Function joiner) const {
  detail::check_placements(*topology_, name, flow_, table.values_);
  return look_up<Kind, BareKey, Row>(name, table.row_finder(), std::move(joiner));
}

template <class Key, class Value>
template <stock::JoinKind Kind, class Row, class Function>
auto Stream<Key, Value>::join_later(const std::string& name, const Table<BareKey, Row>& table,
                                    Duration grace, Function function) const {
  if constexpr (detail::check_joiner<Kind, Function, BareValue, Row>()) {
    const auto joiner = detail::adapt_joiner<Kind, BareValue, Row>(std::move(function));
    using Result = detail::ResultOf<decltype(joiner), const BareValue*, const Row*>;
    using Join = detail::GraceJoin<Key, Value, Row, Result>;
    const auto history = table.history_;
    detail::check_spans(name, {grace});
    detail::require(grace <= history.value_or(grace), name,
                    "the grace is longer than the table's history");
    detail::check_placements(*topology_, name, flow_, table.values_);
    const typename Join::Plan plan{Kind,  joiner, key_serde(name), value_serde(name),
                                   grace, history};
    const auto buffer = detail::buffer_of(*topology_, name + "-buffer", plan.value,
                                          by_key(name, detail::record_queue_options()));
    const auto node = topology_->processor<Join>(name, flow_, plan, buffer, table.row_finder());
    return keeping_key(rekeyed(node.input(table.values_, &Join::on_row).output()));
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <class Row, class Function>
auto Stream<Key, Value>::join_waiting(const std::string& name, const Table<BareKey, Row>& table,
                                      Function function) const {
  if constexpr (detail::check_joiner<JoinKind::inner, Function, BareValue, Row>()) {
    const auto joiner = detail::adapt_joiner<JoinKind::inner, BareValue, Row>(std::move(function));
    using Result = detail::ResultOf<decltype(joiner), const BareValue*, const Row*>;
    using Join = detail::WaitingJoin<Key, Value, Row, Result>;
    detail::check_placements(*topology_, name, flow_, table.values_);
    const Serde<BareValue> value = detail::need(value_, "value", name);
    const Serde<BareKey> key = detail::need(key_, "key", name);
    const auto waiting = topology_->list_store(
        name + "-waiting", key, detail::WaitingRecordSerde{detail::of_buffered(value)},
        detail::defined_as("records that wait for a row", by_key(name, {})));
    const auto node =
        topology_->processor<Join>(name, flow_, waiting, table.store(), key, value, joiner);
    return keeping_key(rekeyed(node.input(table.values_, &Join::on_row).output()));
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <stock::JoinKind Kind, class RowKey, class Row, class Handle, class Function,
          class... KeyOf>
auto Stream<Key, Value>::look_up(const std::string& name, const Store<Handle>& rows,
                                 Function function, KeyOf... key_of) const {
  if constexpr ((detail::check_key_of<KeyOf, RowKey, Key, BareValue>() && ...) &&
                detail::check_joiner<Kind, Function, BareValue, Row>()) {
    const auto joiner = detail::adapt_joiner<Kind, BareValue, Row>(std::move(function));
    using Result = detail::ResultOf<decltype(joiner), const BareValue*, const Row*>;
    return process_values<stock::LookupJoin<Key, Value, RowKey, Row, Result>>(name, rows, Kind,
                                                                              joiner, key_of...);
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <stock::JoinKind Kind, class RightValue, class Function>
auto Stream<Key, Value>::join_stream(const std::string& name, const Stream<Key, RightValue>& other,
                                     JoinWindow window, Function function) const {
  if constexpr (detail::check_joiner<Kind, Function, BareValue, detail::Bare<RightValue>>()) {
    return add_join<Kind>(name, other, window, std::move(function));
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <stock::JoinKind Kind, class RightValue, class Function>
auto Stream<Key, Value>::add_join(const std::string& name, const Stream<Key, RightValue>& other,
                                  JoinWindow window, Function function) const {
  using Right = detail::Bare<RightValue>;
  const auto joiner = detail::adapt_joiner<Kind, BareValue, Right>(std::move(function));
  using Result = detail::ResultOf<decltype(joiner), const BareValue*, const Right*>;
  using Join = stock::StreamJoin<Key, Value, RightValue, Result>;
  detail::check_windows(name, {window.before, window.after}, window.grace);
  const typename Join::Plan plan{Kind,
                                 window,
                                 joiner,
                                 detail::need(key_, "key", name),
                                 detail::need(value_, "value", name),
                                 detail::need(other.value_, "value", name)};

  // The names are those that Kafka Streams gives.
  const Duration size = window.before + window.after;
  // A window's ends are included. Where one side is nothing, the other reaches as far as the store.
  const Duration last{std::min(window.before, window.after) == Duration{0} ? 1 : 0};
  const WindowLayout layout{size, size + window.grace + last, true};
  const StoreOptions options{.definition = detail::words_for("joined from {} before to {} after",
                                                             {window.before, window.after})};
  const auto lefts =
      topology_->window_store(name + (Kind == JoinKind::outer ? "-outer" : "") + "-this-join-store",
                              plan.key, plan.left, layout, options);
  const auto rights = topology_->window_store(
      name + (Kind == JoinKind::inner ? "" : "-outer") + "-other-join-store", plan.key, plan.right,
      layout, options);
  const Stream left = placed(name + "-left");
  const auto right = other.with_key_serde(plan.key).placed(name + "-right");
  detail::Access::inner(*topology_)->mark_kept_from(1, detail::Access::inner(left.flow_));
  detail::Access::inner(*topology_)->mark_kept_from(0, detail::Access::inner(right.flow_));
  detail::check_placements(*topology_, name, left.flow_, right.flow_);
  const auto add = [&](const auto&... unmatched) {
    return topology_->processor<Join>(name, left.flow_, plan, lefts, rights, unmatched...);
  };
  const auto node = Kind == JoinKind::inner
                        ? add()
                        : add(topology_->byte_store(
                              name + "-unmatched", left.by_key(name, detail::unmatched_options())));
  return left.keeping_key(rekeyed(node.input(right.flow_, &Join::on_right).output()));
}

}  // namespace weir
