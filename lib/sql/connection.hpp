#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/sql.hpp"

namespace weir::detail::sql {

/// It may pass, with a new connection. Whatever was being committed may or may not have been.
struct Outage : EnvironmentError {
  using EnvironmentError::EnvironmentError;
};

/// The user lacks a right.
struct Denied : EnvironmentError {
  using EnvironmentError::EnvironmentError;
};

/// A value breaks a constraint, or does not fit its column.
struct Refused : EnvironmentError {
  Refused(const std::string& message, std::string null_column)
      : EnvironmentError{message}, null_column{std::move(null_column)} {}
  /// Empty unless the constraint is NOT NULL.
  std::string null_column;
};

using Values = std::vector<SqlValue>;

/// Statements name their parameters $1, $2 and so on. Every function throws Outage, or another
/// EnvironmentError for what would only fail again. Closing rolls back.
class Connection {
 public:
  virtual ~Connection() = default;

  /// A transaction whose commit is on disk when it returns.
  virtual void begin() = 0;
  /// Within a transaction, keeps other tasks from changing the schema at the same time.
  virtual void lock_schema() = 0;
  /// The name is quoted, as in a statement.
  virtual bool has_table(const std::string& name) = 0;
  /// Any number of statements with no parameters.
  virtual void run_script(const std::string& script) = 0;
  /// The first column of the first row, if the statement gives one.
  virtual std::optional<std::int64_t> query(const std::string& statement, const Values& values) = 0;
  virtual void run_for_each(const std::string& statement, std::span<const Values* const> rows) = 0;

  /// Whether it is an ordinary table with no trigger, rule or policy, and at most one unique index,
  /// so that it cannot tell by which statements its rows came. False where that saves little.
  virtual bool is_plain_table(const std::string& /*name*/) { return false; }
  /// For a plain table. The statement is a COPY.
  virtual void copy(const std::string& statement, std::span<const Values* const> rows) {
    run_for_each(statement, rows);
  }
};

std::unique_ptr<Connection> connect_to_sqlite(const std::string& path);
/// By a URI or a keyword string.
std::unique_ptr<Connection> connect_to_postgres(const std::string& address);
/// Such as `host`.
bool is_postgres_keyword(const std::string& word);

}  // namespace weir::detail::sql
