#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <thread>

#include "base/clock.hpp"
#include "base/log.hpp"
#include "base/superseded.hpp"
#include "base/text.hpp"
#include "sql/connection.hpp"
#include "sql/statements.hpp"

namespace weir::detail::sql {

using namespace std::chrono_literals;

/// One task's rows on their way to one table.
class Writer {
 public:
  Writer(SqlTable table, Context& context)
      : table_{std::move(table)},
        context_{context},
        is_postgres_{table_.database.starts_with("postgresql://") ||
                     table_.database.starts_with("postgres://")},
        rows_taken_{context.saved(fmt::format("{}:rows", context.name()), 0)},
        rows_flushed_{rows_taken_} {
    for (const std::string& column : table_.key) {
      const auto place = std::ranges::find(table_.columns, column);
      if (place == table_.columns.end())
        throw UsageError{fmt::format("the key {} is not among the columns", in_quotes(column))};
      key_places_.push_back(static_cast<std::size_t>(place - table_.columns.begin()));
    }
    if (table_.database.empty() || table_.columns.empty())
      throw UsageError{"a table needs a database and columns"};
    transact([&] {
      connection_->lock_schema();
      connection_->run_script(create_offsets);
      if (!table_.setup.empty()) connection_->run_script(table_.setup);
      if (appends()) return;
      const std::int64_t last = position(owner_mark);
      advance(owner_mark, last, owner_ = last + 1);
    });
    context.before_commit([this] { flush(); });
  }

  void add(SqlRow row, const Origin& origin) {
    check(row, origin);
    forget_undone();
    if (row.erase) {
      Values key;
      for (const std::size_t place : key_places_) key.push_back(row.values[place]);
      row.values = std::move(key);
    }
    for (const SqlValue& value : row.values) bytes_ += size_of(value);
    rows_.push_back({std::move(row), std::string{origin.topic}, origin.offset});
    ++rows_taken_;
    constexpr std::size_t most_bytes = 4U << 20U;
    if (bytes_ > most_bytes) context_.request_commit();
  }

 private:
  /// Rows by key need no offsets. In their place each new owner of the task takes the next number
  /// under this name, which keeps an earlier owner from writing older values over its own.
  static constexpr const char* owner_mark = "";

  struct Pending : SqlRow {
    std::string topic;
    std::int64_t offset;
  };

  [[nodiscard]] bool appends() const { return table_.key.empty(); }

  static std::size_t size_of(const SqlValue& value) {
    return sizeof value + std::visit(
                              [](const auto& held) -> std::size_t {
                                if constexpr (requires { held.size(); }) return held.size();
                                return 0;
                              },
                              value);
  }

  void check(const SqlRow& row, const Origin& origin) const {
    if (appends() && (!origin.is_stable || row.erase)) {
      throw EnvironmentError{
          fmt::format("'{}' needs a key for table {}: {}", context_.name(), in_quotes(table_.name),
                      row.erase              ? "rows cannot be erased without one"
                      : origin.topic.empty() ? "a row from a punctuator or a timer has no offset, "
                                               "so a replay could append it twice"
                                             : "behind a repartition a replay could append a row "
                                               "twice, but for under exactly-once")};
    }
    if (row.values.size() != table_.columns.size()) {
      throw Error{fmt::format("the row has {} values for {} columns", row.values.size(),
                              table_.columns.size())};
    }
    for (const SqlValue& value : row.values) {
      const auto* text = std::get_if<std::string>(&value);
      if (is_postgres_ && text != nullptr &&
          (!is_utf8(*text) || text->find('\0') != std::string::npos)) {
        throw Error{in_quotes(*text) + " is not text that PostgreSQL can hold; pass it as bytes"};
      }
    }
  }

  /// The saved count goes back when a record is skipped, and a member would not.
  void forget_undone() {
    while (std::ssize(rows_) > rows_taken_ - rows_flushed_) rows_.pop_back();
  }

  void flush() {
    forget_undone();
    if (!rows_.empty()) transact([&] { appends() ? append_new() : write_by_key(); });
    rows_.clear();
    rows_flushed_ = rows_taken_;
    bytes_ = 0;
  }

  /// Whoever gets to an offset first writes its rows: this task, an earlier owner, or a commit of
  /// this one whose answer was lost.
  void append_new() {
    std::map<std::string, std::int64_t> ends;
    for (const Pending& row : rows_) ends[row.topic] = row.offset + 1;
    std::map<std::string, std::int64_t> starts;
    for (const auto& [topic, end] : ends) {
      const std::int64_t start = starts[topic] = position(topic);
      if (start < end) advance(topic, start, end);
    }
    std::vector<const Values*> fresh;
    for (const Pending& row : rows_) {
      if (row.offset >= starts.at(row.topic)) fresh.push_back(&row.values);
    }
    connection_->run_for_each(insert_statement(table_), fresh);
  }

  void write_by_key() {
    if (position(owner_mark) != owner_) {
      throw Superseded{
          fmt::format("another owner of this task has written to {}", in_quotes(table_.name))};
    }
    for (auto row = rows_.begin(); row != rows_.end();) {
      const bool erases = row->erase;
      std::vector<const Values*> run;
      for (; row != rows_.end() && row->erase == erases; ++row) run.push_back(&row->values);
      connection_->run_for_each(erases ? delete_statement(table_) : insert_statement(table_), run);
    }
  }

  [[nodiscard]] Values position_key(const std::string& topic) const {
    return {std::string{context_.application_id()}, std::string{context_.name()},
            context_.lineage(), topic, std::int64_t{context_.partition()}};
  }

  /// Also locks it until the transaction ends.
  std::int64_t position(const std::string& topic) {
    return connection_->query(read_position, position_key(topic)).value();
  }

  void advance(const std::string& topic, std::int64_t from, std::int64_t to) {
    Values values = position_key(topic);
    values.emplace(values.begin(), to);
    values.emplace_back(from);
    if (!connection_->query(swap_position, values)) throw Outage{"the saved offset has moved"};
  }

  void transact(const std::function<void()>& body) {
    const Instant deadline = steady_now() + table_.patience;
    for (Duration pause = 50ms;; pause = std::min<Duration>(2 * pause, 2s)) {
      try {
        if (!connection_)
          connection_ = (is_postgres_ ? connect_to_postgres : connect_to_sqlite)(table_.database);
        connection_->begin();
        body();
        return connection_->run_script("COMMIT");
      } catch (const Outage& outage) {
        connection_.reset();
        if (steady_now() >= deadline) throw;
        if (warning_.allows(system_now()))
          warn(table_.on_warning, fmt::format("{}; trying again", outage.what()));
      } catch (...) {
        connection_.reset();
        throw;
      }
      std::this_thread::sleep_for(pause);
    }
  }

  SqlTable table_;
  Context& context_;
  bool is_postgres_;
  std::vector<std::size_t> key_places_;
  std::unique_ptr<Connection> connection_;
  std::int64_t owner_ = 0;
  std::vector<Pending> rows_;
  std::size_t bytes_ = 0;
  std::int64_t& rows_taken_;
  std::int64_t rows_flushed_;
  Throttle warning_{10s};
};

std::shared_ptr<Writer> open_writer(const SqlTable& table, Context& context) {
  return std::make_shared<Writer>(table, context);
}

void add_row(Writer& writer, SqlRow row, const Origin& origin) {
  writer.add(std::move(row), origin);
}

}  // namespace weir::detail::sql
