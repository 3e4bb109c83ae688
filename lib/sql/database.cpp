#include "sql/database.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>

#include "base/text.hpp"

namespace weir::detail::sql {
namespace {

/// Empty for a file. What is neither is refused, and not quoted, since it may hold a password.
std::optional<std::string> postgres_address(const std::string& name) {
  std::string text{trim(name)};
  // Enough to tell by, and std::regex recurses for each character.
  const std::string start = absl::AsciiStrToLower(text.substr(0, 500));
  std::smatch found;
  const auto starts_as = [&](const char* pattern) {
    return std::regex_search(start, found, std::regex{pattern},
                             std::regex_constants::match_continuous);
  };
  if (starts_as("postgres(ql)?://")) return found.str() + text.substr(found.str().size());
  if (starts_as(R"((\w+)\s*=)") && is_postgres_keyword(found.str(1))) return text;
  // SQLite reads these itself.
  if (text.starts_with("file:")) return std::nullopt;

  const auto refuse = [](std::string_view what) {
    return UsageError{fmt::format(
        "a table's database must be the path of an SQLite file, a postgresql:// URI or a libpq "
        "keyword string, and not {}. Put ./ before a path that looks like one",
        what)};
  };
  if (starts_as("[a-z][a-z0-9+.-]*://|(jdbc|odbc|sqlite3?|postgres(ql)?|pgsql|mysql):"))
    throw refuse(in_quotes(found.str() + "..."));
  if (starts_as(R"([\w ]+=.*[\s;]\w+\s*=)")) throw refuse("a string of other keywords");
  if (starts_as(R"([\w.-]+:(\d+/|.*@))")) throw refuse("a server's address with no scheme");
  return std::nullopt;
}

}  // namespace

std::shared_ptr<Database> Database::of(const SqlTable& table) {
  auto own = std::make_shared<Database>(table);
  if (own->setup_.changes_session()) return own;
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Database>> databases;
  const std::scoped_lock lock{mutex};
  std::erase_if(databases, [](const auto& each) { return each.second.expired(); });
  auto database = databases[table.database].lock();
  if (!database) databases[table.database] = database = own;
  return database;
}

Database::Database(const SqlTable& table) {
  const auto address = postgres_address(table.database);
  is_postgres_ = address.has_value();
  address_ = address.value_or(table.database);
  setup_ = {table.setup, is_postgres_};
}

void Database::transact(const std::function<void(Connection&)>& body) {
  std::unique_ptr<Connection> connection = take();
  try {
    const bool is_new = !connection;
    const auto run = [&](const std::string& script) {
      if (!script.empty()) connection->run_script(script);
    };
    if (is_new) {
      connection = (is_postgres_ ? connect_to_postgres : connect_to_sqlite)(address_);
      run(setup_.on_connecting);
    }
    connection->begin();
    if (keeps_session_) run(setup_.settings);
    if (keeps_session_ && is_new) run(setup_.temporaries);
    body(*connection);
    connection->run_script("COMMIT");
  } catch (...) {
    connection.reset();
    give_back(nullptr);
    throw;
  }
  give_back(std::move(connection));
}

/// Null is leave to open one.
std::unique_ptr<Connection> Database::take() {
  // SQLite has one writer at a time.
  const int most = is_postgres_ ? 4 : 1;
  std::unique_lock lock{mutex_};
  has_room_.wait(lock, [&] { return in_use_ < most; });
  ++in_use_;
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Connection> connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

void Database::give_back(std::unique_ptr<Connection> connection) {
  const std::scoped_lock lock{mutex_};
  --in_use_;
  has_room_.notify_one();
  // What broke one has most likely broken the others, and each would cost a try.
  if (!connection) return idle_.clear();
  idle_.push_back(std::move(connection));
}

}  // namespace weir::detail::sql
