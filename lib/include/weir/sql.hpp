#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weir/errors.hpp"
#include "weir/processor.hpp"

// Needs the library weir-sql.

namespace weir {

namespace detail::sql {
class Writer;
}

/// A Timestamp is bound as ISO 8601 text in UTC.
using SqlValue = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string,
                              std::vector<std::byte>, Timestamp>;

/// What one record writes to a table.
struct SqlRow {
  /// One for each column.
  std::vector<SqlValue> values;
  /// Delete the row with this key instead. The other values are not looked at.
  bool erase = false;
};

/// Write this with designated initializers: it may grow at the end.
struct SqlTable {
  /// The path of an SQLite file, or for PostgreSQL `postgresql://...` or `host=... dbname=...`.
  std::string database;
  /// It may be `schema.table`. Names are quoted, so their case counts.
  std::string name;
  /// Those that are written, in the order of a row's values.
  std::vector<std::string> columns;
  /// Empty to append each row exactly once. Otherwise the columns of a unique index, by which rows
  /// are inserted or replaced. A row with a NULL in one of them is refused.
  std::vector<std::string> key = {};
  /// Run when a task starts, such as `CREATE TABLE IF NOT EXISTS ...`.
  std::string setup = {};
  /// How long a task waits out an outage before it fails. No record is skipped for one.
  Duration patience = std::chrono::minutes{4};
  /// Told of an outage now and then, and of a setup that was denied, in place of standard error.
  std::function<void(std::string_view)> on_warning = {};
};

/// Writes a row for each record, in a database transaction that commits before Kafka's does. The
/// input offsets go into the table `weir_offsets` in the same transaction, so a replay adds
/// nothing.
///
/// An append needs a stable offset (see Origin), so it fails in a punctuator or a timer. Use a
/// `key` there.
template <class Key, class Value>
class SqlSink final : public Processor<Key, Value> {
 public:
  /// `row_of` is given each record's key and value.
  SqlSink(SqlTable table, std::function<SqlRow(const Key&, const Value&)> row_of)
      : table_{std::move(table)}, row_of_{std::move(row_of)} {}

  void init(Context& context) override;

  void process(const Record<Key, Value>& record) override;

 private:
  SqlTable table_;
  std::function<SqlRow(const Key&, const Value&)> row_of_;
  std::shared_ptr<detail::sql::Writer> writer_;
};

}  // namespace weir

#include "weir/detail/sql_impl.hpp"
