#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "weir/detail/keep_rows.hpp"
#include "weir/json.hpp"

// Debezium's change events, as Kafka Connect's JSON converter writes them, with or without schemas:
//
//     table(topology, "customers", "shop.public.customers",
//           serde::debezium_key<std::int64_t>(), serde::debezium<Customer>());

namespace weir {

/// The options of `serde::debezium` and `serde::debezium_key`. Write this with designated
/// initializers: it may grow at the end.
struct DebeziumOptions {
  /// For events with no schema: the scale of each column that holds a decimal's bytes.
  std::map<std::string, int, std::less<>> decimal_scales = {};
};

namespace serde {

/// Returns a serde that reads a Debezium event in JSON as the row after it. `Row` is a struct for
/// `serde::json`, with the columns that are needed. For a `table`, or within `serde::nullable`, a
/// delete is an erasure; elsewhere it is refused. The serde also reads MongoDB's events, and a
/// plain row in Kafka Connect's envelope. It writes an event with no schema.
///
/// With an embedded schema, dates, times and decimals are converted by their types. Without one,
/// state units with `since_epoch` and `counted_in`, and scales in
/// `DebeziumOptions::decimal_scales`. A number with no stated unit is refused, unless in the
/// member's own unit it is a date from 1843 to 1966 or from 1973 to 2096.
///
/// A truncate is refused. So is an update that leaves out a large column that `Row` has, or that
/// has null for an array of reals or decimals, since the row cannot be known. To avoid those, set
/// `REPLICA IDENTITY FULL` on the table, and leave `unavailable.value.placeholder` as it is.
template <class Row>
auto debezium(DebeziumOptions options = {});

/// Returns a serde that reads an event's key as a struct of its columns, or as the type of its only
/// column. It writes that as plain JSON.
template <class Key>
auto debezium_key(DebeziumOptions options = {});

}  // namespace serde
}  // namespace weir

#include "weir/detail/debezium_impl.hpp"
