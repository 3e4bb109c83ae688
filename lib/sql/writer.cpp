#include <absl/container/flat_hash_map.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <ranges>
#include <set>

#include "base/log.hpp"
#include "base/retry.hpp"
#include "base/task_errors.hpp"
#include "base/text.hpp"
#include "sql/database.hpp"
#include "sql/refusals.hpp"
#include "sql/statements.hpp"
#include "weir/detail/offset_order.hpp"
#include "weir/detail/packing.hpp"

namespace weir::detail::sql {

using namespace std::chrono_literals;

/// One task's rows on their way to one table.
class Writer {
 public:
  Writer(SqlTable table, Context& context)
      : table_{std::move(table)},
        context_{context},
        database_{Database::of(table_)},
        rows_taken_{context.saved(fmt::format("{}:rows", context.name()), 0)},
        rows_flushed_{rows_taken_} {
    context.merge_saved(fmt::format("{}:rows", context.name()), std::ranges::max);
    for (const std::string& column : table_.key) {
      const auto place = std::ranges::find(table_.columns, column);
      if (place == table_.columns.end())
        throw UsageError{fmt::format("the key {} is not among the columns", in_quotes(column))};
      key_places_.push_back(static_cast<std::size_t>(place - table_.columns.begin()));
    }
    if (table_.database.empty() || table_.columns.empty())
      throw UsageError{"a table needs a database and columns"};
    if (appends() && !keeps_offset_order(context)) {
      throw UsageError{fmt::format(
          "'{}' needs a key for table {}: its task puts records in order of time, so a replay "
          "could append a row twice",
          context.name(), in_quotes(table_.name))};
    }
    transact([&](Connection& connection) {
      create_tables(connection);
      if (appends()) return;
      const std::int64_t last = position(connection, owner_mark);
      advance(connection, owner_mark, last, owner_ = last + 1);
    });
    database_->keep_session();
    context.before_commit([this] {
      // A commit starts only once the one before it has succeeded.
      committed_ends_ = sealed_ends_;
      flush();
      sealed_ends_ = written_ends_;
    });
  }

  void add(SqlRow row, const Origin& origin) {
    check_shape(row, origin);
    check_key(row.values);
    if (row.erase) {
      Values key;
      for (const std::size_t place : key_places_) key.push_back(row.values[place]);
      row.values = std::move(key);
    }
    check_text(row.values);
    forget_undone();
    rows_.push_back({std::move(row), std::string{origin.topic}, origin.offset});
    bytes_ += size_of(rows_.back());
    ++rows_taken_;
    constexpr std::size_t most_bytes = 4U << 20U;
    if (bytes_ <= most_bytes) return;
    context_.request_commit();
    if (early_flush_) return;
    // The present call may yet be undone, and the next commit may have to wait for the last. The
    // request ends the task's run of records, and the punctuator comes before the next.
    early_flush_ =
        context_.schedule(Timestamp{}, 1ms, Clock::wall, [this](const Tick&) { flush(); });
  }

 private:
  /// Rows by key need no offsets. In their place each new owner of the task takes the next number
  /// under this name, which keeps an earlier owner from writing older values over its own.
  static constexpr const char* owner_mark = "";

  struct Pending : SqlRow {
    std::string topic;
    std::int64_t offset;
    /// Its place among the rows of its record.
    int rank = 0;
    bool is_reported = false;
  };
  using Rows = std::span<Pending* const>;
  using Offsets = std::map<std::string, std::int64_t>;

  [[nodiscard]] bool appends() const { return table_.key.empty(); }

  static std::size_t size_of(const Pending& row) {
    std::size_t size = sizeof row + row.topic.size();
    for (const SqlValue& value : row.values) {
      size += sizeof value + std::visit(
                                 [](const auto& held) -> std::size_t {
                                   if constexpr (requires { held.size(); }) return held.size();
                                   return 0;
                                 },
                                 value);
    }
    return size;
  }

  /// PostgreSQL wants the right CREATE even for `IF NOT EXISTS` on a table that does.
  void create_tables(Connection& connection) const {
    connection.lock_schema();
    const auto create_offsets_if_missing = [&] {
      if (connection.has_table("weir_offsets")) return;
      needing("CREATE on the schema, to create", "weir_offsets",
              [&] { connection.run_script(create_offsets); });
    };
    const Setup setup{table_.setup, database_->is_postgres()};
    // Settings may choose the schema, or the role.
    if (setup.settings.empty()) create_offsets_if_missing();
    if (table_.setup.empty()) return;
    connection.run_script("SAVEPOINT weir_setup");
    try {
      needing("CREATE on the schema, or ownership, for the setup of", table_.name,
              [&] { connection.run_script(setup.at_start); });
    } catch (const Denied& denial) {
      connection.run_script("ROLLBACK TO weir_setup;" + setup.settings);
      if (!connection.has_table(table_name(table_))) throw;
      warn(table_.on_warning,
           fmt::format("{}. The table exists, and is used as it is", denial.what()));
    }
    create_offsets_if_missing();
  }

  /// A column shows that it holds times only with a row. Each is widened once, and marked so.
  void widen_old_times(Connection& connection) const {
    std::set<std::string> columns;
    for (const Pending& row : rows_) {
      for (std::size_t place = 0; place < row.values.size(); ++place) {
        if (std::holds_alternative<Timestamp>(row.values[place]))
          columns.insert((row.erase ? table_.key : table_.columns)[place]);
      }
    }
    for (const std::string& column : columns) {
      const Values mark{std::string{},        table_.name,     std::int64_t{0},
                        "times of " + column, std::int64_t{0}, std::int64_t{0}};
      if (!connection.query(std::string{put_mark} + " RETURNING 1", mark)) continue;
      try {
        connection.run_script(widen_times_statement(table_, column));
      } catch (const Outage&) {
        throw;
      } catch (const EnvironmentError& error) {
        // A key in two spellings would be two rows.
        if (std::ranges::count(table_.key, column) > 0) throw;
        warn(table_.on_warning, fmt::format("earlier times in {} keep their form: {}",
                                            in_quotes(column), error.what()));
      }
    }
  }

  /// The database does not say which right is missing.
  void needing(std::string_view rights, std::string_view table,
               const std::function<void()>& step) const {
    try {
      step();
    } catch (const Denied& denial) {
      throw Denied{fmt::format("'{}' needs {} table {}: {}", context_.name(), rights,
                               in_quotes(table), denial.what())};
    }
  }

  void check_shape(const SqlRow& row, const Origin& origin) const {
    if (appends() && (!origin.is_stable || row.erase)) {
      throw EnvironmentError{
          fmt::format("'{}' needs a key for table {}: {}", context_.name(), in_quotes(table_.name),
                      row.erase ? "rows cannot be erased without one"
                                : "a row from a punctuator or a timer has no offset to go by, so a "
                                  "replay could append it twice")};
    }
    if (row.values.size() != table_.columns.size()) {
      throw Error{fmt::format("the row has {} values for {} columns", row.values.size(),
                              table_.columns.size())};
    }
  }

  void check_key(const Values& values) const {
    for (const std::size_t place : key_places_) {
      const auto* number = std::get_if<double>(&values[place]);
      const bool becomes_null =
          number != nullptr && std::isnan(*number) && !database_->is_postgres();
      if (becomes_null || std::holds_alternative<std::nullptr_t>(values[place])) {
        throw Error{fmt::format("the key column {} of table {} is {}, which matches no row",
                                in_quotes(table_.columns[place]), in_quotes(table_.name),
                                becomes_null ? "NaN, and so NULL to SQLite" : "NULL")};
      }
    }
  }

  void check_text(const Values& values) const {
    for (const SqlValue& value : values) {
      const auto* text = std::get_if<std::string>(&value);
      if (database_->is_postgres() && text != nullptr &&
          (!is_utf8(*text) || text->find('\0') != std::string::npos)) {
        throw Error{concealed(*text) + " is not text that PostgreSQL can hold; pass it as bytes"};
      }
    }
  }

  /// The saved count goes back when a record is skipped, and a member would not.
  void forget_undone() {
    for (; std::ssize(rows_) > rows_taken_ - rows_flushed_; rows_.pop_back())
      bytes_ -= size_of(rows_.back());
  }

  /// Only in a callback of the writer's own: no call that made a row can be undone by then.
  void flush() {
    if (early_flush_) early_flush_->cancel();
    early_flush_.reset();
    forget_undone();
    try {
      if (!rows_.empty()) {
        transact([&](Connection& connection) {
          if (!database_->is_postgres()) widen_old_times(connection);
          appends() ? append_new(connection) : write_by_key(connection);
        });
      }
    } catch (const EnvironmentError&) {
      throw;
    } catch (...) {
      // If a policy skipped this callback, Kafka's offsets would pass rows that are not written.
      throw EnvironmentError{message_of(std::current_exception())};
    }
    rows_.clear();
    rows_flushed_ = rows_taken_;
    bytes_ = 0;
  }

  /// Whoever gets to an offset first writes its rows: this task, an earlier owner, or a commit of
  /// this one whose answer was lost.
  void append_new(Connection& connection) {
    Offsets firsts;
    for (const Pending* last = nullptr; Pending & row : rows_) {
      firsts.try_emplace(row.topic, row.offset);
      written_ends_[row.topic] = row.offset + 1;
      if (last != nullptr && last->offset == row.offset && last->topic == row.topic)
        row.rank = last->rank + 1;
      last = &row;
    }
    Offsets starts;
    bool has_marks = false;
    for (const auto& [topic, first] : firsts) {
      const std::int64_t start = starts[topic] = position(connection, topic);
      if (start < written_ends_[topic]) advance(connection, topic, start, written_ends_[topic]);
      if (first < start && ask_offsets(connection, find_offset, topic + ' ', {first}))
        has_marks = true;
    }
    std::vector<Pending*> fresh;
    for (Pending& row : rows_) {
      if (row.offset >= starts.at(row.topic) ||
          (has_marks && ask_offsets(connection, take_mark, mark_of(row)))) {
        fresh.push_back(&row);
      }
    }
    write(connection, fresh);
  }

  void write_by_key(Connection& connection) {
    if (position(connection, owner_mark) != owner_) {
      throw Superseded{
          fmt::format("another owner of this task has written to {}", in_quotes(table_.name))};
    }
    std::vector<Pending*> all;
    all.reserve(rows_.size());
    for (Pending& row : rows_) all.push_back(&row);
    write(connection, all);
  }

  /// Each key's last row, and the last erasure before that, which resets the other columns.
  [[nodiscard]] std::vector<Pending*> last_of_each_key(Rows rows) const {
    std::vector<Pending*> last;
    // Whether an erasure is among those that are kept.
    absl::flat_hash_map<std::string, bool> keys;
    std::string key;
    for (Pending* row : rows | std::views::reverse) {
      key.clear();
      for (std::size_t part = 0; part < key_places_.size(); ++part)
        pack(text_of(row->values[row->erase ? part : key_places_[part]]), key);
      const auto [entry, is_new] = keys.try_emplace(key, row->erase);
      if (is_new || (row->erase && !std::exchange(entry->second, true))) last.push_back(row);
    }
    std::ranges::reverse(last);
    return last;
  }

  /// With few statements, for a plain table.
  void send_in_bulk(Connection& connection, Rows rows) const {
    std::vector<const Values*> all;
    if (appends()) {
      for (const Pending* row : rows) all.push_back(&row->values);
      return needing("INSERT on", table_.name,
                     [&] { connection.copy(copy_statement(table_), all); });
    }
    const std::vector<Pending*> kept = keeps_refused_rows(context_)
                                           ? std::vector<Pending*>{rows.begin(), rows.end()}
                                           : last_of_each_key(rows);
    if (std::ranges::none_of(kept, &Pending::erase)) return send(connection, kept);
    std::deque<Values> parameters;
    for (const Pending* row : kept) {
      Values& values =
          parameters.emplace_back(row->erase ? Values(table_.columns.size()) : row->values);
      if (row->erase) values.insert(values.end(), row->values.begin(), row->values.end());
      values.resize(table_.columns.size() + table_.key.size());
      values.emplace_back(row->erase);
      all.push_back(&values);
    }
    needing("SELECT, INSERT, UPDATE and DELETE on", table_.name,
            [&] { connection.run_for_each(insert_or_delete_statement(table_), all); });
  }

  /// Writing halves again finds the few that are refused, and keeps the order of the rest.
  void write(Connection& connection, Rows rows, bool is_first_try = true) {
    if (rows.empty()) return;
    constexpr std::size_t few = 50;
    const bool is_bulk =
        is_first_try && rows.size() > few && connection.is_plain_table(table_name(table_));
    connection.run_script("SAVEPOINT weir_rows");
    try {
      is_bulk ? send_in_bulk(connection, rows) : send(connection, rows);
      connection.run_script("RELEASE weir_rows");
      return;
    } catch (const Refused& refusal) {
      const auto is_null = [&](const std::string& column) {
        return absl::EqualsIgnoreCase(column, refusal.null_column);
      };
      // No row could have a value for a column that the sink does not know.
      if (!refusal.null_column.empty() && std::ranges::none_of(table_.columns, is_null)) throw;
      connection.run_script("ROLLBACK TO weir_rows; RELEASE weir_rows");
      if (rows.size() == 1) return leave_out(connection, *rows.front(), refusal);
    }
    write(connection, rows.first(rows.size() / 2), false);
    write(connection, rows.subspan(rows.size() / 2), false);
  }

  void send(Connection& connection, Rows rows) const {
    for (auto row = rows.begin(); row != rows.end();) {
      const bool erases = (*row)->erase;
      std::vector<const Values*> run;
      for (; row != rows.end() && (*row)->erase == erases; ++row) run.push_back(&(*row)->values);
      const std::string statement = erases ? delete_statement(table_) : insert_statement(table_);
      const char* upsert_rights = erases ? "SELECT and DELETE on" : "SELECT, INSERT and UPDATE on";
      needing(appends() ? "INSERT on" : upsert_rights, table_.name,
              [&] { connection.run_for_each(statement, run); });
    }
  }

  void leave_out(Connection& connection, Pending& row, const Refused& refusal) {
    // An outage makes the transaction run again.
    if (!std::exchange(row.is_reported, true)) {
      report_refusal(
          context_, {row.topic, row.topic.empty() ? -1 : context_.partition(), row.offset},
          row.erase ? table_.key : table_.columns, row.values,
          fmt::format("table {} refused a row: {}", in_quotes(table_.name), refusal.what()));
    }
    if (!appends()) return;
    // The dead letter is lost if Kafka's commit fails, so a replay must not pass over this row.
    ask_offsets(connection, drop_marks, row.topic + ' ', {committed_ends_[row.topic]});
    ask_offsets(connection, put_mark, mark_of(row), {row.offset});
  }

  /// No topic's name has a space in it.
  static std::string mark_of(const Pending& row) {
    return fmt::format("{} {} {}", row.topic, row.offset, row.rank);
  }

  /// For a statement that takes the five parts of a position's key, and then `more`.
  std::optional<std::int64_t> ask_offsets(Connection& connection, const char* statement,
                                          const std::string& topic, const Values& more = {}) const {
    Values values{std::string{context_.application_id()}, std::string{context_.name()},
                  context_.lineage(), topic, std::int64_t{context_.partition()}};
    values.insert(values.end(), more.begin(), more.end());
    std::optional<std::int64_t> answer;
    needing("SELECT, INSERT, UPDATE and DELETE on", "weir_offsets",
            [&] { answer = connection.query(statement, values); });
    return answer;
  }

  /// Also locks it until the transaction ends.
  std::int64_t position(Connection& connection, const std::string& topic) const {
    return ask_offsets(connection, read_position, topic).value();
  }

  void advance(Connection& connection, const std::string& topic, std::int64_t from,
               std::int64_t to) const {
    if (!ask_offsets(connection, swap_position, topic, {to, from}))
      throw Outage{"the saved offset has moved"};
  }

  void transact(const std::function<void(Connection&)>& body) {
    for (Retry retry{table_.patience, 2s};;) {
      try {
        return database_->transact(body);
      } catch (const Outage& outage) {
        if (!retry.pause()) throw;
        if (warning_.allows(system_now()))
          warn(table_.on_warning, fmt::format("{}; trying again", outage.what()));
      }
    }
  }

  SqlTable table_;
  Context& context_;
  std::shared_ptr<Database> database_;
  std::vector<std::size_t> key_places_;
  std::int64_t owner_ = 0;
  std::vector<Pending> rows_;
  std::size_t bytes_ = 0;
  std::optional<Schedule> early_flush_;
  std::int64_t& rows_taken_;
  std::int64_t rows_flushed_;
  /// How far appends have come: in the database, in Kafka's latest commit, and in the one before.
  Offsets written_ends_;
  Offsets sealed_ends_;
  Offsets committed_ends_;
  Throttle warning_{10s};
};

std::shared_ptr<Writer> open_writer(const SqlTable& table, Context& context) {
  return std::make_shared<Writer>(table, context);
}

void add_row(Writer& writer, SqlRow row, const Origin& origin) {
  writer.add(std::move(row), origin);
}

}  // namespace weir::detail::sql
