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

/// Write this with designated initializers: it may grow at the end.
struct DebeziumOptions {
  /// For events with no schema: the scale of each column that holds a decimal's bytes.
  std::map<std::string, int, std::less<>> decimal_scales = {};
};

namespace serde {

/// Reads an event as the row after it. `Row` is a struct for `serde::json`, with the columns that
/// are needed. For a `table`, or within `serde::nullable`, a delete is an erasure. A truncate is
/// refused. It also reads a plain row in Kafka Connect's envelope. It writes an event with no
/// schema.
template <class Row>
auto debezium(DebeziumOptions options = {});

/// Reads an event's key as a struct of its columns, or as the type of its only one. It writes that
/// as plain JSON.
template <class Key>
auto debezium_key(DebeziumOptions options = {});

}  // namespace serde
}  // namespace weir

#include "weir/detail/debezium_impl.hpp"
