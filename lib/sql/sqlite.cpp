#include <fmt/format.h>
#include <sqlite3.h>

#include "base/text.hpp"
#include "sql/connection.hpp"
#include "sql/statements.hpp"

namespace weir::detail::sql {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

struct Binder {
  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(bool value) const { return sqlite3_bind_int(statement, index, value ? 1 : 0); }
  int operator()(std::int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(Timestamp time) const { return (*this)(sortable_text(time)); }
  int operator()(const std::string& text) const {
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  }
  int operator()(const std::vector<std::byte>& bytes) const {
    if (bytes.empty()) return sqlite3_bind_zeroblob(statement, index, 0);
    return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
  }

  sqlite3_stmt* statement;
  int index;
};

class Sqlite final : public Connection {
 public:
  explicit Sqlite(std::string path) : path_{std::move(path)} {
    sqlite3* database = nullptr;
    const int result = sqlite3_open(path_.c_str(), &database);
    database_.reset(database);
    check(result);
    sqlite3_busy_timeout(database, 5000);
    // A commit must be on disk before Kafka's follows it, and readers must not hold it up.
    run_script("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL");
  }

  void begin() override { run_script("BEGIN IMMEDIATE"); }
  void lock_schema() override {}
  bool has_table(const std::string& name) override {
    const std::string select = "SELECT 1 FROM " + name;
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(database_.get(), select.c_str(), -1, &statement, nullptr);
    return Statement{statement, sqlite3_finalize} != nullptr;
  }

  void run_script(const std::string& script) override {
    check(sqlite3_exec(database_.get(), script.c_str(), nullptr, nullptr, nullptr));
  }

  std::optional<std::int64_t> query(const std::string& text, const Values& values) override {
    const Statement statement = prepare(text);
    if (!step(statement, values)) return std::nullopt;
    return sqlite3_column_int64(statement.get(), 0);
  }

  void run_for_each(const std::string& text, std::span<const Values* const> rows) override {
    const Statement statement = prepare(text);
    for (const Values* values : rows) step(statement, *values);
  }

 private:
  Statement prepare(const std::string& text) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), text.c_str(), -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
  }

  /// Parameters are numbered as they first appear, which the writer's statements keep to.
  bool step(const Statement& statement, const Values& values) {
    sqlite3_reset(statement.get());
    for (int index = 1; const SqlValue& value : values) {
      check(std::visit(Binder{statement.get(), index++}, value));
    }
    const int result = sqlite3_step(statement.get());
    if (result != SQLITE_ROW && result != SQLITE_DONE) check(result);
    return result == SQLITE_ROW;
  }

  void check(int result) const {
    if (result == SQLITE_OK) return;
    const std::string message =
        fmt::format("SQLite, in {}: {}", path_, sqlite3_errmsg(database_.get()));
    if (result == SQLITE_BUSY || result == SQLITE_LOCKED) throw Outage{message};
    const int detail = sqlite3_extended_errcode(database_.get());
    // A trigger may fail for any reason.
    const bool is_about_values =
        result == SQLITE_MISMATCH || result == SQLITE_TOOBIG ||
        (result == SQLITE_CONSTRAINT && detail != SQLITE_CONSTRAINT_TRIGGER);
    // With ON CONFLICT ROLLBACK there is no transaction left to go on with.
    if (!is_about_values || sqlite3_get_autocommit(database_.get()) != 0)
      throw EnvironmentError{message};
    // That message ends in table.column.
    throw Refused{
        message, detail == SQLITE_CONSTRAINT_NOTNULL ? message.substr(message.rfind('.') + 1) : ""};
  }

  std::string path_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

}  // namespace

std::unique_ptr<Connection> connect_to_sqlite(const std::string& path) {
  return std::make_unique<Sqlite>(path);
}

}  // namespace weir::detail::sql
