#include "config/client_properties.hpp"

#include <absl/strings/str_split.h>
#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <new>

#include "base/text.hpp"

namespace weir::detail::librdkafka {
namespace {

struct Row {
  /// 'C', 'P' or '*'.
  char scope;
  std::string range;
};

/// librdkafka offers this only as a Markdown table.
const std::map<std::string, Row>& property_rows() {
  static const auto table = [] {
    char* text = nullptr;
    std::size_t size = 0;
    std::FILE* stream = open_memstream(&text, &size);
    if (stream == nullptr) throw std::bad_alloc{};
    rd_kafka_conf_properties_show(stream);
    static_cast<void>(std::fclose(stream));
    const std::vector<std::string> lines = absl::StrSplit(text, '\n');
    std::free(text);

    std::map<std::string, Row> rows;
    for (const std::string& line : lines) {
      const std::vector<std::string> cells = absl::StrSplit(line, '|');
      if (cells.size() < 3 || trim(cells[1]).size() != 1) continue;
      const auto [row, is_new] =
          rows.emplace(trim(cells[0]), Row{trim(cells[1]).front(), cells[2]});
      if (!is_new && row->second.scope != trim(cells[1]).front()) row->second.scope = '*';
    }
    return rows;
  }();
  return table;
}

}  // namespace

std::vector<std::string> property_names() {
  std::vector<std::string> names;
  for (const auto& row : property_rows()) names.push_back(row.first);
  return names;
}

bool is_property(const std::string& name) { return property_rows().contains(name); }

std::int64_t nearest_in_range(const std::string& name, std::int64_t number) {
  const std::pair<std::string, std::string> ends =
      absl::StrSplit(property_rows().at(name).range, "..");
  return std::clamp(number, parse_number<std::int64_t>(trim(ends.first)).value_or(INT64_MIN),
                    parse_number<std::int64_t>(trim(ends.second)).value_or(INT64_MAX));
}

bool is_secret(std::string_view name) {
  for (const std::string_view part : {"password", "secret", "passphrase", ".key", ".config"}) {
    if (name.find(part) != std::string_view::npos) return true;
  }
  return false;
}

std::optional<std::string> check_property(const std::string& name, const std::string& value) {
  std::array<char, 512> problem{};
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  const auto result =
      rd_kafka_conf_set(conf, name.c_str(), value.c_str(), problem.data(), problem.size());
  rd_kafka_conf_destroy(conf);
  if (result == RD_KAFKA_CONF_OK) return std::nullopt;
  return is_secret(name) ? "librdkafka refuses its value" : std::string{trim(problem.data())};
}

bool is_for_other_kind(const std::string& name, bool is_producer) {
  const auto row = property_rows().find(name);
  return row != property_rows().end() && row->second.scope == (is_producer ? 'C' : 'P');
}

}  // namespace weir::detail::librdkafka
