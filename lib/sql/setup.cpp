#include "sql/setup.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <sqlite3.h>

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace weir::detail::sql {
namespace {

constexpr std::size_t no_place = std::string_view::npos;

std::string_view without_leading_comments(std::string_view text) {
  for (text = trim(text); text.starts_with("--") || text.starts_with("/*"); text = trim(text)) {
    const std::string_view end = text.starts_with("--") ? "\n" : "*/";
    const std::size_t at = text.find(end, 2);
    text.remove_prefix(at == no_place ? text.size() : at + end.size());
  }
  return text;
}

/// The length of the quotation or comment with which PostgreSQL's text starts, or else 1.
std::size_t length_of_start(std::string_view text) {
  std::string_view start = text.substr(0, 1);
  std::string_view end = start;
  if (text.starts_with("--") || text.starts_with("/*")) {
    start = text.substr(0, 2);
    end = start == "--" ? "\n" : "*/";
  } else if (start == "$") {
    start = end = text.substr(0, text.find_first_of("$ \t\n,;()", 1) + 1);
    if (!start.ends_with('$')) return 1;
  } else if (start != "'" && start != "\"") {
    return 1;
  }
  const std::size_t at = text.find(end, start.size());
  return at == no_place ? text.size() : at + end.size();
}

/// Each with its semicolon, so that together they are the script again.
std::vector<std::string> statements_of(std::string_view script, bool is_postgres) {
  std::vector<std::string> statements(1);
  while (!script.empty()) {
    const std::string_view part = script.substr(0, is_postgres ? length_of_start(script) : 1);
    script.remove_prefix(part.size());
    const std::string& statement = statements.back() += part;
    if (part == ";" && (is_postgres || sqlite3_complete(statement.c_str()) != 0))
      statements.emplace_back();
  }
  return statements;
}

/// In lower case, with single blanks.
std::string words_of(std::string_view statement) {
  std::string words = absl::AsciiStrToLower(std::string{statement});
  std::ranges::replace_if(words, absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&words);
  return words;
}

/// What changes a setting of PostgreSQL's, but only until the transaction ends. Empty for others.
std::string as_local_setting(std::string_view statement) {
  const std::string words = words_of(statement);
  if (words.starts_with("select set_config") || words.starts_with("select pg_catalog.set_config")) {
    return absl::StrReplaceAll(std::string{statement},
                               {{"false)", "true)"}, {"FALSE)", "true)"}, {"false )", "true)"}});
  }
  for (const char* passing :
       {"set local ", "set constraints ", "set transaction ", "set session characteristics "}) {
    if (words.starts_with(passing)) return {};
  }
  if (words.starts_with("reset ")) {
    const std::string name{trim(statement.substr(5, statement.find(';') - 5))};
    if (words.starts_with("reset all")) return std::string{statement};
    if (words.starts_with("reset session authorization"))
      return "SET LOCAL SESSION AUTHORIZATION DEFAULT;";
    return "SET LOCAL " + (words.starts_with("reset time zone") ? "timezone" : name) +
           " TO DEFAULT;";
  }
  if (!words.starts_with("set ")) return {};
  std::string_view rest = trim(statement.substr(3));
  if (words.starts_with("set session ") && !words.starts_with("set session authorization "))
    rest = trim(rest.substr(7));
  return "SET LOCAL " + std::string{rest};
}

}  // namespace

Setup::Setup(const std::string& script, bool is_postgres) {
  for (const std::string& whole : statements_of(script, is_postgres)) {
    const std::string_view statement = without_leading_comments(whole);
    const std::string words = words_of(statement);
    if (!is_postgres && (words.starts_with("pragma ") || words.starts_with("attach "))) {
      on_connecting += whole;
    } else if (const std::string local = is_postgres ? as_local_setting(statement) : "";
               !local.empty()) {
      at_start += local;
      settings += local;
    } else {
      at_start += whole;
      if (words.starts_with("create temp")) temporaries += whole;
    }
  }
}

}  // namespace weir::detail::sql
