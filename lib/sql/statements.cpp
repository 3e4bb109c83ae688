#include "sql/statements.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "weir/serde.hpp"

namespace weir::detail::sql {
namespace {

std::string quote(const std::string& name) {
  return '"' + absl::StrReplaceAll(name, {{"\"", "\"\""}}) + '"';
}

struct TextForm {
  using Text = std::optional<std::string>;
  Text operator()(std::nullptr_t) const { return std::nullopt; }
  Text operator()(Timestamp time) const { return format_time(time); }
  Text operator()(const std::vector<std::byte>& bytes) const {
    return "\\x" + serde::bytes.print(bytes);
  }
  Text operator()(const auto& plain) const { return fmt::to_string(plain); }
};

/// The pattern may use each column's name as {0}, and its number as {1}.
std::string list(const std::vector<std::string>& columns, std::string_view pattern,
                 std::string_view between = ", ") {
  std::string text;
  for (int number = 1; const std::string& column : columns) {
    if (number > 1) text += between;
    text += fmt::format(fmt::runtime(pattern), quote(column), number++);
  }
  return text;
}

}  // namespace

std::optional<std::string> text_of(const SqlValue& value) { return std::visit(TextForm{}, value); }

std::string table_name(const SqlTable& table) {
  return absl::StrReplaceAll(quote(table.name), {{".", "\".\""}});
}

std::string insert_statement(const SqlTable& table) {
  std::string insert = fmt::format("INSERT INTO {} ({}) VALUES ({})", table_name(table),
                                   list(table.columns, "{0}"), list(table.columns, "${1}"));
  if (table.key.empty()) return insert;
  return fmt::format("{} ON CONFLICT ({}) DO UPDATE SET {}", insert, list(table.key, "{0}"),
                     list(table.columns, "{0} = excluded.{0}"));
}

std::string delete_statement(const SqlTable& table) {
  return fmt::format("DELETE FROM {} WHERE {}", table_name(table),
                     list(table.key, "{0} = ${1}", " AND "));
}

}  // namespace weir::detail::sql
