// Counts each user's clicks in session windows, and writes each closed session to SQLite.
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "weir/fluent.hpp"
#include "weir/json.hpp"
#include "weir/sql.hpp"
#include "weir/weir.hpp"

namespace {

using namespace std::chrono_literals;
using UserSession = weir::Windowed<std::string>;
using Count = std::optional<std::int64_t>;

struct Click {
  weir::Timestamp at;
  static auto fields() { return weir::fields("at", &Click::at); }
};

weir::SqlRow to_row(const UserSession& session, const Count& clicks) {
  return {.values = {session.key, session.window.start, session.window.end, clicks.value_or(0)},
          .erase = !clicks};
}

weir::Topology build(const std::string& database) {
  using namespace weir;
  const SqlTable rows{.database = database,
                      .name = "sessions",
                      .columns = {"visitor", "started", "ended", "clicks"},
                      .key = {"visitor", "started"},
                      .setup =
                          "CREATE TABLE IF NOT EXISTS sessions (visitor TEXT, started TEXT, "
                          "ended TEXT, clicks BIGINT, PRIMARY KEY (visitor, started))"};
  Topology topology;
  stream(topology, "clicks", serde::string, serde::json<Click>(),
         {.time = [](const Record<std::string, Click>& click) { return click.value().at; }})
      .group_by_key()
      .windowed_by(Sessions{.gap = 5min, .grace = 10min})
      .count("sessions", {.emit = Emit::on_close})
      .to_stream()
      .process<SqlSink<UserSession, Count>>("to-sql", rows, to_row);
  return topology;
}

}  // namespace

int main(int argc, char** argv) {
  std::string database = "sessions.db";
  const weir::Option file{.name = "--database",
                          .value_name = "FILE",
                          .help = "The SQLite database to write (sessions.db)",
                          .set = [&](const std::string& text) { database = text; }};
  return weir::run_main([&] { return build(database); }, argc, argv, {.options = {file}});
}
