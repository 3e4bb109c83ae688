#include "sql/statements.hpp"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <algorithm>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "weir/serde.hpp"

namespace weir::detail::sql {
namespace {

std::string quote(const std::string& name) {
  return '"' + absl::StrReplaceAll(name, {{"\"", "\"\""}}) + '"';
}

/// For a time whose year is not from 1 to 9999. PostgreSQL has no year 0, and no signs.
std::string far_text(Timestamp time, bool is_for_postgres) {
  if (time == Timestamp::max()) return "infinity";
  if (time == Timestamp::min()) return "-infinity";
  const absl::Time moment = absl::FromUnixMillis(millis(time));
  const auto year = absl::ToCivilYear(moment, absl::UTCTimeZone()).year();
  const std::string rest = absl::FormatTime("-%m-%dT%H:%M:%E3SZ", moment, absl::UTCTimeZone());
  if (!is_for_postgres) return fmt::format("{:+05}{}", year, rest);
  return year > 0 ? fmt::format("{}{}", year, rest) : fmt::format("{:04}{} BC", 1 - year, rest);
}

bool is_far(Timestamp time) {
  using namespace std::chrono;
  return time < sys_days{1y / 1 / 1} || time >= sys_days{10000y / 1 / 1};
}

struct TextForm {
  using Text = std::optional<std::string>;
  Text operator()(std::nullptr_t) const { return std::nullopt; }
  Text operator()(Timestamp time) const {
    return is_far(time) ? far_text(time, true) : format_time(time);
  }
  Text operator()(const std::vector<std::byte>& bytes) const {
    return "\\x" + serde::bytes.print(bytes);
  }
  Text operator()(const auto& plain) const { return fmt::to_string(plain); }
};

/// The pattern may use each column's name as {0}, and its number as {1}.
std::string list(const std::vector<std::string>& columns, std::string_view pattern,
                 std::string_view between = ", ", std::size_t first = 1) {
  std::string text;
  for (std::size_t number = first; const std::string& column : columns) {
    if (number > first) text += between;
    text += fmt::format(fmt::runtime(pattern), quote(column), number++);
  }
  return text;
}

std::string on_conflict(const SqlTable& table) {
  return fmt::format(" ON CONFLICT ({}) DO UPDATE SET {}", list(table.key, "{0}"),
                     list(table.columns, "{0} = excluded.{0}"));
}

}  // namespace

std::optional<std::string> text_of(const SqlValue& value) { return std::visit(TextForm{}, value); }

std::string sortable_text(Timestamp time) {
  if (!has_four_digit_year(time)) return far_text(time, false);
  std::string text = format_time(time);
  if (millis(time) % 1000 == 0) text.insert(text.size() - 1, ".000");
  return text;
}

std::string widen_times_statement(const SqlTable& table, const std::string& column) {
  return fmt::format(
      "UPDATE OR IGNORE {0} SET {1} = substr({1}, 1, 19) || '.000Z' WHERE {1} LIKE "
      "'____-__-__T__:__:__Z'",
      table_name(table), quote(column));
}

std::string table_name(const SqlTable& table) {
  return absl::StrReplaceAll(quote(table.name), {{".", "\".\""}});
}

std::string insert_statement(const SqlTable& table) {
  std::string insert = fmt::format("INSERT INTO {} ({}) VALUES ({})", table_name(table),
                                   list(table.columns, "{0}"), list(table.columns, "${1}"));
  if (table.key.empty()) return insert;
  return insert + on_conflict(table);
}

std::string delete_statement(const SqlTable& table) {
  return fmt::format("DELETE FROM {} WHERE {}", table_name(table),
                     list(table.key, "{0} = ${1}", " AND "));
}

std::string insert_or_delete_statement(const SqlTable& table) {
  const std::size_t first_of_key = table.columns.size() + 1;
  return fmt::format(
      "WITH erased AS (DELETE FROM {0} WHERE ${1} AND {2}) INSERT INTO {0} ({3}) SELECT {4} WHERE "
      "NOT ${1}{5}",
      table_name(table), first_of_key + table.key.size(),
      list(table.key, "{0} = ${1}", " AND ", first_of_key), list(table.columns, "{0}"),
      list(table.columns, "${1}"), on_conflict(table));
}

std::string copy_statement(const SqlTable& table) {
  return fmt::format("COPY {} ({}) FROM STDIN", table_name(table), list(table.columns, "{0}"));
}

}  // namespace weir::detail::sql
