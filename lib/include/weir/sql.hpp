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

/// One value of a row, which is always sent as a bound parameter. A Timestamp is bound as ISO 8601
/// text in UTC, for SQLite always with milliseconds. `Timestamp::max()` is `infinity`.
using SqlValue = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string,
                              std::vector<std::byte>, Timestamp>;

/// What one record writes to a table.
struct SqlRow {
  /// One value for each of `SqlTable::columns`, in that order.
  std::vector<SqlValue> values;
  /// Delete the row with this key instead. The other values are not looked at.
  bool erase = false;
};

/// The table that an SqlSink writes to. Write this with designated initializers: it may grow at the
/// end.
struct SqlTable {
  /// For PostgreSQL, `postgresql://...`, `postgres://...` or `host=... dbname=...`. For SQLite, a
  /// path or `file:...`. Any other address is an error, so put `./` before a path that looks like
  /// one. The tasks of a process share up to four connections to PostgreSQL, or one to SQLite.
  std::string database;
  /// The table's name, which may be `schema.table`. Names are quoted, so their case counts.
  std::string name;
  /// The columns that are written, in the order of a row's values.
  std::vector<std::string> columns;
  /// Empty to append each row exactly once. Otherwise the columns of a unique index, by which rows
  /// are inserted or replaced. A row with a NULL in one of them is refused.
  std::vector<std::string> key = {};
  /// SQL to run when a task starts, such as `CREATE TABLE IF NOT EXISTS ...`. If it is denied and
  /// the table exists, the sink warns and goes on. If it changes its session, as `SET`, `PRAGMA`,
  /// `ATTACH` and `CREATE TEMP` do, each task gets a connection of its own.
  std::string setup = {};
  /// How long a task waits out an outage before it fails. No record is skipped for one.
  Duration patience = std::chrono::minutes{4};
  /// Told of an outage now and then, and of a setup that was denied, in place of standard error.
  std::function<void(std::string_view)> on_warning = {};
};

/// Writes a row for each record to SQLite or PostgreSQL, in a database transaction that commits
/// before Kafka's does. It needs the library weir-sql. The input offsets go into the table
/// `weir_offsets` in the same transaction, so a replay adds nothing. For that, the rows of an
/// append must be a function of the input.
///
/// An append needs a stable offset (see Origin), so it fails in a punctuator, in a timer, and where
/// records wait for their order or for a call. Use a `SqlTable::key` there.
///
/// A row with a NULL key or the wrong number of values fails its record, under
/// `processing.exception.handler`. A row that the database refuses for its values fails alone,
/// under `production.exception.handler`, and its record's store writes and other output stay. Any
/// other refusal, such as for a missing right or column, fails the task.
template <class Key, class Value>
class SqlSink final : public Processor<Key, Value> {
 public:
  /// `row_of` makes the row from each record's key and value.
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
